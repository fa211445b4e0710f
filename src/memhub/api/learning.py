"""The values of the `memhub_learn` hook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Protocol

from memhub.api.audience import Audience


@dataclass(frozen=True)
class TypedChat:
    """What an owner typed in one chat on one day, without pasted text and with keys masked."""

    id: str
    platform: str
    audience: Audience
    """Store it with whatever is learned from the chat."""
    messages: Sequence[str]
    times: Sequence[datetime]
    """When each message was sent, in Hermes's time zone."""
    earlier: Sequence[str] = ()
    """The openings of a few messages that came before these, as context."""


@dataclass(frozen=True)
class LearningTask:
    """One request to the model, whose answer must be `{kind: [entry, ...]}`."""

    kind: str
    """A plural noun for what is learned, such as "facts"."""
    instructions: str
    data: Mapping[str, Any]
    """What the model is to read. It is sent as JSON, apart from the instructions."""
    _: KW_ONLY
    check: Callable[[Any], Any]
    """Return what to save for one entry of the answer, or None to drop the entry."""
    save: Callable[[list[Any]], object]
    """Store the checked entries, which may be none. After a crash it may be called again."""
    count: int = 1
    """How many documents or messages `data` holds."""
    chat: TypedChat | None = None
    """The chat that counts as read once `save` has returned."""


@dataclass(frozen=True)
class CueSource:
    """A document for which the model may write cues."""

    name: str
    """As in `Item.source`."""
    digest: str
    """As in `search.Document.digest`."""
    modified: float
    read: Callable[[], str]
    """Return the text to send, or "" if the document has changed or is hidden by now."""


class Learning(Protocol):
    """One plugin's view of a run of the learning job."""

    @property
    def background(self) -> bool:
        """False when the person ran `memhub learn`."""

    @property
    def may_read_chats(self) -> bool:
        """True if the person has agreed that this plugin learns from chats in this run."""

    def chats(self) -> Iterable[TypedChat]:
        """Return the chats that the plugin may read and has not yet read, oldest first."""

    def cue_tasks(
        self, sources: Iterable[CueSource], reload: Callable[[list[str]], object]
    ) -> Iterable[LearningTask]:
        """Return the tasks that write the missing cues. `reload` gets the digests that got some."""

    def save_cues(self, digest: str, cues: Iterable[object]) -> None:
        """Check and store cues that the model wrote as part of another task."""

    def may_send(self, source: str, text: str) -> bool:
        """Return False if the source is muted, or the text holds something that was forgotten."""

    def owner_of(self, audience: Audience | None) -> str:
        """Return the owner whose data has this audience. None stands for the first owner."""
