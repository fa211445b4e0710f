"""Deciding which plugins a hub has, and loading each so that a broken one affects no other."""

from collections.abc import Callable, Mapping
from pathlib import Path

from memhub.api.errors import SettingsError
from memhub.api.host import Host
from memhub.api.hub_settings import HubSettings, PluginEntry, settings_file, state_dir
from memhub.api.masking import remember_keys
from memhub.api.settings import nearest
from memhub.api.values import Deadline, Problem
from memhub.hub.masking import environment_secrets
from memhub.hub.plugins.breaker import shared_breakers
from memhub.hub.plugins.discovery import build
from memhub.hub.plugins.dispatch import Answer, Dispatcher, failure
from memhub.hub.plugins.plugin import Plugin

# A first import can take seconds, so loading gets at least this long, whatever the deadline.
LEAST_LOAD_S = 5.0


def load_plugins(
    home: Path, settings: HubSettings, sources: Mapping[str, object], dispatcher: Dispatcher
) -> dict[str, Plugin]:
    """Load the `sources`, then any other name that the settings enable. Raises `SettingsError`."""
    remember_keys(environment_secrets())
    spellings = {name.casefold(): name for name in sources}
    entries = {spellings.get(key.casefold(), key): entry for key, entry in settings.plugins.items()}
    names = [*sources, *(name for name in entries if name not in sources)]
    _check_names(home, settings, names)
    plugins: dict[str, Plugin] = {}
    for name in names:
        entry = entries.get(name) or PluginEntry()
        plugin = plugins[name] = Plugin(name, entry, entry.deadline_s or settings.deadline_s)
        plugin.breakers = shared_breakers(home, name, plugin.deadline_s)
        host = Host(home, state_dir(home) / name, settings.embedding_model, settings.mask_secrets)
        if not entry.enabled:
            plugin.state = "disabled"
        elif name in sources:
            _load(plugin, sources[name], host, dispatcher)
        elif (source := _resolve(plugin, plugins, dispatcher)) is not None:
            _load(plugin, source, host, dispatcher)
        is_restricted = entry.private or not entry.enabled
        is_unknown = name not in sources and not plugin.origin
        if is_restricted and is_unknown and (guess := nearest(name, sources, cutoff=0.8)):
            # This is an error, because the plugin that was meant would stay open to everyone.
            unknown = f"{settings_file(home)}: `plugins.{name}`: there is no such plugin."
            raise SettingsError(f"{unknown} Did you mean `{guess}`?")
    return plugins


def _check_names(home: Path, settings: HubSettings, names: list[str]) -> None:
    """Raise `SettingsError` if a rule names a missing plugin, or a mute misspells one."""
    for name in settings.muted.keys() - names:
        if guess := nearest(name, names, cutoff=0.8):
            place = f"{settings_file(home)}: `muted`"
            raise SettingsError(f"{place}: there is no plugin `{name}`. Did you mean `{guess}`?")
    for number, rule in enumerate(settings.rules):
        for name in rule.plugins:
            if name not in names:
                guess = nearest(name, names)
                fix = f"Did you mean `{guess}`?" if guess else "Install or enable it, or remove it."
                place = f"{settings_file(home)}: `rules.{number}.plugins`"
                raise SettingsError(f"{place}: there is no plugin `{name}`. {fix}")


def _import(plugin: Plugin, work: Callable[[], object], dispatcher: Dispatcher) -> Answer:
    deadline = Deadline.after(max(plugin.deadline_s, LEAST_LOAD_S))
    return dispatcher.begin(plugin, "Loading", work, deadline).answer()


def _load(plugin: Plugin, source: object, host: Host, dispatcher: Dispatcher) -> None:
    # Plugins load one at a time, because parallel imports can see a half-imported package.
    built = _import(plugin, lambda: build(plugin, source, host), dispatcher)
    if built.problem:
        plugin.problems.append(built.problem)
        return
    plugin.instance = built.value
    try:
        dispatcher.register(plugin)
    except Exception as error:
        plugin.problems.append(failure(plugin, "Loading", error))
        return
    plugin.state = "on"
    for answer in dispatcher.gather([plugin], "memhub_unavailable").values():
        if answer.problem:
            plugin.state = "broken"
            plugin.problems.append(answer.problem)
        elif reasons := list(filter(None, answer.value)):
            plugin.state = "unavailable"
            plugin.problems += map(as_problem, reasons)


def as_problem(value: object) -> Problem:
    """Return a plugin's report as a one-line `Problem`, so that it cannot forge other lines."""
    problem = value if isinstance(value, Problem) else Problem(str(value))
    message, cure = (" ".join(str(text).splitlines()) for text in (problem.message, problem.cure))
    return Problem(message, cure, problem.level)


def _resolve(plugin: Plugin, plugins: Mapping[str, Plugin], dispatcher: Dispatcher) -> object:
    """Return what another plugin's `memhub_resolve` builds for this name, or None."""
    for resolver in plugins.values():
        if resolver.state != "on" or not resolver.implements("memhub_resolve"):
            continue

        def resolve(resolver: Plugin = resolver) -> list[object]:
            return dispatcher.invoke(resolver, "memhub_resolve", name=plugin.name)

        answer = _import(plugin, resolve, dispatcher)
        if answer.problem:
            plugin.problems.append(answer.problem)
            return None
        if answer.value[0] is not None:
            plugin.origin = f"through {resolver.name}"
            return answer.value[0]
    guess = nearest(plugin.name, set(plugins) - {plugin.name})
    fix = disabled_hint(plugins) or f"Install it, or run `memhub disable {plugin.name}`."
    missing = "It is enabled in memhub.json, but nothing that is running supplies it."
    plugin.problems.append(Problem(missing, f"Did you mean `{guess}`?" if guess else fix))
    return None


def disabled_hint(plugins: Mapping[str, Plugin]) -> str:
    """Return advice to enable a disabled plugin that may supply others, or "" if none can."""
    if any(each.state == "on" and each.implements("memhub_resolve") for each in plugins.values()):
        return ""
    # A disabled plugin is never imported, so it is not known which of them supplies others.
    commands = [f"`memhub enable {name}`" for name, p in plugins.items() if p.state == "disabled"]
    if not commands:
        return ""
    return f"A plugin that is switched off may supply it. Run {' or '.join(commands)}."
