"""The bridge and Hermes's own `MemoryStore`, on the same files."""

import contextlib
import os
import random
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memhub
from memhub_bridge import editing
from memhub_bridge.store import stores_of

LIMIT = 40
BRIDGE = """
import sys, pathlib, memhub
from memhub_bridge.plugin import Bridge
home = pathlib.Path(sys.argv[1])
bridge = Bridge(memhub.Host(home, home / "state"))
def add(entry, old_text=None):
    bridge.add_memory_entry(memhub.Session(home), "memory", entry, old_text)
"""
HERMES = """
import sys
from tools.memory_tool import MemoryStore
def add(entry):
    assert MemoryStore(memory_char_limit=100_000).add("memory", entry)["success"]
"""
ADD_100 = """
print("ready", flush=True)
sys.stdin.read()
for number in range(100):
    add(f"{sys.argv[2]} {number}")
"""
# Forked, so that a hundred writers cost one start of Python.
FORK_WRITERS = """
import itertools, os
for line in sys.stdin:
    if pid := os.fork():
        os.waitpid(pid, 0)
        print("dead", flush=True)
        continue
    for number in itertools.count():
        add(f"turn {os.getpid()} {number} " + "x" * 20_000 + " end", "turn")
        if number == 0:
            print(os.getpid(), flush=True)
"""


def start(source, *arguments):
    command = [sys.executable, "-P", "-c", source, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    "rival", [pytest.param(HERMES, marks=pytest.mark.hermes), BRIDGE], ids=["hermes", "bridge"]
)
def test_400_concurrent_adds_are_all_there(home, memory, configure, rival):
    configure(memory_char_limit=100_000)
    sources = {"a": BRIDGE, "b": BRIDGE, "c": rival, "d": rival}
    writers = [start(source + ADD_100, home, name) for name, source in sources.items()]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 4
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert writer.wait() == 0
    assert sorted(memory.entries) == sorted(f"{name} {n}" for name in sources for n in range(100))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.stress
def test_100_kills_in_mid_write_tear_nothing(home, memory, configure):
    configure(memory_char_limit=100_000)
    memory.save("first", "turn", "last")
    rng = random.Random(0)
    with start(BRIDGE + FORK_WRITERS, home) as parent:
        for _ in range(100):
            print(file=parent.stdin, flush=True)
            pid = int(parent.stdout.readline())
            time.sleep(rng.uniform(0, 0.02))  # Picks the moment; nothing is waited for.
            os.kill(pid, 9)
            assert parent.stdout.readline() == "dead\n"
            first, middle, last = memory.entries
            assert (first, last) == ("first", "last")
            assert middle.startswith(f"turn {pid} ") and middle.endswith("x" * 20_000 + " end")


def deliberate_difference(before, action, entry, old_text):
    """Why the bridge does not do what Hermes does here, and the entries that it leaves instead."""
    if action != "remove" and "§" in map(str.strip, entry.splitlines()):
        return "a line of only § would split the entry", before
    entry, old_text = entry.strip(), old_text.strip()
    matches = [each for each in before if old_text in each]
    is_exact = len(matches) > 1 and old_text in matches
    if (
        action == "add"
        or not (is_exact or len(matches) == 1)
        or (action == "replace" and not entry)
    ):
        return None
    old, new = old_text if is_exact else matches[0], entry * (action == "replace")
    changed = [new if each == old else each for each in before]
    after = list(dict.fromkeys(filter(None, changed)))
    size, was = (len("\n§\n".join(each)) for each in (after, before))
    expected = after if size <= max(LIMIT, was) else before
    if is_exact:
        return "an exact match wins over partial ones", expected
    if changed.count(new) > 1:
        return "a replace leaves no duplicate", expected
    if action == "replace" and LIMIT < size <= was:
        return "a store over its limit may shrink", expected
    return None


words = st.sampled_from(["tea", "green tea", "café", "茶", "a § b", "§", "x" * 18, " ", "\n"])
phrases = st.lists(words, min_size=1, max_size=3).map("".join)
parts = st.sampled_from(["tea", "green", "é", "茶", "x", "§ b", "missing"])
operations = st.tuples(st.sampled_from(["add", "add", "replace", "remove"]), phrases, parts)
OVER_THE_LIMIT = ["x" * 30, "green tea", "tea", "café 茶"]


@pytest.mark.hermes
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([[], OVER_THE_LIMIT]), st.lists(operations, min_size=4, max_size=12))
def test_random_operations_leave_the_file_that_hermes_would(home, memory, configure, held, steps):
    from tools.memory_tool import MemoryStore

    configure(memory_char_limit=LIMIT)
    store = stores_of(home)["memory"]
    for action, entry, old_text in steps:
        memory.save(*held)
        arguments = {"add": [entry], "replace": [old_text, entry], "remove": [old_text]}[action]
        getattr(MemoryStore(memory_char_limit=LIMIT), action)("memory", *arguments)
        expected = memory.path.read_text("utf-8")
        if difference := deliberate_difference(held, action, entry, old_text):
            expected = "\n§\n".join(difference[1])
        memory.save(*held)
        with contextlib.suppress(memhub.ToolError):
            if action == "remove":
                editing.remove(store, old_text)
            else:
                editing.add(store, entry, old_text * (action == "replace"), memhub.Agent())
        assert memory.path.read_text("utf-8") == expected, difference
        held = store.entries()
