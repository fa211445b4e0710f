"""A hub for the length of one command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError, SettingsError
from memhub.api.session import Session
from memhub.cli.output import echo
from memhub.hermes.agent import InstalledHermes
from memhub.hub import Hub


def terminal_session(home: Path, **who: Any) -> Session:
    return Session(home, "terminal", door="cli", agent=InstalledHermes(home), **who)


def build(home: Path) -> Hub:
    """A hub that is not started. Raises if its settings are broken."""
    require_home(home)
    if (hub := Hub(home)).refusal:
        raise SettingsError(hub.refusal)
    return hub


def load(home: Path) -> Hub:
    """`build` for a terminal: warnings, and what plugins print as they load, go to stderr."""
    with redirect_stdout(sys.stderr):
        hub = build(home)
    for problem in hub.problems:
        echo(f"memhub: {problem}", err=True)
    return hub


@contextmanager
def loaded(home: Path) -> Iterator[Hub]:
    """A hub that is not started. Inside the block, what plugins print goes to stderr."""
    with redirect_stdout(sys.stderr):
        yield load(home)


def require_home(home: Path) -> None:
    if not home.is_dir():
        raise MemhubError(f"The home {home} is not a folder. Name one with --home or $HERMES_HOME.")


@contextmanager
def running(home: Path, *, backlog: bool = False, **who: Any) -> Iterator[Hub]:
    """A started hub. Print after the block: inside it, what plugins print goes to stderr.

    Only with `backlog` are the writes that are already waiting delivered, which can be slow.
    """
    hub = load(home)
    with redirect_stdout(sys.stderr):
        # Trying a rule as someone else must not deliver or claim their writes.
        hub.start(terminal_session(home, **who), read_only=bool(who), backlog=backlog)
        try:
            yield hub
        finally:
            hub.stop()
