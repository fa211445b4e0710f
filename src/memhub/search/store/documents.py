"""What goes into an index."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    """One thing that a search can find."""

    fields: Mapping[str, str]
    """The text to search, by the name of the field."""
    text: str = ""
    """Stored, and given back in the `Row`."""
    meaning: str = ""
    """What to embed, if that is not `text`."""
    date: str = ""
    """The day that it is about, as YYYY-MM-DD."""
    lines: Mapping[str, str] = field(default_factory=dict)
    """The lines of `text` that can be matched and quoted alone, each with the text to embed."""


@dataclass(frozen=True)
class Document:
    """What one file puts into the index."""

    entries: Sequence[Entry] = ()
    _: KW_ONLY
    data: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold, for `Reader.data`."""
    keys: Collection[str] = ()
    """Exact strings, for `Reader.find`."""
    problem: str = ""
    """What is wrong with the file, for `Reader.problems`."""
    names: Sequence[str] = ()
    """Its title, then what else its subject is called. A message that uses one is about it."""
    cues: Sequence[str] = ()
    """Messages at which it matters. Each is matched against the message, and never quoted."""
    digest: str = ""
    """The `text_digest` under which a collection looks up further cues for it."""


def text_digest(text: str) -> str:
    """Return a digest of a text that does not depend on line endings, spacing or a BOM."""
    words = text.removeprefix("\ufeff").split()
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=12).hexdigest()
