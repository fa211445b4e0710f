"""What a provider registers besides itself: tools, hooks, skills, commands and prompt sections.

Hermes would run these for everyone who can write to it. Mount passes them on only for the
conversations that the provider takes part in.
"""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakSet

import memhub
from memhub_mount import hermes
from memhub_mount.provider import Provider

log = logging.getLogger("memhub")

# These would see or change every conversation, and Hermes does not say which one a call is for.
_UNSUPPORTED = frozenset(
    {"middleware", "context_engine", "context_reference"}
    | {"platform_handler", "slack_action_handler", "telegram_handler"}
)
_START_WAIT_S = 5.0


@dataclass
class Registrations:
    """The context that a provider's `register` is given. It only records the calls."""

    provider: object | None = None
    tools: list[tuple[Mapping[str, Any], Callable[..., Any], Callable[[], object] | None]] = field(
        default_factory=list
    )
    """The schema, the handler and the availability check of each tool."""
    hooks: dict[str, list[Callable[..., Any]]] = field(default_factory=dict)
    commands: dict[str, Callable[..., Any]] = field(default_factory=dict)
    prompt_sections: list[str | Callable[..., str]] = field(default_factory=list)
    others: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = field(default_factory=list)
    """The kind and the arguments of each other call, to be repeated on Hermes's own context."""

    def register_memory_provider(self, provider: object) -> None:
        self.provider = provider

    def register_tool(
        self,
        name: str,
        toolset: str = "",
        schema: Mapping[str, Any] | None = None,
        handler: Callable[..., Any] = print,
        check_fn: Callable[[], object] | None = None,
        *args: object,
        description: str = "",
        **options: object,
    ) -> None:
        schema = (schema or {}).get("function", schema) or {}
        self.tools.append(({"description": description, **schema, "name": name}, handler, check_fn))

    def register_hook(self, hook_name: str, callback: Callable[..., Any]) -> None:
        self.hooks.setdefault(hook_name, []).append(callback)

    def register_command(
        self, name: str, handler: Callable[..., Any], *args: Any, **options: Any
    ) -> None:
        self.commands[name] = handler
        self.others.append(("command", (name, *args), options))

    def register_system_prompt_section(self, id: str, content: Any, **options: object) -> None:
        self.prompt_sections.append(content)

    def register_cli_command(self, *args: object, **options: object) -> None:
        """Do nothing, as in Hermes, which finds a provider's commands in its `cli.py`."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.startswith("register_"):
            raise AttributeError(name)
        kind = name.removeprefix("register_")
        return lambda *args, **options: self.others.append((kind, args, options))

    @property
    def unsupported(self) -> list[str]:
        """The kinds of registration that are not passed on."""
        return sorted(_UNSUPPORTED.intersection(kind for kind, _, _ in self.others))


class Extras:
    """Serves one provider's registrations in one conversation."""

    def __init__(self, provider: Provider, registered: Registrations, host: memhub.Host) -> None:
        self._provider, self._host = provider, host
        # An older Hermes ignores them too.
        self.registered = registered if hermes.forwards_registrations() else Registrations()
        self.session: memhub.Session | None = None
        """The conversation that the provider takes part in, if it has started."""
        self.started = threading.Event()

    def tools(self) -> Iterator[tuple[Mapping[str, Any], Callable[..., Any]]]:
        """Yield the schema and the `memhub.Tool` handler of each tool that is available."""
        for schema, handler, is_available in self.registered.tools:
            if not is_available or self._provider.run(is_available):
                yield schema, partial(self._call_tool, handler)

    def prompt_sections(self, session: memhub.Session) -> Iterator[str]:
        about = {"session_id": session.id, "platform": session.platform}
        for each in self.registered.prompt_sections:
            yield str(self._provider.run(each, about) or "") if callable(each) else each

    def is_general_plugin(self) -> bool:
        """Return True if config.yaml also lists the provider under `plugins.enabled`.

        Hermes then registers the provider's hooks and tools itself.
        """
        enabled = (self._host.hermes_config().get("plugins") or {}).get("enabled")
        return self._provider.name in (enabled or ())

    def connect(self, session: memhub.Session) -> None:
        """Register with Hermes, and from now on receive its hooks for this conversation."""
        self.session, name = session, self._provider.name
        if session.door != "hermes" or not (self.registered.hooks or self.registered.others):
            return
        if self.is_general_plugin():
            return
        with _lock, hermes.profile(self._host.home):
            peers = _connected.setdefault((self._host.home, name), WeakSet())
            peers.add(self)
            for hook, callbacks in self.registered.hooks.items():
                for index in range(len(callbacks)):
                    self._register(
                        "hook", (hook, index), hook, partial(_on_hook, peers, hook, index)
                    )
            for index, (kind, args, options) in enumerate(self.registered.others):
                if kind == "command":
                    args = (args[0], partial(_on_command, peers, args[0]), *args[1:])
                if kind not in _UNSUPPORTED:
                    self._register(kind, index, *args, **options)

    def serves(self, session_id: object) -> bool:
        """Return True if a call from Hermes belongs to this conversation, and may be passed on."""
        session = self.session
        if not session or session.access != "full" or session.shared:
            return False
        # A call with no session id is known to be the first owner's only outside the gateway.
        is_ours = session_id == session.id if session_id else session.chat_audience.kind == "local"
        return is_ours and not session.agent.is_off_record()

    def run(self, callback: Callable[..., Any], /, *args: object, **keywords: object) -> Any:
        """Call one of the provider's callbacks, and keep forgotten text out of its answer."""
        self.started.wait(_START_WAIT_S)
        result = self._provider.run(callback, *args, **keywords)
        redact = partial(self._host.forgotten().redact, plugin=self._provider.name)
        if isinstance(result, dict) and isinstance(result.get("context"), str):
            return result | {"context": redact(result["context"])}
        return redact(result) if isinstance(result, str) else result

    def _call_tool(
        self, handler: Callable[..., Any], arguments: dict[str, Any], session: memhub.Session
    ) -> Any:
        with self._provider.exclusive("handle_tool_call"):
            result = self._provider.run(handler, arguments, session_id=session.id)
            return asyncio.run(result) if inspect.iscoroutine(result) else result

    def _register(self, kind: str, key: object, /, *args: object, **options: object) -> None:
        """Register one thing with Hermes, unless an earlier conversation has."""
        key = (self._host.home, self._provider.name, kind, key)
        if getattr(_handles.get(key), "active", False):
            return
        try:
            register = getattr(hermes.plugin_context(self._provider.name), f"register_{kind}")
            _handles[key] = register(*args, **options)
        except Exception as error:  # As in Hermes, the provider itself must keep working.
            log.warning("%s could not register a %s: %s", self._provider.name, kind, error)


_lock = threading.Lock()
_connected: dict[object, "WeakSet[Extras]"] = {}
_handles: dict[object, object] = {}


def _serving(peers: "WeakSet[Extras]", session_id: object) -> Extras | None:
    with _lock:
        candidates = list(peers)
    return next((each for each in candidates if each.serves(session_id)), None)


def _on_hook(peers: "WeakSet[Extras]", hook: str, index: int, /, **payload: object) -> Any:
    extras = _serving(peers, payload.get("session_id"))
    callbacks = extras.registered.hooks.get(hook, []) if extras else []
    return extras.run(callbacks[index], **payload) if extras and index < len(callbacks) else None


def _on_command(peers: "WeakSet[Extras]", name: str, text: str) -> Any:
    if (extras := _serving(peers, None)) and name in extras.registered.commands:
        return extras.run(extras.registered.commands[name], text)
    return f"/{name} works only in a chat on the machine where Hermes runs."
