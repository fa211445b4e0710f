"""The pytest fixtures `home` and `make_hub`."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

from memhub.api.files import write_text
from memhub.api.hub_settings import settings_file
from memhub.api.session import Session
from memhub.api.values import Deadline
from memhub.hub import Hub
from memhub.hub.plugins import discovery

# These may name the developer's real settings files. A test can still set its own.
_DEVELOPERS_SETTINGS = {
    key: value for key, value in os.environ.items() if key.startswith("MEMHUB_")
}


@pytest.fixture
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Return an empty Hermes home, and keep the test away from the developer's own."""
    path = tmp_path / "home"
    path.mkdir()
    for name, value in _DEVELOPERS_SETTINGS.items():
        if os.environ.get(name) == value:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HERMES_HOME", str(path))
    return path


@pytest.fixture
def make_hub(home: Path) -> Iterator[Callable[..., Hub]]:
    """Build and start a real hub in `home`, with only the given plugins.

    `make_hub(*plugins, settings=None, **session)`. A plugin is an instance, a class (built from
    the files in `home`), an entry point's name, or a `{name: plugin}` mapping. `settings` is
    written to memhub.json. The other keywords are fields of `memhub.Session`.
    """
    hubs: list[Hub] = []

    def make(*plugins: object, settings: Mapping[str, Any] | None = None, **session: Any) -> Hub:
        write_settings(home, settings)
        sources = {name: source for plugin in plugins for name, source in named(plugin).items()}
        hubs.append(hub := Hub(home, door=session.get("door", "hermes"), sources=sources))
        hub.start(Session(home, **{"id": f"session-{len(hubs)}", **session}))
        # A test may look at what `memhub_start` did, or may be about a start that hangs.
        for plugin in hub.plugins.values():
            if plugin.start:
                plugin.start.wait(Deadline(plugin.start.began + min(plugin.deadline_s / 4, 0.5)))
        return hub

    yield make
    for hub in hubs:
        hub.stop()


def write_settings(home: Path, settings: Mapping[str, Any] | None = None) -> None:
    if settings is not None or not settings_file(home).exists():
        # Keywords only, so that results do not depend on what this machine has downloaded.
        write_text(settings_file(home), json.dumps({"embedding_model": "", **(settings or {})}))


def named(plugin: object) -> Mapping[str, object]:
    """Return `{name: plugin}` for a plugin. A class gets its entry point's name, if it has one."""
    if isinstance(plugin, Mapping):
        return plugin
    if isinstance(plugin, str):
        return {plugin: discovery.installed()[plugin]}
    kind = plugin if isinstance(plugin, type) else type(plugin)
    for name, point in discovery.installed().items():
        # An entry point may name a package that imports the class from one of its modules.
        if point.attr == kind.__qualname__ and f"{kind.__module__}.".startswith(f"{point.module}."):
            return {name: plugin}
    return {kind.__name__.lower(): plugin}
