"""Loading and starting a hub for the length of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError, SettingsError
from memhub.api.session import Session
from memhub.hub import Hub
from memhub.manage.installed_hermes import InstalledHermes


def require_home(home: Path) -> None:
    """Raise unless the home is a folder."""
    if not home.is_dir():
        raise MemhubError(f"The home {home} is not a folder. Name one with --home or $HERMES_HOME.")


def load_hub(home: Path, **options: Any) -> Hub:
    """Return a hub that is not started. Raises if its settings are broken."""
    require_home(home)
    if (hub := Hub(home, **options)).refusal:
        raise SettingsError(hub.refusal)
    return hub


def terminal_session(home: Path, **fields: Any) -> Session:
    """Return the session of the person at the terminal, with these fields changed."""
    return replace(Session(home, "terminal", door="cli", agent=InstalledHermes(home)), **fields)


@contextmanager
def started(
    hub: Hub, session: Session | None = None, *, backlog: bool = False, **options: Any
) -> Iterator[Hub]:
    """Start the hub for the block, by default at the terminal. `options` are for `Hub.start`.

    With `backlog`, the writes that are already waiting are delivered too, which can be slow.
    """
    hub.start(session or terminal_session(hub.home), backlog=backlog, **options)
    try:
        yield hub
    finally:
        hub.stop()
