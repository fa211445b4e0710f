"""A turn's recall from 100,000 messages, beside Hermes's own search for the same words.

    python -m chats.speed DATA WORK [--model NAME]

Needs Hermes 0.19. The first run builds WORK/state.db and its index, which takes minutes.

The messages are all distinct and all the owner's: 2,000 chats of 50, in which the user says two
and the assistant four of LoCoMo's statements, drawn at random. Only the 5,000 statements are
embedded. A message's vector is the mean of its statements', which makes the index as large and as
slow to search as a real one. The time to embed is estimated from 200 whole messages.

Hermes is asked for any of the message's key words, since no message has them all.
"""

import argparse
import json
import os
import random
import re
import statistics
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

import memhub
from chats import data as chats_data
from chats.history import HIDDEN
from memhub import search
from memhub.hub import Hub
from memhub.search.models.embedding import load_model
from memhub_bridge.plugin import Bridge
from recall import data as recall_data

MESSAGES = 100_000


def index(home, model, chats):
    began = time.process_time()
    Bridge(memhub.Host(home, home / "memhub/bridge")).memhub_index(lambda *_: None)
    print(f"Keyword index, unless it was there: {time.process_time() - began:.0f} CPU s")
    if embedder := load_model(model):
        texts = [text for _, said in list(chats.values())[:4] for _, text in said]
        began = time.process_time()
        list(map(embedder.embed, texts))
        minutes = (time.process_time() - began) / len(texts) * MESSAGES / 60
        print(f"Embedding, estimated: {minutes:.0f} CPU minutes")
        embed = cache(embedder.embed)

        def composed(text):
            total = sum(map(embed, re.split(r"(?<=[.!?]) ", text)))
            return total / (total @ total) ** 0.5

        with patch.object(embedder, "embed", composed):
            Bridge(memhub.Host.load(home, "bridge")).memhub_index(lambda *_: None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default=recall_data.MODEL, help="empty for keywords only")
    options = parser.parse_args()
    home, model = options.work.absolute(), options.model
    os.environ["HERMES_HOME"] = str(home)
    search.fetch_model(model)
    files = sorted(options.data.glob("vault/conv-*.json"))
    chats = chats_data.recombined(chats_data.sentences(files), MESSAGES)
    chats_data.write(home, chats)
    memhub.write_text(home / "memhub.json", json.dumps({"embedding_model": model}))
    index(home, model, chats)
    for file in (home / "memhub/bridge/chats.db", home / "state.db"):
        print(f"{file.name}: {file.stat().st_size / 1e6:.0f} MB")

    from hermes_state import SessionDB

    db = SessionDB(db_path=home / "state.db")
    hub = Hub(home, sources={"bridge": Bridge})
    hub.start(memhub.Session(home, "benchmark"))
    kinds = {
        "questions": [q for file in files for q in json.loads(file.read_bytes())["questions"]],
        "off-topic": json.loads((options.data / "vault/offtopic.json").read_bytes()),
    }
    filters = {"role_filter": ["user", "assistant"], "exclude_sources": HIDDEN, "limit": 20}
    warm_up = "Load the model and the vectors."
    while hub.prefetch(warm_up).outcomes["bridge"].status not in ("ok", "silent"):
        time.sleep(1)
    print(f"{'Medians, ms':12}{'Hermes':>8}{'bridge':>8}{'ratio':>7}{'within the target':>19}")
    for kind, cases in kinds.items():
        times = []
        for case in random.Random(0).sample(cases, 100):
            began = time.perf_counter()
            db.search_messages(" OR ".join(search.words(case["query"])[:32]), **filters)
            between = time.perf_counter()
            outcome = hub.prefetch(case["query"]).outcomes["bridge"]
            times.append((1000 * (between - began), 1000 * (time.perf_counter() - between)))
            assert outcome.status in ("ok", "silent"), outcome
        theirs, ours = map(statistics.median, zip(*times, strict=True))
        within = statistics.mean(bridge <= max(hermes, 30) for hermes, bridge in times)
        print(f"{kind:12}{theirs:8.1f}{ours:8.1f}{ours / theirs:7.2f}{within:19.0%}")
    hub.stop()
    db.close()


if __name__ == "__main__":
    main()
