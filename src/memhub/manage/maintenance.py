"""The hooks that run for a person at a terminal: on the caller's thread, with no deadline."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import load_hub_settings, settings_file
from memhub.api.jsonfile import update_json
from memhub.api.settings import nearest
from memhub.api.values import Question
from memhub.hub.core import Hub
from memhub.hub.plugins import discovery
from memhub.hub.plugins.calls import log_failure
from memhub.hub.plugins.dispatch import failure
from memhub.hub.plugins.plugin import Plugin


def find(hub: Hub, name: str) -> Plugin:
    if name not in hub.plugins:
        raise unknown_plugin(hub, name)
    return hub.plugins[name]


def unknown_plugin(hub: Hub, name: str) -> MemhubError:
    others = could_enable(hub)
    if name in others:
        return MemhubError(f"{name} is not enabled. Run `memhub enable {name}`.")
    guess = nearest(name, [*hub.plugins, *others])
    listed = "`memhub status` lists them, and `hermes plugins install` adds memory providers."
    cure = f"Did you mean `{guess}`?" if guess else listed
    return MemhubError(f"There is no plugin `{name}`. {cure}")


def could_enable(hub: Hub) -> list[str]:
    return sorted(set(hub.collect("memhub_resolvable")) - set(hub.plugins))


def switch(home: Path, name: str, enabled: bool) -> None:
    """Enable or disable a plugin in memhub.json."""
    # Where possible no plugin is loaded: the one to be disabled may be the one that hangs.
    if name not in discovery.installed() and name not in load_hub_settings(home)[0].plugins:
        hub = Hub(home, overrides={"rules": []})  # A rule may name it before it is there.
        if name not in could_enable(hub):
            raise unknown_plugin(hub, name)
    update_json(settings_file(home), {"plugins": {name: {"enabled": enabled}}})


def can_set_up(plugin: Plugin) -> bool:
    return plugin.state in ("on", "unavailable") and plugin.implements("memhub_setup")


def questions(hub: Hub, plugin: Plugin) -> list[Question]:
    return _run(hub, plugin, "memhub_questions")


def open_questions(hub: Hub, plugin: Plugin) -> list[Question]:
    """What installing should ask. A mounted provider is set up in Hermes, or by `memhub setup`."""
    if not can_set_up(plugin) or plugin.name not in discovery.installed():
        return []
    return [question for question in questions(hub, plugin) if not question.answered]


def take_defaults(hub: Hub, plugin: Plugin) -> None:
    """Give each open question its default, which is the cautious answer."""
    if unanswered := open_questions(hub, plugin):
        set_up(hub, plugin, {question.key: question.default for question in unanswered})


def set_up(hub: Hub, plugin: Plugin, answers: Mapping[str, str | bool]) -> None:
    _run(hub, plugin, "memhub_setup", answers=answers)


def index(hub: Hub, plugin: Plugin, progress: Callable[[str, int, int], None]) -> None:
    _run(hub, plugin, "memhub_index", progress=progress)


def _run(hub: Hub, plugin: Plugin, hook: str, **arguments: object) -> list[Any]:
    with reporting(plugin, hook):
        return hub.dispatcher.invoke(plugin, hook, **arguments)


@contextmanager
def reporting(plugin: Plugin, hook: str) -> Iterator[None]:
    """Turn whatever the plugin raises into a one-line error that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        log_failure(f"{plugin.name}:{hook}", error)
        problem = str(failure(plugin, hook, error)).removeprefix(f"{plugin.name}: ")
        raise MemhubError(f"{plugin.name}: {problem}") from error
