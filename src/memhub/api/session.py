"""The session that a plugin is given: who is talking, and what their agent can offer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from memhub.api.audience import Audience
from memhub.api.errors import MemhubError
from memhub.api.given import Given
from memhub.api.skills import SkillSupport
from memhub.api.values import Message, Turn, Write
from memhub.compat import gateway

Door = Literal["hermes", "mcp", "cli", "hook"]
Access = Literal["full", "read", "tools", "off"]

AGENT_PLATFORMS = frozenset(
    {"mcp", "claude-code", "claude-desktop", "codex", "cursor", "gemini", "hermes", "vscode"}
)
LOCAL_PLATFORMS = AGENT_PLATFORMS | {"cli", "tui", "desktop", "acp"}


class Model(Protocol):
    """A language model client. It takes chat messages and returns the reply, or raises."""

    def __call__(self, messages: Sequence[Message], *, timeout: float, model: str = "") -> str: ...


class Agent(SkillSupport):
    """What memhub knows about the agent behind a session. By default, every answer is empty."""

    def model(self) -> Model | None:
        """Return the model client that Hermes gives to its plugins, if it gives one."""
        return None

    def auxiliary_model(self) -> Model | None:
        """Return a client for the model in Hermes's `auxiliary.memhub`, or else its main model.

        Returns None if Hermes is not installed or has no model.
        """
        return None

    def tool_names(self) -> frozenset[str] | None:
        """Return the names of the agent's tools, or None if they are unknown."""
        return None

    def toolsets(self) -> frozenset[str] | None:
        """Return the toolsets that those tools belong to, or None if they are unknown."""
        return None

    def system_prompt(self) -> str | None:
        """Return the system prompt that the model has, or None if it is unknown."""
        return None

    def injected(self) -> Sequence[str]:
        """Return the blocks of earlier turns that the model will see again, oldest first."""
        return ()

    def earlier(self) -> Sequence[Turn]:
        """Return the last exchanges of the stored conversation, oldest first."""
        return ()

    def is_off_record(self) -> bool:
        """Return True while `/memhub off` holds. The hub then calls no hook with what is said."""
        return False

    def objection(self, entry: str) -> str | None:
        """Return why Hermes would keep this memory entry out of its prompt, or else None."""
        return None


def _refuse_to_publish(writes: Sequence[Write]) -> None:
    raise MemhubError("Only an owner's session with full access can publish writes.")


class _MaySee(Protocol):
    def __call__(self, audience: Audience | None, *, on_request: bool = False) -> bool: ...


def _has_no_audience(audience: Audience | None, *, on_request: bool = False) -> bool:
    return audience is None


@dataclass(frozen=True)
class Session:
    """One conversation, as one plugin sees it."""

    home: Path
    id: str = ""
    _: KW_ONLY
    door: Door = "hermes"
    """The front end in use: Hermes, the MCP server, the command line or a prompt hook."""
    platform: str = "cli"
    user_id: str = ""
    aliases: Sequence[str] = ()
    """The person's other ids on this platform."""
    chat_id: str = ""
    chat_type: str = ""
    shared: bool = False
    """True if other people take turns in the same conversation."""
    audience: Sequence["Session"] = ()
    """Whoever else gets the answer, such as the chats to which a scheduled job posts."""
    agent_context: str = "primary"
    """`primary`, or else `cron`, `subagent` or `flush` for a run with no person."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Every keyword that Hermes passed to `initialize`."""
    agent: Agent = field(default_factory=Agent)
    owner: bool = False
    """Only owners get the answer. Set by the hub."""
    person: str = ""
    """The name of the owner who gets the answer, if that is one person. Set by the hub."""
    may_see: _MaySee = field(default=_has_no_audience, compare=False, repr=False)
    """Return True if this session may be shown data with the given audience. Set by the hub.

    Pass `on_request=True` in a tool that looks up past chats, since that may show a group's too.
    """
    hidden: Callable[[Collection[Given]], set[Given]] = field(
        default=lambda given: set(), compare=False, repr=False
    )
    """Take the sources that earlier replies used, and return those now hidden from this session.

    The hub sets it, and `history.hidden_replies` uses it.
    """
    access: Access = "full"
    """What the rules allow this plugin here. Set and enforced by the hub."""
    publish: Callable[[Sequence[Write]], None] = _refuse_to_publish
    """Sends writes to the other plugins. It needs `owner` and `full` access."""

    @property
    def ids(self) -> tuple[str, ...]:
        """The person's id and aliases, each as "platform:user_id"."""
        return tuple(f"{self.platform}:{id_}" for id_ in (self.user_id, *self.aliases) if id_)

    @property
    def is_connected_agent(self) -> bool:
        """True for another program's prompt hook or MCP client."""
        return self.door in ("mcp", "hook") or self.platform in AGENT_PLATFORMS

    @property
    def chat_audience(self) -> Audience:
        """The audience of what is said in this conversation. Store it with anything derived."""
        if self.platform in LOCAL_PLATFORMS:
            # A local chat is shared when a bot writes into it.
            return Audience("direct", self.ids) if self.shared else Audience("local")
        if self.chat_type == "dm":
            return Audience("direct", self.ids)
        if self.chat_type or self.platform == "cron":
            return Audience("group")
        # It may be a direct chat or a group, so it gets the limits of both.
        return Audience("group", self.ids) if self.ids else Audience("direct")


def session_from_details(home: Path, session_id: str, details: Mapping[str, Any]) -> Session:
    """Return the session that the keywords of a provider's `initialize` describe."""

    def field(name: str) -> str:
        return str(details.get(name) or "")

    platform, chat_type = field("platform").lower() or "cli", field("chat_type").lower()
    # Slack reports a group DM as a DM, but only a real one has an id that starts with D.
    if platform == "slack" and chat_type == "dm" and field("chat_id").startswith(("C", "G")):
        chat_type = "group"
    # Where each member of a group has a session of their own, its key ends with their id.
    member = field("user_id_alt") or field("user_id")
    is_personal = bool(member) and field("gateway_session_key").endswith(f":{member}")
    return Session(
        home,
        session_id,
        platform=platform,
        user_id=field("user_id"),
        aliases=tuple(gateway.aliases(platform, details)),
        chat_id=field("chat_id"),
        chat_type=chat_type,
        shared=chat_type not in ("", "dm") and not is_personal,
        agent_context=field("agent_context") or "primary",
        details=details,
    )
