"""The vault that Mindpouch keeps under the home until the person names one of theirs."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import memhub
from memhub_mindpouch.settings import NAME, MindpouchSettings

OWN_VAULT = f"{NAME}/vault"
"""Its path from the home. It is stored so, which keeps it right in a copied or restored home."""

logger = logging.getLogger(__name__)


def files_left(settings: MindpouchSettings, host: memhub.Host) -> list[Path]:
    """Return the notes that are still in the own vault, although it is no longer read."""
    own = host.path(OWN_VAULT)
    if not own.is_dir():
        return []
    roots = (host.path(each).resolve() for each in (settings.vault, *settings.vaults.values()))
    return [] if own.resolve() in roots else sorted(own.rglob("*.md"))


def move_captured(settings: MindpouchSettings, host: memhub.Host) -> None:
    """Move what was captured in the own vault to the vault that the settings name.

    Each file is written before its original is deleted, so an interrupted move loses nothing, and
    the next call finishes it.
    """
    if not (settings.vault and (vault := host.path(settings.vault)).is_dir()):
        return
    own = host.path(OWN_VAULT)
    # The person may have changed `capture_dir` together with `vault`.
    folders = [own / settings.capture_dir, own / MindpouchSettings().capture_dir]
    for file in files_left(settings, host):
        if folder := next(filter(file.is_relative_to, folders), None):
            try:
                with suppress(FileNotFoundError):  # Another process has just moved it.
                    _move(file, vault / settings.capture_dir / file.relative_to(folder))
            except OSError as error:
                logger.warning("mindpouch: %s was not moved: %s", file, error)
                return


def _move(source: Path, target: Path) -> None:
    text = memhub.read_text(source)
    while os.path.lexists(target) and memhub.read_text(target) != text:
        target = target.with_stem(f"{target.stem} again")
    memhub.write_text(target, text)
    source.unlink()
