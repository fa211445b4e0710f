"""The values of `memhub_find` and `memhub_forget`."""

import re
import unicodedata
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal

from memhub.api.errors import MemhubError

ForgetAction = Literal["erase", "retract", "restore"]
State = Literal["found", "retracted", "remains", "unchecked", "erased", "failed"]

# Spaces, control characters and punctuation. Not `\W`, which takes in many scripts' vowel signs.
_SEPARATORS = re.compile(r"[\s\x00-/:-@\[-`{-\x7f¡«»¿\xad\u2000-\u206f\u3001-\u3011\ud800-\udfff]+")
_MIN_BYTES = 3
_MAX_CHARS = 10_000
_EXCERPT_CHARS = 160


@dataclass(frozen=True)
class Phrase:
    """Text to forget. It matches inside longer words too, whatever the case and punctuation."""

    text: str

    def __post_init__(self) -> None:
        if len(self.text) > _MAX_CHARS:
            raise MemhubError(f"The text is over {_MAX_CHARS:,} characters long. Give a part.")
        if len("".join(self.words).encode()) < _MIN_BYTES:
            raise MemhubError("That would match nearly everything. Give three letters or more.")

    @property
    def words(self) -> tuple[str, ...]:
        """Its words as they were typed, for narrowing a search."""
        return tuple(filter(None, _SEPARATORS.split(self.text)))

    @cached_property
    def _normalised(self) -> str:
        return normalise(self.text)

    def is_in(self, text: str) -> bool:
        return self._normalised in normalise(text)

    def excerpt(self, text: str) -> str:
        """One short line of `text`, around the phrase."""
        line = " ".join(text.split())
        start = 0
        # Cut at spaces where there are any: half of a key would not be masked.
        if len(line) > _EXCERPT_CHARS:
            near = max(0, normalise(line).find(self._normalised) - _EXCERPT_CHARS // 4)
            start = line.rfind(" ", 0, near) + 1
            start = start if near - start < _EXCERPT_CHARS else near
        end = f"{line} ".find(" ", min(len(line), start + _EXCERPT_CHARS))
        end = min(end, start + 3 * _EXCERPT_CHARS)
        return "…" * bool(start) + line[start:end] + "…" * (end < len(line))


@dataclass(frozen=True)
class Trace:
    """A place that holds a phrase.

    | `state` | Means |
    |---|---|
    | `found` | It is the plugin's to erase |
    | `retracted` | The same, but it is no longer recalled |
    | `remains` | It is not the plugin's to erase |
    | `unchecked` | It may be there, and the plugin cannot tell |
    | `erased`, `failed` | Set by the hub, which looks again after erasing |
    """

    place: str
    """A file's absolute path, or else the name of a store."""
    excerpt: str = ""
    _: KW_ONLY
    state: State = "found"
    advice: str = ""
    """Why it stays, and what the person can do."""
    source: str = ""
    """The `Item.source` to mute, if it remains and may still be recalled."""
    plugin: str = ""
    """Set by the hub."""


def normalise(text: str) -> str:
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()
