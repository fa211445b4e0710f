"""A warm local prefetch, beside the least that it must do: one FTS5 query and one stat walk.

python -m skills.speed DATA [--copies 1 10] [--every 1]

DATA holds skills.jsonl.gz and dev.jsonl. Baseline and hub take turns on each query.
"""

import argparse
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from memhub import search
from skills.data import EMBEDDING_MODEL, indexed_hub, read_queries, read_skills, write_skills


def copied(skills, copies):
    """Each copy gets a name of its own, and with it a vector of its own."""
    return {
        f"copy{number}/{name}": text.replace("\nname: ", f"\nname: c{number}-", min(number, 1))
        for number in range(copies)
        for name, text in skills.items()
    }


def bare_index(path, skills):
    db = sqlite3.connect(path)
    db.execute("CREATE VIRTUAL TABLE t USING fts5(name, about, body, tokenize='porter unicode61')")
    pages = map(search.parse_page, skills.values())
    with db:
        rows = ((page.text("name"), page.text("description"), page.body) for page in pages)
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    return closing(db)


def bare_prefetch(db, root, message):
    for folder, _, files in os.walk(root):
        if "SKILL.md" in files:
            os.stat(os.path.join(folder, "SKILL.md"))
    words = {word for word in search.words(message) if not word.isdigit()}
    query = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY bm25(t, 8, 4, 0.3) LIMIT 2"
    db.execute(query, (" OR ".join(f'"{word}"' for word in words),)).fetchall()


def milliseconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - began) * 1000


def measure(home, skills, messages):
    write_skills(home, skills)
    with bare_index(home / "bare.db", skills) as db:
        for mode, model in (("keywords", ""), ("embeddings", EMBEDDING_MODEL)):
            began = time.perf_counter()
            with indexed_hub(home, model) as hub:
                indexing_s = time.perf_counter() - began
                assert hub.prefetch(messages[0]).text
                bare, ours = [], []
                for message in messages:
                    bare.append(milliseconds(bare_prefetch, db, home / "skills", message))
                    ours.append(milliseconds(hub.prefetch, message))
            print(
                f"{len(skills):>7,} skills, {mode:10}  bare {statistics.mean(bare):6.1f} ms"
                f"  hub {statistics.mean(ours):6.1f} ms  ratio {sum(ours) / sum(bare):.2f}"
                f"  (indexing {indexing_s:.1f} s)"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth query")
    arguments = parser.parse_args()
    search.fetch_model(EMBEDDING_MODEL)
    skills = read_skills(arguments.data)
    # Only messages that want a skill: small talk is answered without any search.
    messages = [query["query"] for query in read_queries(arguments.data, "dev") if query["gold"]]
    for copies in arguments.copies:
        with tempfile.TemporaryDirectory() as home:
            measure(Path(home), copied(skills, copies), messages[:: arguments.every])


if __name__ == "__main__":
    main()
