"""What goes into an index."""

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
