import itertools
import random
import subprocess
import sys
import time

import pytest

WRITER = """
import os, pathlib, random, sys, time
import memhub
from memhub.hub import Hub
from memhub.hub.writes import queue

home, first, count = pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
queue.BACKOFF_S = (0.005,) * 100
queue.MOST_CRASHES = 100  # These kills are no write's fault.
chance = random.Random(first)

def log(name, line):
    with open(home / name, "a") as file:
        file.write(f"{line}\\n")

class SlowAndFlaky:
    @memhub.hookimpl
    def memhub_turn(self, turn):
        log("overlaps", f"in {os.getpid()}")
        time.sleep(chance.random() / 100)
        log("overlaps", f"out {os.getpid()}")
        if chance.random() < 0.3:
            raise ConnectionError("flaky")
        log("delivered", turn.user)

hub = Hub(home, sources={"slow": SlowAndFlaky})
hub.start(memhub.Session(home))
print("ready", flush=True)
for number in range(first, first + count):
    hub.turn(memhub.Turn(str(number), "ok"))
    log("returned", number)
    time.sleep(chance.random() / 50)
sys.exit(0 if hub.flush(120) else 1)
"""


def writer(home, first, count):
    command = [sys.executable, "-c", WRITER, home, str(first), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def numbers(path):
    return [int(line) for line in path.read_text().split()]


@pytest.mark.stress
def test_every_write_whose_hook_returned_outlives_fifty_kills_in_order(home):
    chance = random.Random(0)
    for life in range(50):
        with writer(home, life * 1000, 1000) as process:
            process.stdout.readline()
            time.sleep(chance.random() / 5)  # The random moment.
            process.kill()
    with writer(home, 0, 0) as process:
        assert process.wait() == 0
    returned, delivered = numbers(home / "returned"), numbers(home / "delivered")
    assert len(returned) > 50
    assert set(returned) <= set(delivered)
    assert delivered == sorted(delivered)


def test_two_processes_never_deliver_at_the_same_time(home):
    for process in [writer(home, first, 40) for first in (0, 1000)]:
        with process:
            assert process.wait() == 0
    assert sorted(numbers(home / "delivered")) == [*range(40), *range(1000, 1040)]
    steps = [line.split()[0] for line in (home / "overlaps").read_text().splitlines()]
    assert all(one != following for one, following in itertools.pairwise(steps))
