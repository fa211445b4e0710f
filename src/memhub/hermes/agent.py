"""What Hermes can lend a plugin: its models, its scanner, and its view of the conversation."""

import inspect
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from memhub._compat.features import has_hermes
from memhub._errors import MemhubError
from memhub._hermes_config import read_hermes_config
from memhub._session import Agent, Model
from memhub._values import Message, Turn
from memhub.hermes.transcript import Transcript, read_transcript, skills_invoked_in

log = logging.getLogger("memhub")


def core_tool_names() -> frozenset[str]:
    """The names that Hermes drops from a provider's tools."""
    if not has_hermes():
        return frozenset()
    import toolsets

    built_in = (tool for toolset in toolsets.TOOLSETS.values() for tool in toolset.get("tools", ()))
    return frozenset({*getattr(toolsets, "_HERMES_CORE_TOOLS", ()), *built_in})


class InstalledHermes(Agent):
    """What Hermes lends by merely being installed, as at the terminal and over MCP."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def auxiliary_model(self) -> Model | None:
        if not has_hermes():
            return None
        try:
            config = read_hermes_config(self._home)
        except MemhubError:
            return None
        main, side = config.get("model"), (config.get("auxiliary") or {}).get("memhub") or {}
        named = (main.get("default") or main.get("model")) if isinstance(main, dict) else main
        return _call_auxiliary if named or side.get("model") else None

    def objection(self, entry: str) -> str | None:
        if not has_hermes():
            return None
        try:
            from tools.memory_tool import _scan_memory_content
        except ImportError:
            log.warning("This Hermes has no memory scanner that memhub knows.")
            return None
        return _scan_memory_content(entry) or None


class RunningHermes(InstalledHermes):
    """The agent of a live conversation."""

    def __init__(self, home: Path, context: object, details: Mapping[str, Any]) -> None:
        super().__init__(home)
        self._context = context
        self._platform = details.get("platform") or "cli"
        # Only the CLI passes a callback, and the agent behind it is the one live list of tools.
        self._agent = getattr(details.get("status_callback"), "__self__", None)
        self._reading = threading.Lock()
        self._session_id = ""
        self._transcript: Transcript | None = None
        self.message = ""
        """This turn's message, with any skill that it invokes. It may not be stored yet."""
        self.mixed = False
        """The transcript may hold turns that are not for every plugin."""

    def look_again(self, session_id: str) -> None:
        """Forget the transcript: Hermes retries, undoes and compresses without a word."""
        self._session_id, self._transcript = session_id, None

    def _read(self) -> Transcript:
        # There the client may bring its own history, and separate chats may share an id.
        if self._platform == "api_server":
            return Transcript()
        with self._reading:
            self._transcript = self._transcript or read_transcript(self._home, self._session_id)
            return self._transcript

    def system_prompt(self) -> str | None:
        return self._read().system_prompt

    def injected(self) -> Sequence[str]:
        # These turns do not replay blocks that were stored by earlier, ordinary ones.
        mode, provider = (getattr(self._agent, name, "") for name in ("api_mode", "provider"))
        return () if mode == "codex_app_server" or provider == "moa" else self._read().blocks

    def earlier(self) -> Sequence[Turn]:
        return () if self.mixed else self._read().earlier

    def loaded_skills(self) -> frozenset[str]:
        return self._read().skills.union(skills_invoked_in(self.message))

    def model(self) -> Model | None:
        for name in ("model_client", "llm"):
            client = getattr(self._context, name, None)
            if callable(complete := getattr(client, "complete", client)):
                return partial(_call_client, complete)
        return None

    def auxiliary_model(self) -> Model | None:
        # A running agent has a model, even if it was named on the command line alone.
        return _call_auxiliary if has_hermes() else None

    def tool_names(self) -> frozenset[str] | None:
        if callable(listed := getattr(self._context, "get_tool_names", None)):
            return frozenset(listed())
        if (live := getattr(self._agent, "valid_tool_names", None)) is not None:
            return frozenset(live)
        return self._configured_tools

    @cached_property
    def _configured_tools(self) -> frozenset[str] | None:
        """As the agent chose its own: the platform's, less those that lack a key or a program."""
        try:
            from hermes_cli.config import load_config
            from hermes_cli.tools_config import _get_platform_tools
            from tools.registry import registry
            from toolsets import resolve_toolset

            configured = _get_platform_tools(load_config(), self._platform)
            names = {name for toolset in configured for name in resolve_toolset(toolset)}
            usable = {each["function"]["name"] for each in registry.get_definitions(names, True)}
            return frozenset(
                n for n in names if n in usable or not registry.get_toolset_for_tool(n)
            )
        except Exception:
            log.info("Cannot tell which tools Hermes has", exc_info=True)
            return None

    def toolsets(self) -> frozenset[str] | None:
        if not has_hermes() or (names := self.tool_names()) is None:
            return None
        from tools.registry import registry

        return frozenset(filter(None, map(registry.get_toolset_for_tool, names)))


def _call_auxiliary(messages: Sequence[Message], *, timeout: float, model: str = "") -> str:
    from agent.auxiliary_client import call_llm

    reply = call_llm(task="memhub", messages=list(messages), timeout=timeout, model=model or None)
    return reply.choices[0].message.content or ""


def _call_client(
    complete: Callable[..., Any], messages: Sequence[Message], *, timeout: float, model: str = ""
) -> str:
    options = {"timeout": timeout} | ({"model": model} if model else {})
    parameters = inspect.signature(complete).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        options = {key: value for key, value in options.items() if key in parameters}
    reply = complete(list(messages), **options)
    return str(getattr(reply, "text", reply))
