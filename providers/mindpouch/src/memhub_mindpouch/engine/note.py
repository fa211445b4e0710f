"""What the index keeps about a file, and the format of the files that Mindpouch writes."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from memhub.search import (
    Page,
    fold,
)

FORMAT = 1
"""The `version` of the files that Mindpouch writes."""
LARGEST_NOTE = 10_000_000
FOLDERS = {
    "note": "Notes",
    "memory": "Memory",
    "relationship": "Relationships",
    "proposal": "Proposals",
    "question": "Questions",
}
"""The folder under `capture_dir` for each kind of file."""
RETIRED = ("removed", "replaced", "discarded")
"""The statuses of a captured note that is no longer recalled."""

_OUR_BOOKKEEPING = (
    "mindpouch",
    "home",
    "retracted_from",
    "version",
    "id",
    "status",
    "store",
    "entry",
    "changed",
    "answers",
    "decided",
    "result",
    "audience",
    "comments",
    "quote",
    "chat",
    "said",
    "compared",
    "replaces",
    "contradicts",
    "contradicted_digests",
)
NEVER_SHOWN = (*_OUR_BOOKKEEPING, "supersedes", "superseded_digests")
"""Mindpouch's own properties, which are not searched or quoted."""


@dataclass(frozen=True)
class Note:
    """What the index keeps about a file."""

    path: str
    """Its path inside its vault, after the vault's label if it is a further one."""
    kind: str = ""
    """A key of `FOLDERS`, or "" for a file that is hidden or unreadable."""
    title: str = ""
    date: str = ""
    updated: str = ""
    """The day in its `updated` or `modified` property."""
    status: str = ""
    """For a note: yours, captured, false or one of `RETIRED`. For other kinds: such as open."""
    names: Sequence[str] = ()
    links: Sequence[str] = ()
    headings: dict[str, str] = field(default_factory=dict)
    """The heading of the passages from each position on."""
    record: dict[str, Any] = field(default_factory=dict)
    """The properties that Mindpouch itself wrote."""
    properties: dict[str, list[str]] = field(default_factory=dict)
    tasks: Sequence[Sequence[Any]] = ()
    """Its open tasks, each as the fields of a `checkboxes.Task`."""
    day: str = ""
    """The day in its file's name, or the first day of the week or month in it."""
    series: str = ""
    """The rest of such a name, such as "standup". Tasks are carried over within a series."""
    closed_tasks: dict[str, str] = field(default_factory=dict)
    """If it has a `day`, the due day of each of its finished tasks, by `Task.identity`."""
    audience: dict[str, Any] | None = None
    """The JSON of its `memhub.Audience`, if it may reach fewer people than the vault does."""
    digest: str = ""
    cue_digest: str = ""
    """The digest under which its learned cues are kept. Empty if it can have none."""
    recently_changed: bool = False
    """True if it was read so soon after a change that a second one may have the same stamp."""

    @property
    def is_note(self) -> bool:
        return self.kind in ("note", "memory")


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def wording_key(text: str) -> str:
    """Return an index key that texts share if they differ only in case and punctuation."""
    # Punctuation inside a number counts: 1.5 is not 15, and -5 is not 5.
    return "wording:" + digest(" ".join(re.findall(r"-?\d+(?:\S\d+)*|\w+", fold(text))) or text)


def shows_comments(page: Page, kind: str) -> bool:
    """Return True if `%%` and `<!--` are plain text here, as in what an agent wrote."""
    return bool(kind) and page.text("comments") != "hidden"


def kind_of(page: Page, path: str, capture_dir: str) -> str:
    """Return the kind of a captured file, by its property or else its folder, or "" for others."""
    if (kind := page.text("mindpouch").lower()) in FOLDERS:
        return kind
    folder = posixpath.dirname(path)
    return next((kind for kind in FOLDERS if folder == f"{capture_dir}/{FOLDERS[kind]}"), "")
