"""A collection follows its folders."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import memhub
from memhub import search
from memhub.search.store import refresh

pytestmark = pytest.mark.libraries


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


def test_an_error_in_read_is_reported(home, caplog):
    memhub.write_text(home / "notes/a.md", "Otters")
    notes = search.Collection(memhub.Host(home, home / "state"), home / "notes", lambda _: {}["x"])
    notes.update()
    assert list(notes.problems().values()) == ["It cannot be indexed: KeyError: 'x'."]
    assert (notes.status().level, "a.md" in notes.status().message) == ("warning", True)
    assert "Traceback" in caplog.text


def test_an_sql_error_in_a_callback_leaves_the_index_alone(home):
    def keep(paths):
        with closing(sqlite3.connect(":memory:")) as db:
            return db.execute("SELECT path FROM missing").fetchall()

    memhub.write_text(home / "notes/a.md", "Otters eat urchins.")
    notes = search.Collection(memhub.Host(home, home / "state"), home / "notes")
    with pytest.raises(sqlite3.OperationalError, match="no such table"):
        notes.search("What do otters eat?", keep=keep)
    assert list(home.glob("state/*.damaged")) == []
    assert notes.update() == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
@pytest.mark.parametrize("largest_file", [0, 1000, 40_000])
def test_a_full_disk_leaves_the_index_searchable(home, largest_file):
    memhub.write_text(home / "notes/a.md", "Otters eat urchins.")
    memhub.write_text(home / "notes/b.md", "Otters eat the old secret.")
    search.Collection(memhub.Host(home, home / "state"), home / "notes").update()
    memhub.write_text(home / "notes/b.md", "\n\n".join(f"Line {n}" for n in range(900)))
    code = f"""
import pathlib, resource, memhub, memhub.search
resource.setrlimit(resource.RLIMIT_FSIZE, ({largest_file}, {largest_file}))
home = pathlib.Path({str(home)!r})
notes = memhub.search.Collection(memhub.Host(home, home / "state"), home / "notes")
print([match.row.text for match in notes.search("What do otters eat?")])
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert done.stdout == "['Otters eat urchins.']\n", done.stderr
