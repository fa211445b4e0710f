"""What a fault costs, and how costs grow, beside baselines. Needs Hermes and our plugins.

python -m hub.containment [gateway] [backlog] [masking] [notes]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import memhub
from memhub import mask_secrets, search
from memhub.hub import Hub

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/support"))

HANGS = """
import threading
from agent.memory_provider import MemoryProvider

class Hangs(MemoryProvider):
    name = "hangs"

    def is_available(self):
        return True

    def initialize(self, session_id, **kwargs):
        threading.Event().wait()

    def get_tool_schemas(self):
        return [{"name": "hangs_search", "description": "Search.", "parameters": {}}]

def register(context):
    context.register_memory_provider(Hangs())
"""

GATEWAY = """
import sys, threading, time
from agent.memory_manager import MemoryManager
from plugins.memory import load_memory_provider
from run_agent import AIAgent

for number, kind in enumerate(sys.stdin):
    began, cpu_before = time.perf_counter(), time.process_time()
    who = {"platform": "telegram", "user_id": "42", "chat_id": str(number), "chat_type": "dm"}
    if kind == "agent\\n":
        model = {"base_url": sys.argv[1], "api_key": "none", "model": "scripted"}
        manager = AIAgent(quiet_mode=True, skip_context_files=True, **model, **who)._memory_manager
    else:
        manager = MemoryManager()
        manager.add_provider(load_memory_provider("memhub"))
        manager.initialize_all(str(number), **who)
    manager.build_system_prompt()
    manager.on_turn_start(1, question := "How do I deploy the staging site?")
    assert "## [mindpouch]" in manager.prefetch_all(question)
    took, cpu = time.perf_counter() - began, time.process_time() - cpu_before
    manager.providers[-1].sync_turn(question, "Like so.")
    time.sleep(0.1)
    threads = sum(thread.name.startswith("memhub") for thread in threading.enumerate())
    print("RESULT", took, cpu, threads, file=sys.__stdout__, flush=True)
"""

INDEX = """
import resource, sys
from memhub_mindpouch.cli import main

assert main(["--home", sys.argv[1], "setup", "--vault", sys.argv[2]]) == 0
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def growth(what, measure, size):
    """The CPU time for ten times the input, as a ratio."""
    pairs = [(measure(size), measure(10 * size)) for _ in range(3)]
    small, large = map(min, zip(*pairs, strict=True))
    print(
        f"{what}: {small:.3f} s for {size:,}, {large:.3f} s for ten times that; {large / small:.1f}"
    )


def gateway(scratch):
    """Two processes start chats in turns, as a gateway does, and drop them."""
    from scripted_hermes import ScriptedModel, activate, offline_environment
    from toys import example_home

    model, processes = ScriptedModel(), {}
    for name, plugins in (("without", {}), ("with", {"hangs": {"enabled": True}})):
        example_home(home := scratch / name)
        activate(home)
        memhub.write_text(home / "plugins/hangs/__init__.py", HANGS)
        settings = {"embedding_model": "", "owners": ["telegram:42"], "plugins": plugins}
        memhub.write_text(home / "memhub.json", json.dumps(settings))
        processes[name] = subprocess.Popen(
            [sys.executable, "-P", "-c", GATEWAY, model.url],
            env=offline_environment(home, model.url),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )
    chats = {name: [] for name in processes}
    # Whole agents are built only around the hundredth chat, to save time.
    for number, kind in enumerate(["provider"] * 89 + ["agent"] * 21):
        for name, process in sorted(processes.items(), reverse=bool(number % 2)):
            process.stdin.write(f"{kind}\n")
            result = next(line for line in process.stdout if line.startswith("RESULT"))
            chats[name].append([float(each) for each in result.split()[1:]])
    for name, process in processes.items():
        process.kill()
        times, _, threads = zip(*chats[name], strict=True)
        print(
            f"Chats {name} the hung provider: first {times[0]:.1f} s, second {times[1]:.2f} s;"
            f" memhub's threads after 10, 50, 100: {[int(threads[n]) for n in (9, 49, 99)]}"
        )
    for what, first, last in (("memhub alone", 60, 89), ("whole agents", 91, 110)):
        for column, clock in enumerate(("elapsed", "CPU")):
            base, ours = (
                statistics.median(chat[column] for chat in each[first - 1 : last])
                for each in chats.values()
            )
            print(f"{what}, {clock}: {ours:.3f} s against {base:.3f} s; {ours / base:.2f}")


def backlog(scratch):
    class Takes:
        @memhub.hookimpl
        def memhub_write(self):
            up.wait()

    def queue_and_deliver(count):
        hub = Hub(home := Path(tempfile.mkdtemp(dir=scratch)), sources={"takes": Takes})
        hub.start(memhub.Session(home))
        up.clear()
        for number in range(count):
            hub.write(memhub.Write("replace", "user", f"Fact {number + 1}.", f"Fact {number}."))
        up.set()
        assert hub.flush(600)
        hub.stop()

    up = threading.Event()
    growth("Waiting writes", lambda count: seconds(queue_and_deliver, count), 300)


def masking(scratch):
    load = "import time, memhub.api.masking as m; t = time.process_time(); m.mask_secrets('a' * 99)"
    first = subprocess.check_output(
        [sys.executable, "-c", f"{load}; print(time.process_time() - t)"]
    )
    print(f"Masking for the first time in a process: {float(first) * 1000:.1f} ms")
    for unit in ("Fire the kiln to cone 6. ", "eyJ", "-----BEGIN PRIVATE KEY-----\n", "token=_"):
        growth(
            f"Masking {unit!r}",
            lambda size, unit=unit: seconds(mask_secrets, unit * (size // len(unit))),
            100_000,
        )


def notes(scratch):
    def index(text):
        """The CPU seconds and the peak megabytes of a process that indexes this note."""
        home = Path(tempfile.mkdtemp(dir=scratch))
        memhub.write_text(home / "memhub.json", '{"embedding_model": ""}')
        memhub.write_text(home / "vault/note.md", text)
        before = os.times().children_user
        output = subprocess.check_output([sys.executable, "-c", INDEX, home, home / "vault"])
        return os.times().children_user - before, int(output.split()[-1]) / 1024

    def parse(size):
        return seconds(search.passages, "%%a comment%%\n\n" + "~" * size)

    growth("A run of ~ in a note with a comment", parse, 900_000)
    rows = (f"| {n} | kiln {n % 97} | cone {n % 13} | ok |\n" for n in range(265_000))
    table = "| n | kiln | cone | result |\n|---|---|---|---|\n" + "".join(rows)
    (_, least), (took, peak) = index("A line."), index(table)
    print(f"A {len(table) / 1e6:.1f} MB table: {peak:.0f} MB, {took:.0f} s; a line: {least:.0f} MB")


def main():
    parts = {each.__name__: each for each in (gateway, backlog, masking, notes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
