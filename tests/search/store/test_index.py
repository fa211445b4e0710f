import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memhub
from memhub.search import (
    Document,
    Entry,
    IndexDamaged,
    fetch_model,
    model_problem,
    terms,
)
from memhub.search.store import vectors
from memhub.search.store.index import Index

pytestmark = pytest.mark.libraries

MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = {
    "pots": "Glaze the mugs before firing",
    "site": "Deploy the website with rsync",
    "beans": "Sow runner beans in spring",
}
needs_model = pytest.mark.skipif(bool(model_problem(MODEL)), reason="needs the embedding model")


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "state/index.db", {"name": 5, "body": 1})


def fill(index, texts):
    def read(path):
        entry = Entry({"name": path, "body": texts[path]}, texts[path])
        return Document([entry], data={"size": len(texts[path])}, keys=[path[0]])

    return index.update({path: hash(text) for path, text in texts.items()}, read)


def search(index, text):
    with index.open() as reader:
        hits = reader.search(terms(text))
        rows = reader.rows(hits)
        return [rows[id].path for id in hits]


def nearest(index, text):
    with index.open() as reader:
        (id,) = reader.similarity(text).best(1)
        return reader.rows([id])[id].path


def test_only_what_changed_is_read_again(index):
    assert (fill(index, TEXTS), fill(index, TEXTS)) == (3, 0)
    assert fill(index, {"pots": "Glaze the bowls", "site": TEXTS["site"]}) == 2
    assert search(index, "mugs beans") == []
    assert search(index, "bowl") == ["pots"]
    with index.open() as reader:
        assert reader.size == 2
        assert reader.frequencies(terms("glaze mugs")) == {"glaze": 1, "mug": 0}
        assert reader.completions("web") == {"websit": 1}
        assert reader.find(["p", "b"]) == {"p": ["pots"]}
        assert reader.data(["pots", "beans"]) == {"pots": {"size": 15}}
        assert list(reader.stamps(under="si")) == ["site"]


def test_fields_have_weights(index):
    fill(index, TEXTS | {"shed": "Old pots", "x": "y", "z": "y"})
    assert search(index, "pots") == ["pots", "shed"]
    assert search(replace(index, fields={"name": 0.01, "body": 1}), "pots") == ["shed", "pots"]


