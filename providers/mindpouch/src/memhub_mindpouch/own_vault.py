"""The vault that Mindpouch keeps under the home until the person names one of theirs."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import memhub
from memhub_mindpouch.settings import NAME, MindpouchSettings, config_file

OWN_VAULT = f"{NAME}/vault"
"""The vault's path. It is relative to the home, so it stays right in a copied or restored home."""

# The one note that a new vault starts with, so that there is something to recall.
_FIRST_NOTE = "Mindpouch.md"
_FIRST_TEXT = """\
Mindpouch keeps what Hermes remembers as Markdown files in this folder.
Notes that you put here are recalled too.
To use another folder, such as an Obsidian vault, run memhub's `setup` command.
"""

logger = logging.getLogger(__name__)


def start_own_vault(host: memhub.Host) -> None:
    """Start using the vault under the home. If it is new, put a first note in it."""
    if not (own := host.path(OWN_VAULT)).exists():
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        memhub.write_text(own / _FIRST_NOTE, _FIRST_TEXT)
    memhub.update_json(config_file(host.home), {"version": 1, "vault": OWN_VAULT})


def files_left(settings: MindpouchSettings, host: memhub.Host) -> list[Path]:
    """Return the notes that remain in the vault under the home, which is no longer read."""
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
    folders = [
        own / settings.capture_dir,
        own / MindpouchSettings.model_fields["capture_dir"].default,
    ]
    for file in files_left(settings, host):
        if file == own / _FIRST_NOTE:
            with suppress(OSError):
                if memhub.read_text(file) == _FIRST_TEXT:
                    file.unlink()
        elif folder := next(filter(file.is_relative_to, folders), None):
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
