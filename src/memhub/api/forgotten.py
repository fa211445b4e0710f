"""The record of what was forgotten or said off the record, in `memhub/forgotten.json`.

It holds salted digests and never the words.
"""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from memhub.api.errors import MemhubError
from memhub.api.files import write_text
from memhub.api.jsonfile import edit_lock
from memhub.api.phrases import Pattern, Phrase, sentence_around
from memhub.api.stores import digest

FORMAT = 1
PLACEHOLDER = "[forgotten]"


@dataclass
class ForgottenPhrase:
    """A phrase that was hidden, erased, or both."""

    words: list[str]
    """The digest of each word."""
    gaps: list[bool]
    erased: float = 0.0
    """When it was last erased, or 0 if it never was."""
    hidden: bool = False
    """True if the phrase is filtered from every plugin's output, until that is undone."""
    plugins: list[str] = field(default_factory=list)
    """The plugins that could not confirm its erasure. It is kept out of what they return."""
    sources: list[str] = field(default_factory=list)
    """The digests of the documents that are hidden whole with it."""
    hidden_in: list[dict[str, Any]] = field(default_factory=list)
    """Who asked to hide it, as the stored `Audience` of each chat in which they asked."""


@dataclass
class OffRecord:
    """A time during which a chat was off the record."""

    chat: str
    """The name that `/memhub off` and the conversation both know the chat by."""
    start: float
    end: float | None = None
    sessions: list[str] = field(default_factory=list)
    """The chat's sessions. Empty until its next message, since a command is told no session."""


@dataclass
class Forgotten:
    """What a home's owners have forgotten. Get it from `Host.forgotten`, and do not change it."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    phrases: dict[str, ForgottenPhrase] = field(default_factory=dict)
    messages: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """The digests of forgotten messages and sentences, by session and then by their cause.

    The cause is the digest of the text that can be restored, or "" if there is no undoing it.
    """
    off_record: list[OffRecord] = field(default_factory=list)

    @staticmethod
    def read(home: Path) -> "Forgotten":
        """Return the record as it is now. It is parsed again only when the file has changed."""
        try:
            stat = _file(home).stat()
        except (FileNotFoundError, NotADirectoryError):
            return _NOTHING
        return _cached(_file(home), stat.st_ino, stat.st_mtime_ns, stat.st_size)

    @classmethod
    @contextmanager
    def editing(cls, home: Path) -> Iterator[Self]:
        """Yield the record under a lock, and save it if the block changes it."""
        _file(home).parent.mkdir(mode=0o700, exist_ok=True)
        with edit_lock(_file(home)):
            record = cls._load(_file(home))
            before = asdict(record)
            yield record
            if (after := asdict(record)) != before:
                write_text(_file(home), json.dumps({"version": FORMAT, **after}) + "\n")

    @classmethod
    def _load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > FORMAT:
                raise MemhubError(f"{path} was written by a newer memhub. Upgrade memhub.")
            return cls(
                str(stored["salt"]),
                {key: ForgottenPhrase(**each) for key, each in stored["phrases"].items()},
                {session: dict(each) for session, each in stored["messages"].items()},
                [OffRecord(**each) for each in stored["off_record"]],
            )
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise MemhubError(
                f"{path} cannot be read ({type(error).__name__}), so nothing is recalled. Restore "
                "it from a backup, or delete it and forget again what you had forgotten."
            ) from error

    def digest(self, text: str) -> str:
        """Return the salted digest of a text, whatever its spacing."""
        return digest(self.salt + " ".join(text.split()))

    def key_of(self, phrase: Phrase) -> str:
        """Return the phrase's key in `phrases`, which is the same for every way to type it."""
        return self.digest(" ".join(Pattern.of(phrase.text).words))

    def add(self, phrase: Phrase) -> ForgottenPhrase:
        """Return the phrase's entry, which is made if there is none."""
        pattern = Pattern.of(phrase.text)
        new = ForgottenPhrase(list(map(self.digest, pattern.words)), list(pattern.gaps))
        return self.phrases.setdefault(self.key_of(phrase), new)

    def mark(self, session_id: str, texts: Iterable[str], cause: str = "") -> None:
        """Record that these messages or sentences of a session are forgotten."""
        causes = self.messages.setdefault(session_id, {})
        causes[cause] = sorted({*causes.get(cause, ()), *map(self.digest, filter(None, texts))})

    def unmark(self, cause: str) -> None:
        """Restore the messages that were marked for this cause alone."""
        for causes in self.messages.values():
            causes.pop(cause, None)

    def holds(self, text: str) -> bool:
        """Return True if the text holds a phrase that is hidden or was erased."""
        entries = (each for each in self.phrases.values() if each.hidden or each.erased)
        return any(any(self._spans(each, text)) for each in entries)

    def redact(self, text: str, plugin: str = "") -> str:
        """Replace each sentence that holds a phrase that is kept out of this plugin's answers."""
        for entry in self.phrases.values():
            if entry.hidden or plugin in entry.plugins:
                for start, end in reversed(self._sentences(entry, text)):
                    text = text[:start] + PLACEHOLDER + text[end:]
        return text

    def hides(self, plugin: str, source: str) -> bool:
        """Return True if this document of the plugin's is hidden whole."""
        return any(
            self.digest(f"{plugin}/{source}") in entry.sources
            for entry in self.phrases.values()
            if entry.sources
        )

    def _spans(self, entry: ForgottenPhrase, text: str) -> Iterator[tuple[int, int]]:
        return Pattern(entry.words, entry.gaps).spans(text, lambda w: _word_digest(self.salt + w))

    def _sentences(self, entry: ForgottenPhrase, text: str) -> list[tuple[int, int]]:
        found: list[tuple[int, int]] = []
        for span in self._spans(entry, text):
            if found and span[1] <= found[-1][1]:
                continue
            start, end = sentence_around(text, *span)
            found.append((found.pop()[0] if found and start < found[-1][1] else start, end))
        return found


@lru_cache(maxsize=32)  # Building a path takes longer than the `stat` that each turn makes.
def _file(home: Path) -> Path:
    return home / "memhub" / "forgotten.json"


_word_digest = lru_cache(maxsize=20_000)(digest)
_NOTHING = Forgotten("")


@lru_cache(maxsize=8)
def _cached(path: Path, *version: int) -> Forgotten:
    return Forgotten._load(path)
