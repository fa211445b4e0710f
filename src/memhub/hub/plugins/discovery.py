"""Finding plugin classes, building them, and refusing those whose hooks could never run."""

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
from memhub.hub.masking import remember_secrets
from memhub.hub.plugins.plugin import Plugin

HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("memhub_"))


@cache
def installed() -> dict[str, EntryPoint]:
    """Return the plugins' entry points by name. They are read once per process."""
    return {point.name: point for point in sorted(entry_points(group="memhub"))}


def origin_of(name: str) -> str:
    """Return the name and version of the package that supplies a plugin, if one does."""
    distribution = installed()[name].dist if name in installed() else None
    return f"{distribution.name} {distribution.version}" if distribution else ""


def build(plugin: Plugin, source: object, host: Host) -> object:
    """Return an instance of the entry point or class. Anything else is returned as it is."""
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
    remember_secrets(arguments.get("settings"))
    return source(**arguments)


def arguments_for(kind: type, host: Host, name: str) -> tuple[dict[str, Any], list[Problem]]:
    """Return the arguments for a plugin's constructor, and the warnings about its settings."""
    model, takes_host = _constructor_of(kind)
    arguments: dict[str, Any] = {"host": host} if takes_host else {}
    if not model:
        return arguments, []
    settings, warnings = load_settings(model, host.home, name)
    return arguments | {"settings": settings}, warnings


@cache
def _constructor_of(kind: type[Any]) -> tuple[type[BaseModel] | None, bool]:
    """Return the settings class that a constructor takes, and whether it takes `host`."""
    parameters = inspect.signature(kind).parameters
    for name, parameter in parameters.items():
        if _is_required(parameter) and name not in ("settings", "host"):
            raise MemhubError(f"Its constructor needs `{name}`. Take only `settings` and `host`.")
    if "settings" not in parameters:
        return None, "host" in parameters
    model = get_type_hints(kind.__init__).get("settings")
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise MemhubError("Annotate its constructor's `settings` with a memhub.Settings class.")
    return model, "host" in parameters


@cache
def hooks_of(kind: type) -> frozenset[str]:
    """Return the hooks that a class implements, wrappers aside. Raises if one cannot work."""
    if not issubclass(kind, Hashable):
        raise MemhubError("Its class is not hashable. If it is a dataclass, pass `eq=False`.")
    found = list(_checked_hooks(kind))
    implemented = frozenset(hook for hook, wraps in found if not wraps)
    for hook, wraps in found:
        if wraps and hook in implemented:
            # Calls to other plugins exclude this whole plugin, so its wrapper would never run.
            raise MemhubError(f"It both wraps and implements `{hook}`. Make those two plugins.")
    return implemented


def _checked_hooks(kind: type) -> Iterator[tuple[str, bool]]:
    """Yield each hook that the class implements, and whether it does so as a wrapper."""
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


def _is_required(parameter: inspect.Parameter) -> bool:
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_variadic


def _check_arguments(name: str, hook: str, signature: inspect.Signature) -> None:
    offered = inspect.signature(getattr(hookspecs, hook)).parameters
    for key, parameter in signature.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            raise MemhubError(f"`{key}` of `{name}` is keyword-only. Remove the `*` before it.")
        if _is_required(parameter) and key not in {*offered, "self", "cls"}:
            choices = ", ".join(offered) or "none"
            raise MemhubError(f"`{name}` asks for `{key}`. Its arguments can be: {choices}.")
