"""A home, and real hubs in it."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

from memhub.api.files import write_text
from memhub.api.hub_settings import settings_file
from memhub.api.session import Session
from memhub.hub import Hub
from memhub.hub.plugins import discovery


@pytest.fixture
def home(tmp_path: Path) -> Path:
    """An empty Hermes home."""
    path = tmp_path / "home"
    path.mkdir()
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
        return hub

    yield make
    for hub in hubs:
        hub.stop()


def write_settings(home: Path, settings: Mapping[str, Any] | None = None) -> None:
    if settings is not None or not settings_file(home).exists():
        # Keywords only, so that results do not depend on what this machine has downloaded.
        write_text(settings_file(home), json.dumps({"embedding_model": "", **(settings or {})}))


def named(plugin: object) -> Mapping[str, object]:
    if isinstance(plugin, Mapping):
        return plugin
    if isinstance(plugin, str):
        return {plugin: discovery.installed()[plugin]}
    return {(plugin if isinstance(plugin, type) else type(plugin)).__name__.lower(): plugin}