SYNTAX = st.lists(st.sampled_from([*"\"'*^:(){}+-,\\\0 \ud800", "AND", "NOT", "NEAR", "name:"]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SYNTAX.map("".join) | st.text())
def test_a_message_is_never_query_syntax(index, noise):
    fill(index, TEXTS)
    assert "site" in search(index, f"{noise} rsync {noise}")
    with index.open() as reader:
        assert reader.search([noise, "rsync"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.text(min_size=1))
def test_any_text_finds_itself(index, text):
    fill(index, {"only": text})
    assert search(index, text) == (["only"] if terms(text) else [])


def test_a_file_that_cannot_be_read_stops_nothing_and_is_tried_again(index):
    locked = {"b"}

    def read(path):
        if path in locked:
            raise PermissionError(13, "Permission denied")
        return Document([Entry({"body": "otter"})])

    index.update({"a": 1, "b": 1}, read)
    with index.open() as reader:
        assert reader.problems() == {"b": "It cannot be read: Permission denied."}
    locked.clear()
    index.update({"a": 1, "b": 1}, read)
    assert search(index, "otter") == ["a", "b"]


def test_a_file_put_during_a_scan_is_kept(index):
    def read(path):
        return Document([Entry({"body": "otter"})])

    def slow_scan():
        index.put({"new": 1}, read)
        return {"old": 1}

    index.update(slow_scan, read)
    assert sorted(search(index, "otter")) == ["new", "old"]


@pytest.mark.parametrize("keep", [0, 5000])
def test_a_corrupt_index_rebuilds(index, keep):
    fill(index, TEXTS)
    good = index.path.read_bytes()
    index.path.write_bytes(good[:keep] + b"\xff" * (len(good) - keep))
    with pytest.raises(IndexDamaged):
        search(index, "rsync")
    assert fill(index, TEXTS) == 3
    index.path.write_bytes(b"junk" * 999)
    assert fill(index, TEXTS) == 3
    assert search(index, "rsync") == ["site"]


def test_an_outdated_index_rebuilds(index):
    fill(index, TEXTS)
    newer = replace(index, version="2")
    with newer.open() as reader:
        assert (reader.size, reader.updated) == (0, None)
    assert fill(newer, TEXTS) == 3


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as db:
        db.execute("CREATE TABLE precious(x)")
    before = (tmp_path / "theirs.db").read_bytes()
    with pytest.raises(memhub.MemhubError, match="another program"):
        fill(Index(tmp_path / "theirs.db", {"name": 1, "body": 1}), TEXTS)
    assert (tmp_path / "theirs.db").read_bytes() == before


def test_processes_build_one_index_together(index):
    code = """
import pathlib, sys
from memhub.search import Document, Entry
from memhub.search.store.index import Index
index = Index(pathlib.Path(sys.argv[1]), {"name": 5, "body": 1})
index.update({str(n): 1 for n in range(700)}, lambda path: Document([Entry({"body": "otter"})]))
"""
    workers = [subprocess.Popen([sys.executable, "-c", code, index.path]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    with index.open() as reader:
        assert reader.size == len(reader.search(["otter"], -1)) == 700
        assert reader.frequencies(["otter"]) == {"otter": 700}


@needs_model
@pytest.mark.parametrize("kept_whole", [8192, 1])
def test_vectors_find_by_meaning_and_follow_changes(index, monkeypatch, kept_whole):
    monkeypatch.setattr(vectors, "_KEPT_WHOLE", kept_whole)
    monkeypatch.setattr(vectors, "_RESCORED", 1)
    index = replace(index, model=MODEL)
    fill(index, TEXTS)
    with index.open() as reader:
        assert reader.similarity("pottery") is None
    index.embed()
    assert nearest(index, "planting vegetables") == "beans"
    fill(index, TEXTS | {"cat": "The kitten needs her vaccination"})
    steps = []
    index.embed(lambda *step: steps.append(step))
    assert steps == [(1, 1)]
    assert nearest(index, "take the cat to the vet") == "cat"
    with index.open() as reader:
        similarity = reader.similarity(TEXTS["site"])
        assert similarity.of(reader.ids("site")).popitem()[1] == pytest.approx(1, abs=0.01)


@needs_model
def test_background_embedding_ends_with_its_work(index):
    index = replace(index, model=MODEL)
    fill(index, TEXTS)
    index.embed_in_background()
    for thread in threading.enumerate():
        if thread.name == "memhub-embed":
            thread.join()
    assert nearest(index, "ceramics") == "pots"


@needs_model
def test_a_process_exits_cleanly_while_it_embeds(index):
    code = f"""
import pathlib, sys, threading
from memhub.search import Document, Entry
from memhub.search.store.index import Index
index = Index(pathlib.Path(sys.argv[1]), {{"body": 1}}, model="{MODEL}")
index.update({{"a": 1}}, lambda _: Document([Entry({{}}, f"otter {{n}}") for n in range(9000)]))
index.embed_in_background()
begun = threading.Event()
def watch():
    try:
        index.embed(lambda *_: begun.set())
    except Exception:
        pass
threading.Thread(target=watch, daemon=True).start()
begun.wait()
"""
    done = subprocess.run([sys.executable, "-c", code, index.path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@needs_model
def test_a_model_that_is_there_is_not_fetched_again(refused_hosts):
    fetch_model(MODEL)
    assert not refused_hosts.exists()


@needs_model
def test_a_missing_model_leaves_keywords_and_says_why(index, tmp_path):
    index = replace(index, model="nobody/not-downloaded")
    fill(index, TEXTS)
    index.embed()
    assert search(index, "rsync") == ["site"]
    assert "memhub index" in model_problem(index.model).cure
    with pytest.raises(memhub.MemhubError, match=r"lacks tokenizer\.json"):
        fetch_model(str(tmp_path))


@needs_model
def test_a_broken_model_is_reported(index, tmp_path):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("junk")
    index = replace(index, model=str(tmp_path))
    fill(index, TEXTS)
    index.embed()
    assert "does not load" in model_problem(index.model).message
