"""What watching a large vault costs while nothing changes, beside not watching it.

    python -m vault.watching [--notes 100000] [--seconds 5]

Mindpouch's own rules list the files. Their text is not indexed, which would take minutes and has
no bearing on the watcher.
"""

import argparse
import gc
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

import memhub
from memhub.search import Collection, Document
from memhub_mindpouch.engine.layout import layout_of
from memhub_mindpouch.settings import MindpouchSettings

NOTES_PER_FOLDER = 100
ROUNDS = 3


def write_vault(folder, count):
    for number in range(count):
        file = folder / f"{number // NOTES_PER_FOLDER:04}" / f"Entry {number}.md"
        if number % NOTES_PER_FOLDER == 0:
            file.parent.mkdir(parents=True)
        file.touch()


def cpu_ms(action):
    """Of every thread in the process."""
    before = time.process_time()
    action()
    return 1000 * (time.process_time() - before)


def settled(host, folders, watched):
    """A collection whose first scan is over. It is watched for as long as it lives."""
    notes = Collection(host, folders, lambda _: Document(), rescan_s=3600 if watched else None)
    while not notes.refresh():
        time.sleep(0.2)
    return notes


def is_indexed(notes, file):
    notes.refresh()
    with notes.index.open() as reader:
        return bool(reader.stamps([file.as_posix()]))


def bare_walk(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            os.stat(f"{parent}/{name}")


def measure(home, count, seconds):
    write_vault(vault := home / "vault", count)
    host = memhub.Host(home, home / "state")
    folders = list(layout_of(MindpouchSettings(vault=str(vault)), host).folders.values())
    idle, turn, threads, delays = {False: [], True: []}, {False: [], True: []}, {}, []
    for number in range(ROUNDS):
        for watched in (False, True):
            notes = settled(host, folders, watched)
            idle[watched].append(cpu_ms(lambda: time.sleep(seconds)))
            turn[watched] += [cpu_ms(notes.refresh) for _ in range(20)]
            threads[watched] = psutil.Process().num_threads()
            if watched:
                (file := vault / f"New {number}.md").touch()
                saved = time.perf_counter()
                while not is_indexed(notes, file):
                    assert time.perf_counter() - saved < 10, "the vault is not being watched"
                delays.append(1000 * (time.perf_counter() - saved))
            del notes
            gc.collect()
    for watched in (False, True):
        print(
            f"{'Watched' if watched else 'Not watched'}: {median(idle[watched]):.2f} ms of CPU in "
            f"{seconds:g} idle s, {median(turn[watched]):.2f} ms for a turn's check, "
            f"{threads[watched]} threads"
        )
    print(f"A saved note is indexed after {median(delays):.0f} ms")
    rescan = cpu_ms(settled(host, folders, False).update)
    print(
        f"A rescan: {rescan:.0f} ms of CPU, {rescan / cpu_ms(lambda: bare_walk(vault)):.1f} walks"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        measure(Path(home), options.notes, options.seconds)


if __name__ == "__main__":
    main()
