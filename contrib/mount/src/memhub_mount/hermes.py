"""What mount needs to know of the Hermes that is installed, if there is one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import memhub


@cache
def _root() -> Path | None:
    spec = find_spec("hermes_cli")
    return Path(spec.origin).parents[1] if spec and spec.origin else None


def is_installed() -> bool:
    return _root() is not None


def missing(need: str) -> memhub.MemhubError:
    """Return the error for something that needs Hermes, where it is not installed."""
    return memhub.MemhubError(
        f"{need}, and Hermes is not installed for {sys.executable}. "
        "Run `memhub install`, then use `hermes memhub ...`."
    )


def bundled_providers() -> Path | None:
    return root / "plugins" / "memory" if (root := _root()) else None


@contextmanager
def profile(home: Path) -> Iterator[None]:
    """Make Hermes's `get_hermes_home()` return `home` inside the block.

    Hermes 0.13 does not need this, since it has one home for each process.
    """
    if not is_installed():
        yield
        return
    import hermes_constants

    if not hasattr(hermes_constants, "set_hermes_home_override"):
        yield
        return
    token = hermes_constants.set_hermes_home_override(home)
    try:
        yield
    finally:
        hermes_constants.reset_hermes_home_override(token)


def profile_name(home: Path) -> str:
    if not is_installed():
        return home.name if home.parent.name == "profiles" else "default"
    from hermes_cli.profiles import get_active_profile_name

    with profile(home):
        return str(get_active_profile_name())


@cache
def names_session_in_prefetch() -> bool:
    """Return True if this Hermes passes `session_id` to `prefetch`.

    Some providers answer the previous message when they are given it.
    """
    # The provider interface does not reveal this, but the release that began it added this module.
    return is_installed() and find_spec("agent.turn_author") is not None


@cache
def syncs_in_background() -> bool:
    """Return True if this Hermes runs `sync_turn` beside other calls. Hermes 0.13 does not."""
    return not is_installed() or find_spec("hermes_cli.managed_scope") is not None


@cache
def forwards_registrations() -> bool:
    """Return True if this Hermes lets a provider register hooks, skills and tools, as 0.22 does."""
    return is_installed() and find_spec("hermes_cli.plugins_ledger") is not None


def plugin_context(name: str) -> object:
    """Return the context through which Hermes registers things for the plugin of this name."""
    from hermes_cli.plugins import PluginContext, PluginManifest, get_plugin_manager

    return PluginContext(PluginManifest(name=name, key=name), get_plugin_manager())
