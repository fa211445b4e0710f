"""Small plugins for the host's tests."""

import gc
import json
import shutil
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import psutil

import memhub
import warm_python

_SLOW_TO_IMPORT = ("memhub.cli.activation", "memhub.search", "filelock", "markdown_it", "yaml")


class Says:
    """Offers the same items for every message."""

    def __init__(self, *items):
        self.items = items

    @memhub.hookimpl
    def memhub_prefetch(self):
        return self.items


class Keeps:
    """Remembers all that it is handed, in order."""

    def __init__(self):
        self.got = []
        self.sessions = []
        self._changed = threading.Condition()

    def keep(self, value, session):
        with self._changed:
            self.got.append(value)
            self.sessions.append(session)
            self._changed.notify_all()

    def wait_for(self, count):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.got) >= count, timeout=30), self.got
        return self.got

    @property
    def asked(self):
        return [each.user for each in self.got if isinstance(each, memhub.Turn)]

    @memhub.hookimpl
    def memhub_turn(self, turn, session):
        self.keep(turn, session)

    @memhub.hookimpl
    def memhub_write(self, write, session):
        self.keep(write, session)


def install(folder, name, source):
    """Make `source` a real distribution in `folder`, whose class `Plugin` is an entry point."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[memhub]\n{name} = toy_{name}:Plugin\n")
    (folder / f"toy_{name}.py").write_text(source)


def run_memhub(*arguments, python=sys.executable, check=True, input="", **options):
    """Run the real command. Unless `input` is given, nobody is there to answer it."""
    command = [python, "-P", "-m", "memhub", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = warm_python.start(command, _SLOW_TO_IMPORT, **pipes, **options)
    stdout, stderr = process.communicate(input)
    done = subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
    assert "Traceback" not in done.stderr, done.stderr
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def is_oldest_hermes():
    """Hermes 0.13 replays no block, passes no messages with a turn and reports no removal."""
    return not find_spec("hermes_cli.managed_scope")


def threads_left(before):
    """The names of the threads that are not in `before`, once they have had time to end."""
    give_up = time.monotonic() + 60
    while True:
        gc.collect()  # A loopback server's thread ends only once its client has been collected.
        left = [thread.name for thread in set(threading.enumerate()) - before]
        if not left or time.monotonic() > give_up:
            return left
        time.sleep(0.1)


def files_open_in(home):
    gc.collect()
    return [file.path for file in psutil.Process().open_files() if str(home) in file.path]


def only_toys(home, **settings):
    """Write memhub.json so that, of the project's own plugins, only mount runs."""
    off = {name: {"enabled": False} for name in ("mindpouch", "skillsearch", "bridge")}
    settings["plugins"] = off | settings.get("plugins", {})
    (home / "memhub.json").write_text(json.dumps({"embedding_model": "", **settings}))


def example_home(home):
    """Copy the example home, without what trying it may have left there."""
    source = Path(__file__).parents[2] / "examples/home"
    left_over = shutil.ignore_patterns("memhub", "memhub.json", "Mindpouch", "*.db*", "*.sqlite*")
    shutil.copytree(source, home, ignore=left_over, dirs_exist_ok=True)
