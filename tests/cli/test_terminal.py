import os
import subprocess
import sys

import pytest

import toys

pytestmark = pytest.mark.libraries

pty = pytest.importorskip("pty")

MINDPOUCH = "import sys; from memhub_mindpouch.cli import main; sys.exit(main())"
ASK = (
    "import memhub, memhub.cli.interview as i; print(f\"<{i.ask(memhub.Question('k', 'Name'))}>\")"
)


@pytest.mark.parametrize("command", [("-m", "memhub", "why"), ("-c", MINDPOUCH, "search", "kiln")])
def test_a_reader_that_stops_early_gets_no_traceback(home, command):
    toys.example_home(home)
    toys.only_toys(home)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-P", *command], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def test_the_arrow_keys_edit_an_answer():
    keyboard, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command = [sys.executable, "-P", "-c", ASK]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=environment):
        shown = b""
        while b"Name: " not in shown:
            shown += os.read(keyboard, 1000)
        os.write(keyboard, b"Ntes\x1b[D\x1b[D\x1b[Do\r")
        while b">" not in shown.partition(b"<")[2]:
            shown += os.read(keyboard, 1000)
    os.close(terminal)
    os.close(keyboard)
    assert b"<Notes>" in shown


def test_a_person_is_told_when_nothing_is_recalled(home):
    toys.only_toys(home)
    keyboard, terminal = pty.openpty()
    subprocess.run([sys.executable, "-P", "-m", "memhub", "prefetch", "thanks"], stdout=terminal)
    os.write(terminal, b"end")  # So that reading returns, even if nothing was printed.
    shown = os.read(keyboard, 1000)
    os.close(terminal)
    os.close(keyboard)
    assert b"Nothing is recalled" in shown
