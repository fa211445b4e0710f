"""Who is talking, and what the door that they came through can lend a plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from memhub.api.errors import MemhubError
from memhub.api.values import Message, Turn, Write

Door = Literal["hermes", "mcp", "cli", "hook"]
Access = Literal["full", "read", "tools", "off"]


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
    """The person is the home's owner. Set by the hub."""
    access: Access = "full"
    """What the rules allow this plugin here. Set and enforced by the hub."""
    publish: Callable[[Sequence[Write]], None] = _refuse_to_publish
    """Journal writes for the other plugins. Needs `owner` and `full` access."""
