"""A bounded cache of catalog skills' files. Nothing in it is run, or marked as runnable."""

import contextlib
import hashlib
import io
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from memhub import Deadline, MemhubError, read_text, screen
from memhub_skillsearch.catalogs.contract import Catalog, Release, Unsafe

MAX_FILES = 500
MAX_UNPACKED_BYTES = 32 * 2**20
MAX_CACHE_BYTES = 128 * 2**20
MAX_CACHED = 100

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst")
# Drive letters, streams and device names lead elsewhere on Windows.
_NOT_A_FILE_NAME = re.compile(
    r"[. ]*|.*[:\x00-\x1f].*|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.I | re.S
)

Files = Mapping[tuple[str, ...], bytes]


class Bundles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def whole(self, catalog: Catalog, release: Release, deadline: Deadline) -> Path:
        """The folder with all of a skill's files, downloaded unless it is there already."""
        folder = self._place(catalog, release, "")
        if not _reuse(folder):
            self._store(folder, release, unpack(catalog.download(release, deadline)))
        return folder

    def text_only(self, catalog: Catalog, release: Release) -> Path:
        """A folder with SKILL.md alone, so that a shortened skill can say where the rest is."""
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
            if not folder.is_dir():  # Otherwise another conversation was first.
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


def unpack(data: bytes) -> Files:
    """The files of a zip, without any wrapper folder."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_FILES:
                raise MemhubError(f"its bundle has over {MAX_FILES} files")
            checked = {_parts(entry): entry for entry in entries if entry.filename != "./"}
            if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                raise MemhubError(f"its bundle unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
            files = {
                parts: _content(archive, entry)
                for parts, entry in checked.items()
                if not entry.is_dir() and parts[0] != "__MACOSX"
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise MemhubError("its download is not a zip that can be read") from None
    tops = {parts[0] for parts in files}
    if len(tops) == 1 and any(parts[1:] == ("SKILL.md",) for parts in files):
        return {parts[1:]: content for parts, content in files.items() if parts[1:]}
    return files


def _parts(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    parts = entry.filename.replace("\\", "/").removeprefix("./").removesuffix("/").split("/")
    if any(_NOT_A_FILE_NAME.fullmatch(part) for part in parts):
        raise Unsafe("its bundle has a path that leaves its folder")
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise Unsafe("its bundle has a link")
    return tuple(parts)


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # An entry can lie about its size, and only deflate is unpacked no further than asked.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MemhubError("its bundle is compressed in an unusual way")
    with archive.open(entry) as file:
        return file.read(entry.file_size)
