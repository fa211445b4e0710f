"""The values that the hub and its plugins pass to each other."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from memhub.api.audience import Audience

Message = Mapping[str, Any]
"""One chat message in the OpenAI format."""

NAME_THRESHOLD = 0.4
QUOTE_THRESHOLD = 0.5
# Hermes sends a block again on every later turn, so a long text needs a higher score.
LONG_QUOTE_THRESHOLD = 0.9
LONG_CHARS = 2000


@dataclass(frozen=True)
class Item:
    """A passage that a plugin offers for a turn. It is injected whole, in short, or not at all.

    Most plugins need only `text`, `label` and `score`.
    """

    text: str
    label: str = ""
    """One line that says where the text is from. Items that share one are printed under it."""
    _: KW_ONLY
    section: str = ""
    """A heading above the labels."""
    short: str = ""
    """A shorter text to inject when `text` does not fit in the budget."""
    key: str = ""
    """An id for the fact. Items with the same key and standing are duplicates, whatever they say.
    """
    standing: str = ""
    """A status such as "false" or "removed", shown in the heading of text that is not true."""
    position: int = 0
    """Where to print the item among those under its label. It does not affect what is chosen."""
    aside: bool = False
    """True for background, which is injected only along with another of the plugin's items."""
    plain: bool = False
    """True if the text may be cut at a line end to fit. A bare string becomes such an item."""
    score: float | None = None
    """The probability that it helps, from 0 to 1. An item without a score is always quoted."""
    basis: str = ""
    """What the score came from, for `memhub why`."""
    source: str = ""
    """The name of its document. The same text from two documents counts as two facts."""
    hint: str = ""
    """How to open the source. With a hint and a label, a weak item is named instead of dropped."""
    precedence: int = 0
    """Among quoted items, a higher one is printed first. Copy it from a `search.Match`."""
    audience: Audience | None = None
    """Who may see it. Without one, it reaches whoever may read its plugin."""

    @property
    def decision(self) -> Literal["quote", "name", "drop"]:
        """Whether the hub quotes this item, names it by its label alone, or drops it."""
        if self.score is None:
            return "quote"
        can_be_named = self.label and self.hint
        is_long = can_be_named and len(self.text) > LONG_CHARS
        if self.score >= (LONG_QUOTE_THRESHOLD if is_long else QUOTE_THRESHOLD):
            return "quote"
        if not (can_be_named and self.score >= NAME_THRESHOLD):
            return "drop"
        # Naming a text that is shorter than the words on how to open it would save nothing.
        return "name" if len(self.text) > len(self.hint) else "quote"


class Explain(Protocol):
    """Records a line for `memhub why`. The model never sees it.

    Pass `source`, as in `Item.source`, when the line says why that source was left out.
    """

    def __call__(self, text: str, /, source: str = "") -> None: ...


@dataclass(frozen=True)
class Source:
    """A document that a person may ask about or mute."""

    name: str
    """As in `Item.source`. A slash in it marks a folder."""
    _: KW_ONLY
    title: str = ""
    aliases: Sequence[str] = ()
    """Other names by which a person may ask about it."""
    path: Path | None = None
    state: Literal["indexed", "hidden", "not indexed"] = "indexed"
    detail: str = ""
    """Why it is hidden or not indexed, and how to change that."""
    audience: Audience | None = None
    """Who may know of it, as in `Item.audience`."""


@dataclass(frozen=True)
class Deadline:
    """The time, on `time.monotonic`'s clock, after which an answer is thrown away."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        """The seconds that are left, or 0 once the deadline has passed."""
        return max(0.0, self.at - time.monotonic())


@dataclass(frozen=True)
class Write:
    """One change to MEMORY.md (target "memory") or USER.md (target "user")."""

    action: Literal["add", "replace", "remove"]
    target: str
    content: str = ""
    """The new entry. Empty for a removal."""
    old_text: str = ""
    """The entry that was replaced or removed. Hermes may give only a part of it."""
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Turn:
    """A completed exchange, without anything that memhub injected into it."""

    user: str
    assistant: str
    messages: Sequence[Message] = ()
    """The conversation so far. It is not journalled, so it is empty in a late delivery."""


@dataclass(frozen=True)
class Event:
    """Something happened to the conversation.

    | `kind` | `data` |
    |---|---|
    | `start` | nothing; a place for slow work that no turn should wait for |
    | `turn_start` | `number`, `message` |
    | `quoted` | `sources`: of this plugin's items that have just gone to Hermes whole |
    | `queue_prefetch` | `query`: the message that was just answered |
    | `switch` | `parent_session_id`, `reset`, `rewound`; the session carries the new id |
    | `delegation` | `task`, `result`, `child_session_id` |
    | `end` | `messages`; may come more than once in a session |
    | `stop` | nothing; the last moment at which a published write is still delivered at once |

    Later releases may add kinds and keys.
    """

    kind: str
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    """A line for `memhub status`. `message` says what is wrong, and `cure` says how to fix it."""

    message: str
    cure: str = ""
    level: Literal["error", "warning", "note"] = "error"

    def __str__(self) -> str:
        return f"{self.message} {self.cure}".strip()


@dataclass(frozen=True)
class Question:
    """A question that a plugin asks at set-up."""

    key: str
    prompt: str
    default: str | bool = ""
    """The current answer, or else the cautious one. A bool makes it a yes-or-no question."""
    _: KW_ONLY
    answered: bool = False
    """True if the settings already hold an answer, so `memhub install` does not ask."""
    secret: bool = False


@dataclass(frozen=True)
class FollowUp:
    """A call of any plugin's tool, which the owner is offered after deciding on a `Review`."""

    question: str
    """What to ask, such as "Remove this entry from USER.md too?"."""
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Review:
    """Something for the owner to decide on, such as a captured note.

    memhub refuses a decision if the title, text or quotation has changed since it was shown.
    """

    id: str
    """A name that is the same each time that the entry is listed."""
    kind: str
    """A word such as "note" or "question"."""
    title: str
    text: str = ""
    """Everything that the owner would approve."""
    _: KW_ONLY
    choices: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """A word for each thing that the owner can do, and the function that does it."""
    answer: Callable[[str], object] | None = None
    """A function that takes a typed answer, if the entry is a question."""
    edit: Callable[[str], object] | None = None
    """A function that takes the owner's new version of `text`, if it can be edited."""
    quotation: str = ""
    """The person's own words that the entry was learned from."""
    day: str = ""
    """The day on which it was said or captured, as YYYY-MM-DD."""
    chat: str = ""
    """The chat in which it was said."""
    decision: str = ""
    """What the owner decided, such as "kept". List a decided entry to offer the choice "undo"."""
    follow_up: FollowUp | None = None
    """What else the owner may want done, now that the entry is decided."""
    audience: Audience | None = None
    """Who may be shown it, as in `Item.audience`."""


@dataclass(frozen=True)
class Prompt:
    """A ready-made request that MCP clients offer to their users."""

    name: str
    description: str
    text: str
