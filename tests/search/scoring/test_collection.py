import gc
import shutil
import sys
import threading
import time

import pytest
import watchfiles

import memhub
from memhub import search
from memhub.search.models.embedding import Model


@pytest.fixture
def folder(home):
    memhub.write_text(home / "notes/Heron.md", "Heron census by the weir.\n\nCount them at dawn.")
    return home / "notes"


def collection(folder, model="", **options):
    return search.Collection(
        memhub.Host(folder.parent, folder.parent / "state", model), folder, **options
    )


def wait_until(is_so):
    for _ in range(3000):
        if is_so():
            return
        time.sleep(0.01)
    pytest.fail("It never came about.")


def found(notes, message):
    return [match.row.text for match in notes.search(message) if match.score >= 0.5]


def test_a_note_that_was_just_saved_is_found_long_before_the_next_scan(folder):
    notes = collection(folder, rescan_s=3600)
    assert found(notes, "heron census")
    memhub.write_text(folder / "Otter.md", "Otter sightings upstream.")
    wait_until(lambda: found(notes, "otter sightings"))
    memhub.write_text(folder.parent / "new/Vole.md", "Vole burrows downstream.")
    (folder.parent / "new").rename(folder / "new")
    wait_until(lambda: found(notes, "vole burrows"))
    shutil.rmtree(folder / "new")
    assert found(notes, "vole burrows") == []


def test_a_watcher_that_cannot_start_leaves_the_scan(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    notes = collection(folder, rescan_s=0.01)
    assert found(notes, "heron census")
    memhub.write_text(folder / "Otter.md", "Otter sightings upstream.")
    wait_until(lambda: found(notes, "otter sightings"))


def test_a_dropped_collection_leaves_no_thread(folder):
    before = set(threading.enumerate())
    assert found(collection(folder), "heron census")
    gc.collect()
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_an_edit_or_a_rebuild_embeds_only_what_changed(folder, english, monkeypatch):
    collection(folder, english, background=False).prepare()
    embedded, embed = [], Model.embed
    monkeypatch.setattr(
        Model, "embed", lambda self, text: embedded.append(text) or embed(self, text)
    )
    memhub.write_text(folder / "Heron.md", "Heron census by the weir.\n\nCount them at dusk.")
    collection(folder, english, background=False).prepare()
    collection(folder, english, background=False, version="next").prepare()
    assert [text for text in embedded if "Heron" in text] == ["Heron: Count them at dusk."]


def test_purging_leaves_no_byte_of_a_removed_note(folder, model):
    memhub.write_text(folder / "Zanzibar.md", "The quokka's password.")
    (notes := collection(folder, model, background=False)).prepare()
    (folder / "Zanzibar.md").unlink()
    notes.update()
    notes.index.purge()
    stored = b"".join(file.read_bytes() for file in notes.index.path.parent.iterdir()).lower()
    assert (b"quokka" in stored, b"zanzibar" in stored, b"heron" in stored) == (False, False, True)


@pytest.mark.parametrize("how", ["moved", "removed", "missed"])
def test_a_folder_that_is_replaced_is_watched_anew(folder, how):
    notes = collection(folder, rescan_s=3600)
    wait_until(lambda: notes.refresh() and found(notes, "heron census"))
    folder.rename(folder.with_name("old")) if how == "moved" else shutil.rmtree(folder)
    if how == "missed":
        with pytest.raises(memhub.MemhubError, match="cannot be read"):
            wait_until(lambda: notes.refresh() and False)
    for name in ("Otter sightings", "Vole burrows"):
        memhub.write_text(folder / f"{name}.md", f"{name} upstream.")
        wait_until(lambda name=name: found(notes, name) and notes.refresh())


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_broken_link_with_an_undecodable_name_stops_no_index(folder):
    (folder / "caf\udce9.md").symlink_to("nowhere")
    notes = collection(folder, background=False)
    assert found(notes, "heron census")
    with notes.index.open() as reader:
        assert list(reader.problems()) == [f"{folder}/caf?.md"]
