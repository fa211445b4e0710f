"""What `memhub_find` returns and `memhub_forget` is given."""

import hashlib
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from memhub.api.audience import Audience

ForgetAction = Literal["erase", "retract", "restore"]
State = Literal["found", "retracted", "remains", "unchecked", "erased", "waiting", "failed"]


@dataclass(frozen=True)
class Trace:
    """One thing that holds a phrase, such as a file, an entry or a message.

    | `state` | Meaning |
    |---|---|
    | `found` | The plugin can erase it |
    | `retracted` | The plugin can erase it, and already keeps it out of recall |
    | `remains` | The plugin cannot erase it |
    | `unchecked` | The plugin cannot tell whether the phrase is there |
    | `erased`, `waiting`, `failed` | Set by the hub, which looks again after erasing |
    """

    place: str
    """A file's absolute path, or else the name of a store."""
    excerpt: str = ""
    """The sentences that hold the phrase. `Phrase.excerpt` finds them."""
    _: KW_ONLY
    state: State = "found"
    advice: str = ""
    """Why it stays, and what the person can do."""
    source: str = ""
    """Its `Item.source`, if it may be recalled."""
    digest: str = ""
    """`Trace.digest_of` its whole text, or by default of the excerpt. If this changes between the
    plan and the erasing, the thing is skipped."""
    audience: Audience | None = None
    """Who may see it. Only the terminal lists what the person asking may not see."""
    selectable: bool = False
    """If True, `memhub_forget` cannot erase it but can still act on it, such as by hiding it."""
    is_copy: bool = False
    """True if it only repeats text that is stored elsewhere, as an index does.

    The person is not asked whether to erase it.
    """
    plugin: str = ""
    """Set by the hub."""

    def __post_init__(self) -> None:
        if not self.digest:
            object.__setattr__(self, "digest", self.digest_of(self.excerpt))

    @staticmethod
    def digest_of(*texts: str) -> str:
        """Return a short hash of the texts."""
        return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]

    @property
    def id(self) -> str:
        """A name that stays the same from one listing to the next, until the thing changes."""
        return f"{self.plugin}:{self.digest_of(self.place, '' if self.is_copy else self.digest)}"

    @property
    def can_be_chosen(self) -> bool:
        """True if the person decides whether it is forgotten."""
        return not self.is_copy and (self.selectable or self.state in ("found", "retracted"))
