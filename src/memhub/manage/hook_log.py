"""The prompt hook's log of a conversation, for when the agent's own transcript is unreadable."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memhub.api.files import write_text
from memhub.api.hub_settings import state_dir
from memhub.api.masking import mask_secrets

MAX_AGE_S = 24 * 3600
MAX_CONVERSATIONS = 50
MAX_ENTRIES = 30
MAX_PROMPT_CHARS = 500


class Entry(NamedTuple):
    """One prompt, and the block that was injected for it."""

    prompt: str
    block: str
    compaction: str
    """An id of the latest compaction. Once there is a newer one, the model has lost the block."""


class HookLog:
    """The latest prompts and blocks of one conversation."""

    def __init__(self, home: Path, conversation: str) -> None:
        self._home = home
        name = hashlib.sha256(conversation.encode()).hexdigest()[:24]
        self._path = _folder(home) / f"{name}.json"

    def read(self) -> list[Entry]:
        expire(self._home)
        return _read(self._path)

    def append(self, entry: Entry) -> None:
        prompt = mask_secrets(entry.prompt)[:MAX_PROMPT_CHARS]
        entries = [*_read(self._path), entry._replace(prompt=prompt)]
        for folder in (state_dir(self._home), _folder(self._home)):
            folder.mkdir(mode=0o700, exist_ok=True)
        write_text(self._path, json.dumps(entries[-MAX_ENTRIES:]))

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)


def expire(home: Path, max_age_s: float = MAX_AGE_S) -> None:
    """Delete the logs that are too old or too many."""
    with suppress(OSError):  # Another process is doing the same.
        ages = sorted((time.time() - path.stat().st_mtime, path) for path in _files(home))
        for place, (age, path) in enumerate(ages):
            if age >= max_age_s or place >= MAX_CONVERSATIONS:
                path.unlink()


def texts(home: Path) -> dict[Path, str]:
    """Return all the text in each log. A log may be deleted at any time."""
    return {
        path: "\n".join(f"{entry.prompt}\n{entry.block}" for entry in _read(path))
        for path in _files(home)
    }


def _read(path: Path) -> list[Entry]:
    try:
        return [Entry(*map(str, fields)) for fields in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _files(home: Path) -> list[Path]:
    return sorted(_folder(home).glob("*.json"))


def _folder(home: Path) -> Path:
    return state_dir(home) / "hook-log"
