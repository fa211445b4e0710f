"""Switching plugins on and off, setting them up, and indexing.

These hooks run on the caller's thread and have no deadline, because a person is waiting for them.
"""

import os
import re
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
from memhub.hub.plugins.loading import disabled_hint
from memhub.hub.plugins.plugin import Plugin


def find(hub: Hub, name: str) -> Plugin:
    """Return the plugin with this name. Raises, with a hint, if the hub has none."""
    if name not in hub.plugins:
        raise _unknown_plugin(hub, name)
    return hub.plugins[name]


def _unknown_plugin(hub: Hub, name: str) -> MemhubError:
    others = could_enable(hub)
    if name in others:
        return MemhubError(f"{name} is not enabled. Run `memhub enable {name}`.")
    guess = nearest(name, [*hub.plugins, *others])
    listed = "`memhub status` lists them, and `hermes plugins install` adds memory providers."
    hint = f"Did you mean `{guess}`?" if guess else disabled_hint(hub.plugins) or listed
    return MemhubError(f"There is no plugin `{name}`. {hint}")


def could_enable(hub: Hub) -> list[str]:
    """Return the names that another plugin could supply, such as Hermes's memory providers."""
    return sorted(set(hub.collect("memhub_resolvable")) - set(hub.plugins))


def inactive(hub: Hub) -> dict[str, str]:
    """Return, for each plugin that is not running, a sentence that says why and what to do."""
    return {
        name: f"{name} {_why_inactive(plugin)}"
        for name, plugin in hub.plugins.items()
        if plugin.state != "on"
    }


def _why_inactive(plugin: Plugin) -> str:
    if plugin.state == "disabled":
        return f"is switched off. {how_to_enable(plugin.name)}"
    state = "failed to load." if plugin.state == "broken" else "is not set up."
    return " ".join([state, *map(str, plugin.problems)])


def how_to_enable(name: str) -> str:
    """Return a sentence that says how to switch a disabled plugin on."""
    if variable := overriding_variable(name):
        return f"To switch it on, unset `{variable}`, which overrides memhub.json."
    return f"To switch it on, run `memhub enable {name}`."


def overriding_variable(name: str) -> str:
    """Return the environment variable that switches this plugin on or off, or "" if none does."""
    for variable, value in os.environ.items():
        # The name is part of the variable's name, or is a key in its JSON value.
        keys = re.split(r'__|["\s]', f"{variable} {value}".casefold())
        if variable.startswith("MEMHUB_PLUGINS") and {name.casefold(), "enabled"} <= set(keys):
            return variable
    return ""


def switch(home: Path, name: str, enabled: bool) -> None:
    """Enable or disable a plugin in memhub.json. Raises if the environment overrides that."""
    entries = load_hub_settings(home)[0].plugins
    # Where possible no plugin is loaded, because the one to be disabled may hang.
    if name not in discovery.installed() and name not in entries:
        hub = Hub(home, overrides={"rules": []})  # A rule may name it before it is there.
        if name not in could_enable(hub):
            raise _unknown_plugin(hub, name)
    variable = overriding_variable(name)
    if variable and name in entries and entries[name].enabled != enabled:
        raise MemhubError(
            f"`{variable}` keeps {name} {'off' if enabled else 'on'}, whatever memhub.json says. "
            "Remove that variable from the environment or from .env."
        )
    update_json(settings_file(home), {"plugins": {name: {"enabled": enabled}}})


def can_set_up(plugin: Plugin) -> bool:
    """Return True if the plugin has loaded and takes answers to set-up questions."""
    return plugin.state in ("on", "unavailable") and plugin.implements("memhub_setup")


def questions(hub: Hub, plugin: Plugin) -> list[Question]:
    """Return all of the plugin's set-up questions."""
    return _run(hub, plugin, "memhub_questions")


def open_questions(hub: Hub, plugin: Plugin) -> list[Question]:
    """Return the unanswered questions that `install` asks. It asks none for a mounted provider."""
    if not can_set_up(plugin) or plugin.name not in discovery.installed():
        return []
    return [question for question in questions(hub, plugin) if not question.answered]


def take_defaults(hub: Hub, plugin: Plugin) -> None:
    """Give each open question its default, which is the cautious answer."""
    if unanswered := open_questions(hub, plugin):
        set_up(hub, plugin, {question.key: question.default for question in unanswered})


def set_up(hub: Hub, plugin: Plugin, answers: Mapping[str, str | bool]) -> None:
    """Hand the plugin the answers to its questions."""
    _run(hub, plugin, "memhub_setup", answers=answers)


def index(hub: Hub, plugin: Plugin, progress: Callable[[str, int, int], None]) -> None:
    """Have the plugin bring its index up to date."""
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
