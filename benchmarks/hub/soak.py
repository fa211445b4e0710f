"""Many conversations at once, with every installed plugin and a flaky one.

    python -m hub.soak [--conversations 50] [--turns 2000]

Prints memory, threads and open files after each tenth of the turns. Exits 1 if a write was lost.
"""

import argparse
import gc
import json
import logging
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import memhub
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.hub.writes.journal import Journal

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from toys import example_home

QUESTIONS = ["How do I deploy the staging site?", "thanks", "When do I sow the tomatoes?"]
STAGES = 10
received = defaultdict(list)


class Flaky:
    """Slow now and then, and failing one call in five."""

    def __init__(self):
        self.chance = random.Random(len(received))

    def stumble(self):
        time.sleep(self.chance.choice([0, 0, 0, 0.05]))
        if self.chance.random() < 0.2:
            raise ConnectionError("flaky")

    @memhub.hookimpl
    def memhub_prefetch(self):
        self.stumble()

    @memhub.hookimpl
    def memhub_turn(self, turn, session):
        self.stumble()
        received[session.chat_id].append(int(turn.assistant))


def converse(home, chat, numbers):
    """A gateway builds a new agent for a chat from time to time, and drops the old one."""
    hub = Hub(home, door="hermes", sources=discovery.installed() | {"flaky": Flaky})
    who = {"platform": "telegram", "chat_type": "dm", "user_id": chat, "chat_id": chat}
    hub.start(memhub.Session(home, chat, **who))
    outcomes = []
    for number in numbers:
        question = QUESTIONS[number % len(QUESTIONS)]
        hub.event(memhub.Event("turn_start", {"number": number, "message": question}))
        recall = hub.prefetch(question)
        outcomes += [each.status for name, each in recall.outcomes.items() if name != "flaky"]
        hub.turn(memhub.Turn(question, str(number)))
    return outcomes


def settle():
    give_up = time.monotonic() + 120
    while threading.active_count() > 1 and time.monotonic() < give_up:
        time.sleep(0.1)
    gc.collect()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--turns", type=int, default=2000)
    args = parser.parse_args()
    logging.getLogger("memhub").setLevel(logging.ERROR)  # The flaky plugin's tracebacks.
    chats = [str(number) for number in range(args.conversations)]
    each = args.turns // STAGES // len(chats)
    process, outcomes = psutil.Process(), []
    with tempfile.TemporaryDirectory() as scratch:
        example_home(home := Path(scratch))
        owners = [f"telegram:{chat}" for chat in chats]
        (home / "memhub.json").write_text(json.dumps({"owners": owners}))
        print("turns  memory (MB)  Python blocks  threads  open files")
        for stage in range(STAGES):
            numbers = range(stage * each, (stage + 1) * each)
            with ThreadPoolExecutor(len(chats)) as pool:
                for future in [pool.submit(converse, home, chat, numbers) for chat in chats]:
                    outcomes += future.result()
            settle()
            memory, turns = process.memory_info().rss / 1e6, numbers.stop * len(chats)
            counts = f"{sys.getallocatedblocks():13}  {process.num_threads():7}"
            print(f"{turns:5}  {memory:11.1f}  {counts}  {process.num_fds():10}")
        left = len(Journal.of(home).rows())
    in_order = sum(received[chat] == list(range(STAGES * each)) for chat in chats)
    print(
        f"Chats with every turn delivered in order: {in_order} of {len(chats)}. Rows left: {left}."
    )
    print("Other plugins' outcomes:", {key: outcomes.count(key) for key in sorted(set(outcomes))})
    return int(in_order != len(chats))


if __name__ == "__main__":
    sys.exit(main())
