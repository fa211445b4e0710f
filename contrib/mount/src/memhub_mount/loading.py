"""Loading a provider, in any of the forms that Hermes accepts.

Hermes's own loader is not used: it hides why a provider failed, and it keeps user plugins by name
alone, so a second profile would run the first one's code.
"""

import hashlib
import inspect
import logging
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import memhub
from memhub_mount import hermes
from memhub_mount.finding import Source, mounting_itself
from memhub_mount.provider import Provider, is_inside_provider, running_provider
from memhub_mount.registrations import Registrations

log = logging.getLogger("memhub")

_HERMES_PACKAGES = ("agent", "hermes_cli", "hermes_constants", "plugins", "tools", "utils")
_import_locks: dict[str, threading.Lock] = {}


def load(source: Source, home: Path) -> tuple[Provider, Registrations]:
    """Return a provider and what else it registers. Raises a `MemhubError` that says why not."""
    if is_inside_provider():  # A composite provider has loaded memhub, which would load it again.
        raise mounting_itself(source.name)
    try:
        with running_provider(home):
            instance = _instance_from(_target(source), context := Registrations())
            own_name = getattr(instance, "name", "")
    except (Exception, SystemExit) as error:
        log.warning("Cannot load %s", source, exc_info=True)
        raise _load_error(source, error) from error
    if instance is None:
        raise memhub.MemhubError(
            f"There is no memory provider in {source}. It needs a `register(ctx)` that calls "
            "`ctx.register_memory_provider`, or a subclass of MemoryProvider."
        )
    if own_name == "memhub":
        raise mounting_itself(source.name)
    return Provider(source.name, instance, home), context


def _load_error(source: Source, error: BaseException) -> memhub.MemhubError:
    fix = "Update or reinstall it"
    if isinstance(error, ModuleNotFoundError) and error.name:
        if error.name.partition(".")[0] in _HERMES_PACKAGES and not hermes.is_installed():
            return hermes.missing(f"`{source.name}` imports Hermes")
        fix = f"Install the package that provides `{error.name}` for {sys.executable}"
    fault = f"{type(error).__name__}: {str(error).rstrip('.')}"
    return memhub.MemhubError(
        f"Loading {source} failed: {fault}. {fix}, or run `memhub disable {source.name}`."
    )


def _target(source: Source) -> object:
    if not isinstance(source.place, Path):
        return source.place.load()
    if source.bundled:
        return import_module(f"plugins.memory.{source.name}")
    return _import_folder(source.place)


def _import_folder(folder: Path) -> ModuleType:
    name = f"_memhub_mounted_{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
    with _import_locks.setdefault(name, threading.Lock()):
        if name in sys.modules:
            return sys.modules[name]
        spec = spec_from_file_location(name, folder / "__init__.py")
        assert spec and spec.loader
        module = sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            # Drop the partly imported modules, so that a gateway can load it once it is fixed.
            for loaded in list(sys.modules):
                if loaded.partition(".")[0] == name:
                    del sys.modules[loaded]
            raise
        return module


def _instance_from(target: object, context: Registrations) -> object | None:
    if isinstance(target, ModuleType):
        return _from_module(target, context)
    if not callable(target):
        return target if _is_provider(target) else None
    if isinstance(target, type) or not inspect.signature(target).parameters:
        made: object = target()
        return made if _is_provider(made) else None
    return _registered_by(target, context)


def _from_module(module: ModuleType, context: Registrations) -> object | None:
    failure: Exception | None = None
    if callable(register := getattr(module, "register", None)):
        try:
            if (instance := _registered_by(register, context)) is not None:
                return instance
        except Exception as error:
            if context.provider is not None:  # Hermes keeps what was registered before the error.
                log.warning("%s failed after it registered a provider", module, exc_info=True)
                return context.provider
            failure = error
    # Hermes falls back on a class even after `register` has failed, and some providers rely on it.
    for value in list(vars(module).values()):
        if _is_provider_class(value):
            try:
                made: object = value()
                return made
            except Exception as error:
                failure = failure or error
    if failure:
        raise failure
    return None


def _registered_by(register: Callable[..., object], context: Registrations) -> object | None:
    returned = register(context)
    if context.provider is None and _is_provider(returned):
        return returned
    return context.provider


def _is_provider(value: object) -> bool:
    return callable(getattr(value, "initialize", None))


def _is_provider_class(value: object) -> bool:
    if not isinstance(value, type) or inspect.isabstract(value):
        return False
    return any(base.__name__ == "MemoryProvider" for base in value.__mro__[1:])
