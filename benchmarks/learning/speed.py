"""How many requests learning takes, and whether a turn is slower while it runs.

    python -m learning.speed [--notes 1000] [--answer-s 0.5]

The turns come 0.3 to 6 seconds apart. They go through the Hermes provider, first with learning off
and then with cues being learned. The model, on loopback, takes `--answer-s` for each answer.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import memhub
from learning.replay import Replay
from memhub.hermes import learning
from memhub.hermes.provider import MemhubProvider
from memhub.hub import Hub
from memhub.manage.learn import job
from memhub_skillsearch.settings import CATALOG_TITLES

WORDS = "kiln shed pond gate roof loft yard glaze hive leek oboe tide ferry attic boiler fence"
TURNS = 25


def sentence(chance, length):
    return " ".join(chance.choices(WORDS.split(), k=length))


class Model(Replay):
    def __init__(self, answer_s):
        super().__init__(None)
        self.answer_s, self.requests, self._chance = answer_s, 0, random.Random(0)

    def answer(self, messages):
        time.sleep(self.answer_s)
        self.requests += 1
        entries = [
            {"document": each["document"], "quote": each["text"][:12], "messages": self._cues()}
            for each in json.loads(messages[1]["content"])["documents"]
        ]
        return json.dumps({"cues": entries})

    def _cues(self):
        return [f"what about the {sentence(self._chance, 4)}" for _ in range(10)]


def turn_times(home, chance):
    """Return the milliseconds until each turn's block is ready. The person pauses between turns."""
    provider = MemhubProvider()
    provider.initialize("benchmark", hermes_home=str(home))
    times = []
    for number in range(TURNS):
        time.sleep(chance.uniform(0.3, 6.0))
        message, began = f"where is the {sentence(chance, 3)}", time.perf_counter()
        provider.on_turn_start(number, message)
        provider.prefetch(message)
        times.append(1000 * (time.perf_counter() - began))
        provider.sync_turn(message, "There.")
    provider.shutdown()
    return times[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--notes", type=int, default=1000)
    parser.add_argument("--answer-s", type=float, default=0.5)
    options = parser.parse_args()
    chance, model = random.Random(0), Model(options.answer_s)
    learning.AFTER_START_S = 0
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for number in range(options.notes):
            memhub.write_text(home / f"vault/Note {number}.md", sentence(chance, 60))
        memhub.update_json(home / "mindpouch/config.json", {"vault": "vault"})
        memhub.update_json(home / "skillsearch.json", dict.fromkeys(CATALOG_TITLES, ""))
        Hub(home).plugins["mindpouch"].instance.memhub_index(lambda *_: None)
        for title, is_on in (("Off", False), ("Running", True), ("Off again", False)):
            memhub.update_json(home / "memhub.json", {"model": model.settings, "learn_cues": is_on})
            time.sleep(10 * options.answer_s + 2)  # Until a job that is running has noticed.
            times = turn_times(home, random.Random(1))
            median, ninth = statistics.median(times), statistics.quantiles(times, n=10)[-1]
            print(f"{title}: median {median:.1f} ms, 90th percentile {ninth:.1f} ms", flush=True)
            print(f"  requests so far: {model.requests}")
        model.answer_s = 0
        job.learn(Hub(home))
        print(f"Requests for {options.notes} notes: {model.requests}")
        print(f"Requests in a second run: {job.learn(Hub(home)).requests}")


if __name__ == "__main__":
    main()
