"""Lets Hermes find memhub's MemoryProvider. `memhub install` copies this folder into a home.

This file must work when memhub cannot be imported, so it needs only the standard library.
"""

import contextlib
import importlib
import json
import logging
import os
import re
import shlex
import site
import subprocess
import sys
from contextvars import ContextVar
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

HOME = Path(os.path.abspath(__file__)).parents[2]
BUNDLE = HOME / "plugins" / "memhub" / "lib"
IS_PROFILE = HOME.parent.name == "profiles"
COMMAND = f"hermes -p {HOME.name} memhub" if IS_PROFILE else "hermes memhub"
if not IS_PROFILE and (HOME / "active_profile").exists():
    COMMAND = "hermes -p default memhub"


def use_bundle() -> None:
    """Make a bundled memhub importable, ahead of any other, and its libraries behind Hermes's."""
    if not BUNDLE.is_dir() or str(BUNDLE) in sys.path:
        return
    # Profiles can share a process, and the first one's memhub then serves them all.
    sys.path.insert(len(sys.path) if "memhub" in sys.modules else 0, str(BUNDLE))
    # A cloned profile has the bundle, but not its libraries.
    for home in (HOME, HOME.parent.parent) if IS_PROFILE else (HOME,):
        libraries = home / "memhub-libraries" / sys.implementation.cache_tag / "site-packages"
        if libraries.is_dir():
            site.addsitedir(str(libraries))
            return


use_bundle()


def register(context: Any) -> None:
    """Register the general plugin or the provider. Hermes loads this folder once as each."""
    if __name__.startswith("hermes_plugins."):
        register_general_plugin(context)
    else:
        register_provider(context)


def register_general_plugin(context: Any) -> None:
    """Add /memhub and the hooks. This runs at every start of Hermes, so it avoids imports."""
    # The value is a list, so that popping the message also removes it from copies of the context.
    unread: ContextVar[list[object]] = ContextVar("memhub_message")

    def note_message(event: object = None, **kwargs: object) -> None:
        unread.set([event])

    def memhub(text: str) -> object:
        event = messages.pop() if (messages := unread.get([])) else None
        try:
            from memhub.hermes.slash import answer
        except ImportError:  # The sender is unknown, so no path is given away.
            return f"memhub is missing from Hermes's environment. Run `{COMMAND} install`."
        return answer(text, sys._getframe(1).f_globals["__name__"], event)

    context.register_hook("pre_gateway_dispatch", note_message)
    summary = "See and steer memory: why, cost, mute, unmute, forget"
    context.register_command("memhub", memhub, summary, args_hint="[command]")
    context.register_hook("transform_llm_output", add_notice)


def register_provider(context: Any) -> None:
    try:
        from memhub.hermes import register as register_memhub

        register_memhub(context)
    except Exception as error:
        from agent.memory_provider import MemoryProvider

        MemoryProvider.register(Missing)
        context.register_memory_provider(Missing(error))


def add_notice(
    response_text: str, session_id: str = "", platform: str = "", **_: Any
) -> str | None:
    """Add a warning to a reply if memhub or a plugin is off. A chat cannot see the log."""
    # On these platforms the warning goes to stderr, or a program reads the replies.
    if platform in ("cli", "cron", "subagent", "api_server"):
        return None
    notices = _notices_due(session_id, date.today())
    return f"{response_text}\n\n{notices.pop()}" if notices else None


@lru_cache(maxsize=1024)
def _notices_due(session_id: str, day: date) -> list[str]:
    """Return this chat's warning for the day, in a cached list that the caller empties.

    The warning names no path, because anyone may be reading it.
    """
    from hermes_cli.config import load_config

    if (load_config().get("memory") or {}).get("provider") != "memhub":
        return []
    try:
        from memhub.hermes.provider import MemhubProvider

        if not (provider := MemhubProvider()).unavailable_reason():
            return [f"\N{WARNING SIGN} {text}" for text in [provider.load_warning()] if text]
        hint = f"A setting is wrong, and `{COMMAND} status` names it."
    except Exception:
        hint = f"It cannot load, perhaps after an update. To get it back, run `{COMMAND} install`."
    return [f"\N{WARNING SIGN} memhub is off, so it recalls and saves nothing. {hint}"]


def run_command(arguments: list[str], inside_hermes: bool) -> None:
    """Run a memhub command. `install` also works when memhub cannot load, and repairs that."""
    if inside_hermes and arguments[:1] == ["install"]:
        try:
            for module in ("memhub.cli.activation", "memhub.hermes.provider", "ruamel.yaml"):
                importlib.import_module(module)
        except Exception as error:
            return _repair(error, arguments)
    try:
        if not inside_hermes:
            from memhub.hermes.install.launch import enter_hermes

            enter_hermes(HOME, arguments)
        from memhub.cli import main

        main(arguments, inside_hermes=True)
    except (ImportError, SyntaxError) as error:
        raise SystemExit(how_to_get_it_back(error)) from None


def _repair(error: Exception, arguments: list[str]) -> None:
    if _lacks_only_libraries(error):
        from memhub.api.errors import MemhubError
        from memhub.hermes.install.launch import restore_libraries

        try:
            restore_libraries(HOME, arguments)
        except MemhubError as failure:
            raise SystemExit(f"memhub: {failure}") from None
    if found := re.fullmatch(r"`(uvx? .*)`", _recorded_command()):
        # Hermes's own packages must not come before those of the memhub that installs.
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        with contextlib.suppress(FileNotFoundError):
            if not subprocess.call([*shlex.split(found[1]), *arguments[1:]], env=variables):
                return
    raise SystemExit(how_to_get_it_back(error))


def _lacks_only_libraries(error: Exception) -> bool:
    missing = error.name if isinstance(error, ImportError) else None
    return BUNDLE.is_dir() and not (missing or "memhub").startswith("memhub")


def _recorded_command() -> str:
    with contextlib.suppress(OSError, ValueError, LookupError, AttributeError):
        record = json.loads((HOME / "memhub" / "install.json").read_text(encoding="utf-8"))
        old, new = (f"--home {shlex.quote(str(each))} " for each in (record.get("home"), HOME))
        command = str(record["reinstall"]).replace(old, new)
        words = shlex.split(command)
        if "--project" not in words or Path(words[words.index("--project") + 1]).is_dir():
            return command
    return "`uv run memhub install` in a clone of memhub"


def how_to_get_it_back(error: Exception) -> str:
    command = f"`{COMMAND} install`" if _lacks_only_libraries(error) else _recorded_command()
    return (
        f"memhub is off: it cannot load in Hermes's environment ({error}), perhaps after an "
        f"update. Your data is untouched. To get it back, run {command}."
    )


class Missing:
    """A provider that only says why memhub cannot load. Hermes itself would just log that."""

    name = "memhub"
    _has_warned = False

    def __init__(self, error: Exception) -> None:
        self._error, self._reason = error, how_to_get_it_back(error)

    def is_available(self) -> bool:
        if not Missing._has_warned:
            Missing._has_warned = True
            logging.getLogger("memhub").warning(self._reason)
            print(self._reason, file=sys.stderr)
        return False

    def unavailable_reason(self) -> str:
        return self._reason

    def post_setup(self, hermes_home: str, config: dict[str, Any]) -> None:
        """Finish `hermes memory setup`. After `hermes plugins install`, libraries are missing."""
        if _lacks_only_libraries(self._error):
            _repair(self._error, ["install"])
        print(self._reason)
