"""Finding plugin classes, building them, and refusing those that would misbehave quietly."""

import inspect
from collections.abc import Hashable, Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_type_hints

from pydantic import BaseModel

from memhub import hookspecs
from memhub.api.errors import MemhubError
from memhub.api.host import Host
from memhub.api.settings import load_settings, nearest
from memhub.api.values import Problem
from memhub.hub import secrets
from memhub.hub.plugins.plugin import Plugin

HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("memhub_"))


@cache
def installed() -> dict[str, EntryPoint]:
    """The entry points, by name. Read once per process."""
    return {point.name: point for point in sorted(entry_points(group="memhub"))}


def origin_of(name: str) -> str:
    distribution = installed()[name].dist if name in installed() else None
    return f"{distribution.name} {distribution.version}" if distribution else ""


def build(plugin: Plugin, source: object, host: Host) -> object:
    """Turn an entry point or a class into an instance; anything else is one already."""
    if isinstance(source, EntryPoint):
        source = source.load()
        if not isinstance(source, type):
            raise MemhubError("Its entry point must name a class, as `package.module:Class`.")
    plugin.kind = source if isinstance(source, type) else type(source)
    plugin.hooks = hooks_of(plugin.kind)
    if not isinstance(source, type):
        return source
    arguments, warnings = arguments_for(source, host, plugin.name)
    plugin.problems += warnings
    secrets.remember(arguments.get("settings"))
    return source(**arguments)


def arguments_for(kind: type, host: Host, name: str) -> tuple[dict[str, Any], list[Problem]]:
    """What the constructor asks for, and the warnings from reading its settings."""
    model, takes_host = _constructor_of(kind)
    arguments: dict[str, Any] = {"host": host} if takes_host else {}
    if not model:
        return arguments, []
    settings, warnings = load_settings(model, host.home, name)
    return arguments | {"settings": settings}, warnings


@cache
def _constructor_of(kind: type[Any]) -> tuple[type[BaseModel] | None, bool]:
    parameters = inspect.signature(kind).parameters
    for name, parameter in parameters.items():
        gathers = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if (
            name not in ("settings", "host")
            and parameter.default is parameter.empty
            and not gathers
        ):
            raise MemhubError(f"Its constructor needs `{name}`. Take only `settings` and `host`.")
    if "settings" not in parameters:
        return None, "host" in parameters
    model = get_type_hints(kind.__init__).get("settings")
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise MemhubError("Annotate its constructor's `settings` with a memhub.Settings class.")
    return model, "host" in parameters


@cache
def hooks_of(kind: type) -> frozenset[str]:
    """The hooks that a class answers itself. Raises if it is written in a way that cannot work."""
    if not issubclass(kind, Hashable):
        raise MemhubError("Its class is not hashable. If it is a dataclass, pass `eq=False`.")
    found = list(_checked_hooks(kind))
    answered = frozenset(hook for hook, wraps in found if not wraps)
    for hook, wraps in found:
        if wraps and hook in answered:
            # Others' calls leave out the whole of a plugin that answers, so it would wrap nobody.
            raise MemhubError(f"It both wraps and answers `{hook}`. Make those two plugins.")
    return answered


def _checked_hooks(kind: type) -> Iterator[tuple[str, bool]]:
    """Each hook that the class implements, and whether as a wrapper."""
    for name in dir(kind):
        function = inspect.getattr_static(kind, name)
        function = getattr(function, "__func__", function)
        if not inspect.isfunction(function):
            continue
        options = getattr(function, "memhub_impl", None)
        if options is None:
            if name in HOOKS:
                raise MemhubError(f"`{name}` would never run. Put @memhub.hookimpl above it.")
            continue
        hook = options.get("specname") or name
        if hook not in HOOKS:
            if options.get("optionalhook"):
                continue
            guess = nearest(hook, HOOKS, cutoff=0)
            raise MemhubError(f"`{hook}` is not a hook. Did you mean `{guess}`?")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise MemhubError(f"`{name}` is async. Make it a plain method: it gets its own thread.")
        _check_arguments(name, hook, inspect.signature(function))
        yield hook, bool(options.get("wrapper") or options.get("hookwrapper"))


def _check_arguments(name: str, hook: str, signature: inspect.Signature) -> None:
    offered = inspect.signature(getattr(hookspecs, hook)).parameters
    for key, parameter in signature.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            raise MemhubError(f"`{key}` of `{name}` is keyword-only. Remove the `*` before it.")
        required = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if (
            required
            and parameter.default is parameter.empty
            and key not in {*offered, "self", "cls"}
        ):
            choices = ", ".join(offered) or "none"
            raise MemhubError(f"`{name}` asks for `{key}`. Its arguments can be: {choices}.")
