"""Hubs for commands. Warnings, and whatever plugins print, go to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from memhub.cli.output import echo
from memhub.hub import Hub
from memhub.manage.hubs import load_hub


def load(home: Path) -> Hub:
    """Return a hub that is not started, after printing the warnings about its settings."""
    with redirect_stdout(sys.stderr):
        hub = load_hub(home)
    for problem in hub.problems:
        echo(f"memhub: {problem}", err=True)
    return hub


@contextmanager
def loaded(home: Path) -> Iterator[Hub]:
    """Yield a hub that is not started. Print results after the block, not inside it."""
    with redirect_stdout(sys.stderr):
        yield load(home)
