"""A collection follows its folders."""

import shutil
import time

import pytest

import memhub
from memhub import search
from memhub.search.store import refresh


def collection(home, *names, **options):
    folders = [search.Folder(home / name) for name in names]
    return search.Collection(memhub.Host(home, home / "state"), folders, **options)


def found(notes, query):
    return [match.row.text for match in notes.search(query)]


def eventually(check):
    """The system reports a change from another thread."""
    limit = time.monotonic() + 20
    while not check():
        assert time.monotonic() < limit


def test_several_folders_are_one_collection_and_each_is_watched(home, monkeypatch):
    memhub.write_text(home / "a/Heron.md", "Heron census.")
    memhub.write_text(home / "b/Otter.md", "Otter census.")
    notes = collection(home, "a", "b", "gone")
    notes.refresh()
    assert sorted(found(notes, "census")) == ["Heron census.", "Otter census."]
    with notes.index.open() as reader:
        assert "cannot be read" in reader.problems()[f"{home.as_posix()}/gone/"]
    monkeypatch.setattr(notes, "update", lambda: None)  # No scan may help from here on.
    memhub.write_text(home / "b/2031/02/Vole.md", "Vole burrows.")
    eventually(lambda: found(notes, "vole burrows") == ["Vole burrows."])
    shutil.move(home / "b/2031", home / "a/2031")
    moved = f"{home.as_posix()}/a/2031/02/Vole.md"
    eventually(lambda: [match.row.path for match in notes.search("vole burrows")] == [moved])


def test_scans_serve_when_the_system_will_not_watch(home, monkeypatch):
    def refuse(folder):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(refresh, "Watcher", refuse)
    memhub.write_text(home / "a/Heron.md", "Heron census.")
    notes = collection(home, "a", rescan_s=0.01)
    notes.refresh()
    memhub.write_text(home / "a/Vole.md", "Vole burrows.")
    eventually(lambda: found(notes, "vole burrows") == ["Vole burrows."])


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        ("Two lines of text\nstand here.\n---\nMore.", ["Two lines of text\nstand here.", "More."]),
        ("The key is under the pot.\n---\nMore.", ["The key is under the pot.", "More."]),
        ("Keys\n---\nMore.", ["More."]),
        ("See.[^1]\n\n[^1]: oneword", ["See.[^1]", "[^1]: oneword"]),
        ("[^a]: https://example.org", ["[^a]: https://example.org"]),
        ("[Ann]: yes", ["[Ann]: yes"]),
        ("[site]: https://example.org\n[//]: # (aside)\n[c]: <> (aside)\n[d]: Plan.md", []),
    ],
)
def test_text_that_markdown_takes_for_something_else_is_kept(body, texts):
    assert [each.text for each in search.passages(body)] == texts
