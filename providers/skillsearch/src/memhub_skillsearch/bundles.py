"""A bounded cache of catalog skills' files. Nothing in it is run, or marked as runnable."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from memhub import Deadline, MemhubError, read_text, screen
from memhub_skillsearch.archive import Files, unpack
from memhub_skillsearch.catalogs.contract import Catalog, Release, Unsafe

MAX_CACHE_BYTES = 128 * 2**20
MAX_CACHED = 100

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst")


class Bundles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def whole(self, catalog: Catalog, release: Release, deadline: Deadline) -> Path:
        """Return the folder with all of a skill's files, downloading them if necessary."""
        folder = self._place(catalog, release, "")
        if _reuse(folder):
            return folder
        # Remember a refusal. Otherwise a later failed download would fall back to SKILL.md alone.
        if _reuse(refused := self._place(catalog, release, "-refused")):
            raise Unsafe("its bundle was refused before")
        data = catalog.download(release, deadline)
        try:
            self._store(folder, release, unpack(data))
        except Unsafe:
            with contextlib.suppress(OSError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                refused.mkdir()
            raise
        return folder

    def text_only(self, catalog: Catalog, release: Release) -> Path:
        """Return a folder with only SKILL.md, so that a shortened skill can point to the rest."""
        folder = self._place(catalog, release, "-text")
        if not _reuse(folder):
            self._store(folder, release, {})
        return folder

    def _place(self, catalog: Catalog, release: Release, suffix: str) -> Path:
        listing = release.listing
        identity = (catalog.service.endpoint, listing.address, release.version, release.text)
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        readable = re.sub(r"[^A-Za-z0-9]+", "-", listing.slug)[:40].strip("-") or "skill"
        return self._folder / f"{readable}-{digest}{suffix}"

    def _store(self, folder: Path, release: Release, files: Files) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".staging-", dir=self._folder) as scratch:
                staging = Path(scratch, "skill")
                # The archive's own SKILL.md may differ from the one that the gate saw.
                _write_screened(staging, {**files, ("SKILL.md",): release.text.encode()})
                staging.rename(folder)
        except OSError as error:
            if not folder.is_dir():  # If it exists, another conversation has just made it.
                raise MemhubError(f"{self._folder} cannot take it: {error.strerror}") from None
        with contextlib.suppress(OSError):  # Another process may be evicting too.
            self._evict()

    def _evict(self) -> None:
        total = 0
        newest_first = sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns)
        for place, folder in enumerate(newest_first):
            total += sum(path.stat().st_size for path in folder.rglob("*"))
            if place >= MAX_CACHED or total > MAX_CACHE_BYTES:
                shutil.rmtree(folder, ignore_errors=True)


def _reuse(folder: Path) -> bool:
    """Mark a cached folder as just used. Return False if it does not exist."""
    try:
        os.utime(folder)
    except OSError:
        return False
    return True


def _write_screened(folder: Path, files: Files) -> None:
    for parts, content in files.items():
        path = folder.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        # A skill tells the model to read its other pages, so they are instructions too.
        if path.suffix.lower() in _PROSE and (found := screen.objection(read_text(path))):
            raise Unsafe(f"a file in its bundle holds {found}")
