"""Mindpouch's speed and memory in a large vault, each beside a bare baseline in the same run.

    python -m vault.speed DATA [--notes 10000] [--passages 8] [--cues 0] [--model NAME] [--keep DIR]

DATA is the `vault` folder of `recall.data`. Each note is some consecutive paragraphs from a random
place in it. The vocabulary is therefore small and every term is common, which is hard on any index.
A note's cues are drawn from LoCoMo's other questions, so they compete with the ones that are asked.
Each passage and cue has a vector of its own in the index, but the model runs once for each distinct
text, without the note's number. `vault.index_speed` measures embedding.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import tempfile
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import psutil

import memhub
from memhub.hub import Hub
from memhub.search import fetch_model, words
from memhub.search.models.embedding import load_model
from memhub_mindpouch.engine import open_collection
from memhub_mindpouch.plugin import Mindpouch
from memhub_mindpouch.settings import MindpouchSettings

QUESTIONS = 150
PAGES = 30
PAGE_CHARS = 3000


def write_vault(folder, paragraphs, count, each, cue_pool=(), cues=0):
    """Write the notes, and return every passage."""
    chance, passages = random.Random(0), []
    for number in range(count):
        start = chance.randrange(len(paragraphs) - each)
        passages += (chosen := paragraphs[start : start + each])
        file = folder / f"{number // 500:03}" / f"Entry {number}.md"
        own_cues = [f"{cue} Entry {number}" for cue in chance.sample(cue_pool, cues)]
        header = f"---\ncues: {json.dumps(own_cues)}\n---\n" if cues else ""
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(header + "\n\n".join(chosen), encoding="utf-8")
    return passages


def bare_search(path, passages):
    """An OR of the message's words, less stop words, on an open connection: the best 100."""
    is_new, db = not path.exists(), sqlite3.connect(path)
    if is_new:
        with db:
            db.execute("CREATE VIRTUAL TABLE t USING fts5(x, tokenize='porter unicode61')")
            db.executemany("INSERT INTO t VALUES (?)", ((text,) for text in passages))

    def search(message):
        query = " OR ".join(f'"{word}"' for word in dict.fromkeys(words(message)))
        sql = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT 100"
        return db.execute(sql, (query,)).fetchall()

    return search


def bare_walk(folder):
    for entry in os.scandir(folder):
        if entry.is_dir():
            bare_walk(entry.path)
        else:
            entry.stat()


def embedding_each_paragraph_once(model):
    embedder = load_model(model)
    embed = cache(embedder.embed)
    return patch.object(embedder, "embed", lambda text: embed(re.sub(r"Entry \d+", "Entry", text)))


def start_hub(home, work, model):
    """Two homes share the vault and the index: one searches by keywords, one with the model."""
    config = {"vault": str(work / "vault"), "index": str(work / "index.db")}
    memhub.update_json(home / "mindpouch/config.json", config)
    memhub.update_json(home / "memhub.json", {"budget_chars": 4000, "embedding_model": model})
    hub = Hub(home, sources={"mindpouch": Mindpouch})
    with embedding_each_paragraph_once(model) if model else nullcontext():
        hub.plugins["mindpouch"].instance.memhub_index(lambda *_: None)
    hub.start(memhub.Session(home))
    hub.prefetch("What did they do last summer?")
    return hub


def side_by_side(subjects, inputs):
    """The median milliseconds of each subject, and all its results. They take turns."""
    times, results = {name: [] for name in subjects}, {name: [] for name in subjects}
    for each in inputs:
        for name, subject in subjects.items():
            began = time.perf_counter()
            results[name].append(subject(each))
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: median(values) for name, values in times.items()}, results


def run(options, work):
    files = sorted(options.data.glob("conv-*.json"))
    vaults = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    offtopic = json.loads((options.data / "offtopic.json").read_text(encoding="utf-8"))
    texts = [text for vault in vaults for text in vault["notes"].values()]
    paragraphs = [line for text in texts for line in re.findall(r"^\*\*.*", text, re.MULTILINE)]
    chance = random.Random(1)
    questions = chance.sample([each for vault in vaults for each in vault["questions"]], QUESTIONS)
    asked = [question["query"] for question in questions]
    others = sorted({each["query"] for vault in vaults for each in vault["questions"]} - set(asked))
    passages = write_vault(
        work / "vault", paragraphs, options.notes, options.passages, others, options.cues
    )
    bare = bare_search(work / "bare.db", passages)
    pages = [" ".join(chance.sample(paragraphs, 40))[:PAGE_CHARS] for _ in range(PAGES)]

    was_indexed, before = (work / "index.db").exists(), psutil.Process().memory_info().rss
    began = time.process_time()
    hubs = {"keywords": start_hub(work / "keywords", work, "")}
    if not was_indexed:
        print(f"First index of {options.notes:,} notes: {time.process_time() - began:.1f} CPU s")
    if options.index_only:
        return hubs["keywords"].stop()
    if options.model:
        began = time.process_time()
        hubs["embeddings"] = start_hub(work / "embeddings", work, options.model)
        if not was_indexed:
            print(f"Storing their vectors: {time.process_time() - began:.0f} CPU s")
    subjects = {name: lambda text, hub=hub: hub.prefetch(text).text for name, hub in hubs.items()}

    times, blocks = side_by_side({"bare": bare, **subjects}, asked)
    unit = times.pop("bare")
    print(f"A question. Bare FTS5: {unit:.1f} ms")
    for name, ms in times.items():
        answered = mean(map(bool, blocks[name]))
        silent = mean(not subjects[name](turn["query"]) for turn in offtopic)
        shares = f"answers {answered:.0%}, silent on {silent:.0%} of off-topic turns"
        print(f"  {name:11}{ms:7.1f} ms  x{ms / unit:.2f}  {shares}")

    pasted = [f"{page}\n\n{question}" for page, question in zip(pages, asked, strict=False)]
    times, blocks = side_by_side({"bare": bare, **subjects}, pasted)
    print(f"A pasted page, then a question. Bare FTS5 on all of it: {times.pop('bare'):.1f} ms")
    for name, ms in times.items():
        answered = f"answers {mean(map(bool, blocks[name])):.0%}"
        print(f"  {name:11}{ms:7.1f} ms  x{ms / unit:.2f} of the bare question  {answered}")

    home = work / "keywords"
    settings, _ = memhub.load_settings(MindpouchSettings, home, "mindpouch")
    notes = open_collection(settings, memhub.Host.load(home, "mindpouch"), background=False)
    checks = {"walk": lambda _: bare_walk(work / "vault"), "check": lambda _: notes.update()}
    times, _ = side_by_side(checks, range(9))
    ratio = times["check"] / times["walk"]
    print(f"Nothing changed: {times['check']:.0f} ms, x{ratio:.2f} of a bare stat walk")
    grown = (psutil.Process().memory_info().rss - before) / 1e6
    print(f"Memory: +{grown:.0f} MB. Index: {(work / 'index.db').stat().st_size / 1e6:.0f} MB")
    for hub in hubs.values():
        hub.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--passages", type=int, default=8, help="in each note")
    parser.add_argument("--cues", type=int, default=0, help="on each note")
    parser.add_argument("--model", default="", help="also measure with this embedding model")
    parser.add_argument("--index-only", action="store_true", help="stop after the first index")
    parser.add_argument("--keep", type=Path, help="keep the vault and indexes here between runs")
    options = parser.parse_args()
    fetch_model(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        shape = f"{options.notes}x{options.passages}x{options.cues}"
        run(options, (options.keep or Path(scratch)).absolute() / shape)


if __name__ == "__main__":
    main()
