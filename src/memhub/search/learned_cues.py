"""Storing the cues that a model wrote.

They cost money to write again, so they are kept outside the index, which may be rebuilt.
"""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from memhub.api.files import write_text
from memhub.api.host import Host

_FORMAT = 1

logger = logging.getLogger(__name__)


class LearnedCues:
    """A plugin's learned cues, in one file for each document. Pass it to `Collection` as `cues`."""

    def __init__(self, host: Host) -> None:
        self.folder = host.state_dir / "cues"

    def __call__(self, digest: str) -> list[str]:
        """Return the cues of the document with this digest."""
        try:
            stored = json.loads(self._file(digest).read_bytes())
            return list(map(str, stored["cues"])) if stored["version"] == _FORMAT else []
        except FileNotFoundError:
            return []
        except (OSError, ValueError, LookupError, TypeError):
            logger.warning("%s cannot be read. Delete it to relearn it.", self._file(digest))
            return []

    def digests(self) -> set[str]:
        """Return the digests of the documents that have cues."""
        return {file.stem for file in self.folder.glob("*.json")}

    def save(self, digest: str, cues: Sequence[str]) -> None:
        """Store a document's cues, in place of any that it had."""
        write_text(self._file(digest), json.dumps({"version": _FORMAT, "cues": list(cues)}) + "\n")

    def remove(self, digests: Iterable[str]) -> None:
        """Delete these documents' cues. On a read-only disk they stay until a later call."""
        for digest in digests:
            with suppress(OSError):
                self._file(digest).unlink()

    def _file(self, digest: str) -> Path:
        return self.folder / f"{digest}.json"
