"""Finding and reading the SKILL.md files of the local folders."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memhub import MemhubError, read_text, search
from memhub_skillsearch.skill import Skill, skill_from

MAX_FILE_BYTES = 2 * 2**20

# Both lists are Hermes's.
_SKIPPED = frozenset({
    ".archive", ".curator_backups", ".git", ".github", ".hub", ".locks", ".mypy_cache", ".nox",
    ".pytest_cache", ".ruff_cache", ".tox", ".venv", "__pycache__", "node_modules", "site-packages",
    "venv",
})  # fmt: skip
_SUPPORTING = frozenset({"assets", "references", "scripts", "templates"})
# What an update or an editor leaves beside a skill. "db-backup" is a skill of its own.
_BACKUP = re.compile(r"^\..*(?:bak|backup)|\.(?:bak|backup|old|orig)(?![a-z])|~$", re.IGNORECASE)


def find_skill_files(roots: Sequence[Path], state_dir: Path) -> search.Scan:
    """Return the SKILL.md files under these folders, skipping those that Hermes skips."""
    found = search.Scan()
    for root in roots:
        # Third-party skills are cached in `state_dir`, and must never count as the user's own.
        cache = state_dir.relative_to(root).as_posix() if state_dir.is_relative_to(root) else None
        try:
            scan = search.scan(root, keep=_is_skill_file, enter=partial(_may_enter, root, cache))
        except FileNotFoundError:
            continue
        except OSError as error:
            found.problems[str(root)] = f"It cannot be listed: {error.strerror}."
            continue
        found.files.update(scan.files)
        found.problems.update(scan.problems)
    return found


def _is_skill_file(path: str) -> bool:
    return path.rpartition("/")[2].lower() == "skill.md"


def _may_enter(root: Path, cache: str | None, path: str) -> bool:
    parent, _, name = path.rpartition("/")
    if name in _SUPPORTING:
        return not any(map(_is_skill_file, os.listdir(os.path.join(root, parent))))
    return name not in _SKIPPED and path != cache and not _BACKUP.search(name)


def read_skill(path: Path) -> tuple[Skill, str]:
    """Return a skill and any warning about its file. Raises `OSError` or `MemhubError`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        limit = f"It is over the limit of {MAX_FILE_BYTES // 2**20} MiB, so it is left out."
        raise MemhubError(f"{limit} Move the bulk of it into references/.")
    page = search.parse_page(text := read_text(path))
    skill = skill_from(page, path.parent.name)
    return replace(skill, path=path, digest=search.text_digest(text)), page.warning
