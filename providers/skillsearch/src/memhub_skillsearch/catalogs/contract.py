"""The interface of a catalog client, and helpers for reading JSON that may have any shape."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import quote

from memhub import Deadline, MemhubError
from memhub_skillsearch.catalogs.service import Service

ROWS = 8

FLAGGED = "its catalog flags it"
NO_VERDICT = "its catalog has no safety verdict on it"


class Unsafe(MemhubError):
    """A skill must not be used: it was flagged, has no verdict, or its bundle is hostile."""


@dataclass(frozen=True)
class Listing:
    """A row of search results."""

    slug: str
    name: str
    description: str
    owner: str = ""
    version: str = ""
    needs_key: bool = False

    @property
    def address(self) -> str:
        return f"{self.owner}/{self.slug}" if self.owner else self.slug


@dataclass(frozen=True)
class Release:
    """One version of a listed skill, which its catalog calls safe."""

    listing: Listing
    version: str
    text: str
    """The whole SKILL.md."""


class Catalog(ABC):
    """A client for one catalog. Its methods raise `MemhubError` if the service fails."""

    source: ClassVar[str]

    def __init__(self, service: Service) -> None:
        self.service = service

    @abstractmethod
    def search(self, words: str, deadline: Deadline) -> list[Listing]:
        """Return the listings for these words, in the catalog's own order."""

    @abstractmethod
    def inspect(self, listing: Listing, deadline: Deadline) -> Release:
        """Check the catalog's safety verdict on a listing, and return it with its text."""

    @abstractmethod
    def download(self, release: Release, deadline: Deadline) -> bytes:
        """Return the zip that holds the skill's other files."""


def dig(data: Any, *keys: str) -> Any:
    """Return a nested value, or None if the data does not have that shape."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: Any, *keys: str) -> str:
    value = dig(data, *keys)
    # JSON can spell half a surrogate pair, which nothing downstream can encode.
    return str(value).encode(errors="replace").decode() if type(value) in (str, int) else ""


def rows_at(data: Any, *keys: str) -> list[Any]:
    if not isinstance(rows := dig(data, *keys), list):
        raise MemhubError(f"the reply has no list `{'.'.join(keys)}`")
    return rows[:ROWS]


def segment(slug: str) -> str:
    """Return a skill's name, quoted as one part of a URL's path."""
    if not slug.strip(".") or len(slug) > 200:
        raise MemhubError("its name cannot be part of an address")
    return quote(slug, safe="")
