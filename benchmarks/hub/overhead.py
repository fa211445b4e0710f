"""The hub beside Hermes's own machinery, in one run. Needs Hermes 0.19 and memhub's plugins.

    python -m hub.overhead [--home DIR]

DIR is copied and used for building the agent; the default is the example home.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import memhub

ROOT = Path(__file__).parents[2]
SUPPORT = ROOT / "tests/support"
sys.path.append(str(SUPPORT))


def seconds(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def compare(what, baseline_name, baseline, subject, rounds, pause=0.0):
    """Interleave two measurements, so that a busy machine weighs on both alike."""
    samples = {baseline: [], subject: []}
    for _ in range(rounds):
        for measure, found in samples.items():
            found.append(measure())
            time.sleep(pause)
    report(what, baseline_name, *samples.values())


def report(what, baseline_name, baseline, subject):
    base, ours = statistics.median(baseline) * 1000, statistics.median(subject) * 1000
    print(f"{what}: {ours:.2f} ms; {baseline_name}: {base:.2f} ms; ratio {ours / base:.2f}")


def managers(home, delay):
    """Three toys in Hermes's manager with its one-provider gate lifted, and three in the hub."""
    from agent.memory_manager import MemoryManager

    from memhub.hermes.provider import MemhubProvider

    class Toy:
        def __init__(self, name="toy"):
            self.name = name

        def get_tool_schemas(self):
            return []

        def prefetch(self, query, session_id=""):
            if delay:
                time.sleep(delay)
                return f"A fact from {self.name}."
            return ""

        @memhub.hookimpl
        def memhub_prefetch(self, query):
            return self.prefetch(query)

    plain, hub = MemoryManager(), MemoryManager()
    for name in "abc":
        plain._has_external = False
        plain.add_provider(Toy(name))
    with patch(
        "memhub.hub.plugins.discovery.installed", lambda: {name: Toy(name) for name in "abc"}
    ):
        hub.add_provider(MemhubProvider())
        hub.initialize_all("benchmark", hermes_home=str(home))
    assert hub.prefetch_all("tea?").count("A fact") == (3 if delay else 0)
    return [lambda each=each: seconds(lambda: each.prefetch_all("tea?")) for each in (plain, hub)]


def dispatch(home):
    plain, hub = managers(home, delay=0.3)

    def slowest():
        return seconds(lambda: time.sleep(0.3))

    compare("Three providers of 300 ms in MemoryManager", "the slowest", slowest, plain, 5)
    compare("Three plugins of 300 ms in the hub", "the slowest", slowest, hub, 5)
    compare("Three idle plugins", "MemoryManager", *managers(home, delay=0), rounds=2000)
    # Real turns are far enough apart that no thread of the last one is still there.
    compare("The same, in turns that are apart", "MemoryManager", *managers(home, 0), 200, 0.1)


def journalling(home):
    from tools.memory_tool import MemoryStore

    from memhub.hub import Hub

    class Takes:
        @memhub.hookimpl
        def memhub_turn(self, turn): ...

    hub = Hub(home, door="hermes", sources=dict.fromkeys("abc", Takes))
    hub.start(memhub.Session(home))
    store = MemoryStore()
    store.load_from_disk()
    for number in range(20):
        store.add("memory", f"Entry number {number} of the store.")
    messages = [{"role": "user", "content": "A question. " * 40}] * 40
    turn = memhub.Turn("A question. " * 40, "An answer. " * 150, messages)

    def add():
        took = seconds(lambda: store.add("memory", "One more entry."))
        assert store.remove("memory", "One more entry.")["success"]
        return took

    what = "Journalling a turn for three plugins"
    compare(what, "MemoryStore.add", add, lambda: seconds(lambda: hub.turn(turn)), 200, pause=0.03)
    hub.stop()


def building(scratch, source, rounds):
    from scripted_hermes import ScriptedModel, offline_environment

    model, results = ScriptedModel(), {"without": [], "installed": [], "bundled": []}
    for name in results:
        shutil.copytree(source, scratch / name)
    for name, flags in (("installed", []), ("bundled", ["--bundle"])):
        for arguments in (["install", "--yes", *flags], ["index"]):
            command = [sys.executable, "-m", "memhub", "--home", scratch / name, *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    child = [sys.executable, "-P", Path(__file__).with_name("agent_builds.py"), model.url]
    for _ in range(rounds):
        for name, found in results.items():
            environment = offline_environment(scratch / name, model.url)
            output = subprocess.check_output(child, env=environment | {"PYTHONPATH": str(SUPPORT)})
            has_hub, *times = json.loads(output.splitlines()[-1])
            assert has_hub == (name != "without")
            found.append(times)
    for column, what in enumerate(["Building a process's first agent", "Building a further agent"]):
        for name in ("installed", "bundled"):
            without, ours = ([row[column] for row in results[key]] for key in ("without", name))
            report(f"{what}, {name}", "no provider", without, ours)


def start_up():
    def run(*command):
        return lambda: seconds(lambda: subprocess.run(command, check=True, capture_output=True))

    ours = run(Path(sys.executable).with_name("memhub"), "--help")
    compare("memhub --help", "import typer", run(sys.executable, "-c", "import typer"), ours, 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, default=ROOT / "examples/home")
    parser.add_argument("--rounds", type=int, default=9, help="processes that build agents")
    args = parser.parse_args()
    # Otherwise memhub's source would be compiled in every process that is timed.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        (home := Path(scratch) / "home").mkdir()
        os.environ["HERMES_HOME"] = str(home)
        dispatch(home)
        journalling(home)
        start_up()
        building(Path(scratch), args.home, args.rounds)


if __name__ == "__main__":
    main()
