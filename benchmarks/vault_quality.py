"""Mindpouch's recall and silence, scored on the hub's real output.

    python benchmarks/vault_quality.py DATA [--model NAME] [--keep DIR]

DATA holds `conv-*.json` (`notes` by path, and `questions` with `query`, `evidence` and perhaps
`query_first_person`) and `offtopic.json` (a list of `query` and `kind`). An evidence turn counts
only if all of it is in the block. Without --model, the search is by keywords.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import memhub
from memhub.hub import Hub
from memhub.search import fetch_model
from memhub_mindpouch.plugin import Mindpouch

BUDGET = 4000


def indexed_hub(home, notes, model):
    """A started hub on these notes. Files that are already right keep their place in the index."""
    for path, text in notes.items():
        file = home / "vault" / path
        if not file.exists() or file.read_text(encoding="utf-8") != text:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
    memhub.update_json(home / "memhub.json", {"budget_chars": BUDGET, "embedding_model": model})
    memhub.update_json(home / "mindpouch/config.json", {"vault": "vault"})
    hub = Hub(home, sources={"mindpouch": Mindpouch})
    hub.plugins["mindpouch"].instance.memhub_index(lambda *_: None)
    hub.start(memhub.Session(home))
    return hub


def block(hub, query):
    recall = hub.prefetch(query)
    outcome = recall.outcomes["mindpouch"]
    assert outcome.status in ("ok", "silent"), outcome.detail
    assert len(recall.text) <= BUDGET
    return " ".join(recall.text.split())


def found(text, evidence):
    return mean(" ".join(turn.split()) in text for turn in evidence)


def measure(hub, questions, offtopic, scores):
    for question in questions:
        scores["recall"].append(found(block(hub, question["query"]), question["evidence"]))
        if mine := question.get("query_first_person"):
            scores["first person"].append(found(block(hub, mine), question["evidence"]))
    for turn in offtopic:
        silent = not block(hub, turn["query"])
        scores["silence"].append(silent)
        scores[f"  {turn['kind']}"].append(silent)
    hub.stop()


def report(title, scores):
    print(title)
    for name, values in scores.items():
        print(f"  {name:14}{100 * mean(values):6.1f}  of {len(values)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="", help="an embedding model")
    parser.add_argument("--keep", type=Path, help="keep the vaults and indexes here between runs")
    options = parser.parse_args()
    fetch_model(options.model)
    vaults = {
        file.stem: json.loads(file.read_text(encoding="utf-8"))
        for file in sorted(options.data.glob("conv-*.json"))
    }
    offtopic = json.loads((options.data / "offtopic.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        apart, merged = defaultdict(list), defaultdict(list)
        for name, vault in vaults.items():
            hub = indexed_hub(work / name, vault["notes"], options.model)
            measure(hub, vault["questions"], offtopic, apart)
        report("Each vault on its own", apart)
        notes = {
            f"{name}/{path}": text
            for name in vaults
            for path, text in vaults[name]["notes"].items()
        }
        # In a merged vault "I" could be any of ten people, so only the named form is asked.
        questions = [
            {"query": question["query"], "evidence": question["evidence"]}
            for vault in vaults.values()
            for question in vault["questions"]
        ]
        measure(indexed_hub(work / "merged", notes, options.model), questions, offtopic, merged)
        report("All vaults merged", merged)


if __name__ == "__main__":
    main()
