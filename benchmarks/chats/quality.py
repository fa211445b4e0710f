"""Recall from past chats, and what it costs the recall from notes, on the hub's real output.

    python -m chats.quality DATA WORK [--model NAME]

Needs Hermes. DATA is as for `recall.quality`, and WORK keeps the homes between runs.

LoCoMo's questions name the speakers, whom Hermes's roles do not. So each conversation is stored
twice: with "Name: " before each message, and without. An evidence turn counts only if all of it is
in the block. The vaults of notes are then asked alone, and beside all five conversations.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

import memhub
from chats import data as chats_data
from memhub.hub import Hub
from memhub.search import fetch_model
from memhub_bridge.plugin import Bridge
from memhub_mindpouch.plugin import Mindpouch
from recall import data as recall_data
from recall import quality as recall_quality
from recall.cache import cache_embeddings


def indexed(home, **sources):
    hub = Hub(home, sources=sources)
    for plugin in hub.plugins.values():
        plugin.instance.memhub_index(lambda *_: None)
    return hub


def measure(hub, data_set, figures):
    hub.start(memhub.Session(hub.home, "benchmark"))
    recall_quality.measure(data_set, hub, None, figures)
    hub.stop()


def report(title, scores):
    print(title)
    for name, values in sorted(scores.items()):
        print(f"  {name:28}{mean(values):7.1f}  of {len(values)}", flush=True)


def chats_alone(data, work, model, sets, with_names):
    scores = defaultdict(list)
    for each in sets:
        home = work / f"{each.name}-{'named' if with_names else 'plain'}"
        chats_data.write(home, chats_data.locomo(data / f"vault/{each.name}.json", with_names))
        settings = {"embedding_model": model, "budget_chars": recall_data.VAULT_BUDGET}
        memhub.write_text(home / "memhub.json", json.dumps(settings))
        measure(indexed(home, bridge=Bridge), each, scores)
    report(f"LoCoMo as chats, {'with' if with_names else 'without'} names", scores)


def notes_beside_chats(data, work, model, sets):
    files = sorted(data.glob("vault/conv-*.json"))
    chats = {name: chat for f in files for name, chat in chats_data.locomo(f, False).items()}
    alone, together = defaultdict(list), defaultdict(list)
    for each in sets:
        measure(hub := each.hub(work, model), each, alone)
        chats_data.write(hub.home, chats)
        measure(indexed(hub.home, mindpouch=Mindpouch, bridge=Bridge), each, together)
    report("Notes alone", alone)
    report("Notes beside chats", together)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default=recall_data.MODEL, help="empty for keywords only")
    parser.add_argument("--only", choices=["named", "plain", "notes"])
    options = parser.parse_args()
    data, work, model = options.data, options.work.absolute(), options.model
    fetch_model(model)
    cache_embeddings(work / "embeddings.db")
    families = defaultdict(list)
    for each in recall_data.data_sets(data):
        families[each.family].append(each)
    for form in ("named", "plain"):
        if options.only in (None, form):
            chats_alone(data, work, model, families["locomo"], form == "named")
    if options.only in (None, "notes"):
        notes_beside_chats(data, work, model, families["notes"])


if __name__ == "__main__":
    main()
