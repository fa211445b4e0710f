"""One Hermes memory provider as a memhub plugin.

Nothing is caught here: the hub contains a failure, reports it, and tries a write again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import memhub
from memhub_mount import configuring, hermes
from memhub_mount.provider import Provider
from memhub_mount.registrations import Extras, Registrations
from memhub_mount.splitting import split

Messages = Sequence[Mapping[str, Any]]


class Mounted:
    """Translates each of memhub's hooks into a call of the provider."""

    private = True
    # A provider stores private chats, and cannot say whose chat a result came from.
    audience = memhub.Audience("personal")

    def __init__(self, provider: Provider, registered: Registrations, host: memhub.Host) -> None:
        self._provider = replace(provider, mask=host.mask)
        self._host = host
        self._extras = Extras(self._provider, registered, host)

    @memhub.hookimpl
    def memhub_unavailable(self) -> memhub.Problem | None:
        provider = self._provider
        if provider.is_available():
            return None
        reason = provider.text("unavailable_reason").strip()
        if not reason and (unset := configuring.unset_variables(provider)):
            reason = f"It is not set up: {provider.home / '.env'} has no {' or '.join(unset)}."
        reason = reason or "It says that it is not available: a setting or a package is missing."
        return memhub.Problem(reason, f"Run `memhub setup {provider.name}`.")

    @memhub.hookimpl
    def memhub_check(self) -> Iterator[memhub.Problem]:
        if self._provider.is_available() and (nameless := self._schemas().count(None)):
            yield memhub.Problem(
                f"{nameless} of its tool schemas have no name, so they are not offered.",
                "Update the provider.",
                "warning",
            )
        if (kinds := self._extras.registered.unsupported) and not self._extras.is_general_plugin():
            yield memhub.Problem(
                f"What it registers as {', '.join(kinds)} is left out: it acts on every chat.",
                "To allow that, also enable it as a plugin with `hermes plugins enable`.",
                "warning",
            )

    @memhub.hookimpl
    def memhub_tools(self) -> Iterator[memhub.Tool]:
        tools: list[tuple[Mapping[str, Any], Callable[..., Any]]]
        tools = [(each, partial(self._call_tool, each["name"])) for each in self._schemas() if each]
        for schema, handler in [*tools, *self._extras.tools()]:
            yield memhub.Tool(
                schema["name"],
                str(schema.get("description") or ""),
                schema.get("parameters") or {"type": "object", "properties": {}},
                handler,
            )

    def _schemas(self) -> list[Mapping[str, Any] | None]:
        return [_unwrapped(schema) for schema in self._provider.call("get_tool_schemas") or ()]

    def _call_tool(self, name: str, arguments: dict[str, Any], session: memhub.Session) -> Any:
        if not self._provider.has("handle_tool_call"):
            raise memhub.ToolError(f"{self._provider.name} lists {name} but cannot run tools.")
        return self._provider.call("handle_tool_call", name, arguments)

    @memhub.hookimpl
    def memhub_start(self, session: memhub.Session) -> None:
        who = {key: getattr(session, key) for key in ("user_id", "chat_id", "chat_type")}
        keywords = {
            "platform": session.platform,
            "agent_workspace": "hermes",
            **{key: value for key, value in who.items() if value},
            **session.details,
            "session_id": session.id,
            "hermes_home": str(session.home),
            "agent_context": _agent_context(session),
        }
        if "agent_identity" not in keywords:
            keywords["agent_identity"] = hermes.profile_name(session.home)
        try:
            self._extras.connect(session)
            self._provider.call("initialize", **keywords)
        except BaseException:
            self._extras.session = None
            raise
        finally:
            self._extras.started.set()

    @memhub.hookimpl
    def memhub_system_prompt(self, session: memhub.Session) -> str | None:
        texts = [self._provider.text("system_prompt_block"), *self._extras.prompt_sections(session)]
        return "\n\n".join(filter(None, texts)) or None

    @memhub.hookimpl
    def memhub_prefetch(
        self,
        query: str,
        session: memhub.Session,
        explain: Callable[[str], None],
        earlier: Sequence[memhub.Turn],
    ) -> list[memhub.Item]:
        # Imported late: Hermes builds the plugin while it builds the agent.
        from memhub_mount.judging import judged

        session_id = session.id if hermes.names_session_in_prefetch() else ""
        items = split(self._provider.text("prefetch", query, session_id=session_id))
        if not items and (context := _agent_context(session)) != "primary":
            explain(f"It was started as a {context} run, in which some providers recall nothing.")
        return judged(items, query, earlier, self._host)

    @memhub.hookimpl
    def memhub_write(self, write: memhub.Write) -> None:
        metadata = {**write.metadata, **({"old_text": write.old_text} if write.old_text else {})}
        change = (write.action, write.target, write.content)
        self._provider.call("on_memory_write", *change, metadata=metadata)

    @memhub.hookimpl
    def memhub_turn(self, turn: memhub.Turn, session: memhub.Session) -> None:
        more = {"messages": _copied(turn.messages)} if turn.messages else {}
        self._provider.call("sync_turn", turn.user, turn.assistant, session_id=session.id, **more)

    @memhub.hookimpl
    def memhub_event(self, event: memhub.Event, session: memhub.Session) -> None:
        call, data = self._provider.call, dict(event.data)
        match event.kind:
            case "turn_start":
                call("on_turn_start", data.pop("number"), data.pop("message"), **data)
            case "queue_prefetch":
                call("queue_prefetch", data["query"], session_id=session.id)
            case "switch":
                self._extras.session = session
                if not data.get("rewound"):  # Hermes passes it only when it is true.
                    data.pop("rewound", None)
                call("on_session_switch", session.id, **data)
            case "delegation":
                call("on_delegation", data.pop("task"), data.pop("result"), **data)
            case "end":
                call("on_session_end", _copied(data.pop("messages")), **data)

    @memhub.hookimpl
    def memhub_compress(self, messages: Messages) -> str | None:
        return self._provider.text("on_pre_compress", _copied(messages)) or None

    @memhub.hookimpl
    def memhub_stop(self) -> None:
        self._extras.session = None
        self._provider.call("shutdown")

    @memhub.hookimpl
    def memhub_backup_paths(self) -> list[Path]:
        return [Path(path).expanduser() for path in self._provider.call("backup_paths") or ()]

    @memhub.hookimpl
    def memhub_questions(self) -> Iterable[memhub.Question]:
        return configuring.questions(self._provider, self._host)

    @memhub.hookimpl
    def memhub_setup(self, answers: Mapping[str, str | bool]) -> None:
        configuring.set_up(self._provider, self._host, answers)


def _agent_context(session: memhub.Session) -> str:
    """Return the `agent_context` to start the provider with.

    Any value other than "primary" asks the provider not to write.
    """
    if session.access == "full":
        return str(session.details.get("agent_context") or session.agent_context)
    # "subagent" is the non-writing context in which most providers still recall.
    return "subagent" if session.agent_context == "primary" else session.agent_context


def _unwrapped(schema: object) -> Mapping[str, Any] | None:
    """Return a tool's schema without OpenAI's `function` wrapper, or None if it has no name."""
    if isinstance(schema, Mapping) and isinstance(schema.get("function"), Mapping):
        schema = schema["function"]
    if isinstance(schema, Mapping) and isinstance(schema.get("name"), str) and schema["name"]:
        return schema
    return None


def _copied(messages: Messages | None) -> list[dict[str, Any]]:
    """Return a copy of the messages, since a provider may change them and others get them too."""
    return [dict(message) for message in messages or ()]
