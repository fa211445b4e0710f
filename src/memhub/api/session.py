"""Who is talking, and what the door that they came through can lend a plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from memhub.api.audience import Audience
from memhub.api.errors import MemhubError
from memhub.api.values import Message, Turn, Write
from memhub.compat import gateway

Door = Literal["hermes", "mcp", "cli", "hook"]
Access = Literal["full", "read", "tools", "off"]

AGENT_PLATFORMS = frozenset(
    {"mcp", "claude-code", "claude-desktop", "codex", "cursor", "gemini", "hermes", "vscode"}
)
LOCAL_PLATFORMS = AGENT_PLATFORMS | {"cli", "tui", "desktop", "acp"}


class Model(Protocol):
    """A language model: chat messages in, the reply's text out. Raises when the call fails."""

    def __call__(self, messages: Sequence[Message], *, timeout: float, model: str = "") -> str: ...


class Agent:
    """What is known of the agent behind a session. This base class knows nothing."""

    def model(self) -> Model | None:
        """The client that the host hands to its plugins, if it hands out one."""
        return None

    def auxiliary_model(self) -> Model | None:
        """Hermes's client for side calls, if Hermes is installed and has a model."""
        return None

    def tool_names(self) -> frozenset[str] | None:
        """The tools that the agent has, or None when that is unknown."""
        return None

    def toolsets(self) -> frozenset[str] | None:
        """The toolsets that those tools belong to, or None when that is unknown."""
        return None

    def system_prompt(self) -> str | None:
        """The system prompt that the model really has, or None when that is unknown."""
        return None

    def injected(self) -> Sequence[str]:
        """Earlier turns' blocks that the model is certain to see again, oldest first."""
        return ()

    def earlier(self) -> Sequence[Turn]:
        """The last exchanges of the stored conversation, oldest first."""
        return ()

    def loaded_skills(self) -> frozenset[str]:
        """The names of the skills that the model has loaded and still sees."""
        return frozenset()

    def objection(self, entry: str) -> str | None:
        """Why Hermes would hide this memory entry from its prompt, if it is installed and would."""
        return None

    def meets(self, key: str, values: Sequence[str]) -> bool | None:
        """Hermes's verdict on a skill's `platforms`, `environments` or `requires_apps`, if any."""
        return None

    def count_skill_use(self, name: str) -> None:
        """Record that the model was given this skill, so that Hermes does not archive it."""

    def terminal_path(self, path: Path) -> str | None:
        """Where the agent's terminal, which may be remote, finds a skill's file; else None."""
        return str(path)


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
    platform: str = "cli"
    user_id: str = ""
    aliases: Sequence[str] = ()
    """The person's other ids on this platform."""
    chat_id: str = ""
    chat_type: str = ""
    shared: bool = False
    """Other people take turns in the same conversation."""
    audience: Sequence["Session"] = ()
    """Whoever else gets the answer, such as the chats to which a scheduled job posts."""
    agent_context: str = "primary"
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
    access: Access = "full"
    """What the rules allow this plugin here. Set and enforced by the hub."""
    publish: Callable[[Sequence[Write]], None] = _refuse_to_publish
    """Journal writes for the other plugins. Needs `owner` and `full` access."""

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
