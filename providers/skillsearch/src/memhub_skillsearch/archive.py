"""Unpacking a third party's zip safely, in memory."""

import io
import re
import stat
import zipfile
import zlib
from collections.abc import Mapping

from memhub import MemhubError
from memhub_skillsearch.catalogs.contract import Unsafe

MAX_FILES = 500
MAX_UNPACKED_BYTES = 32 * 2**20

# Drive letters, streams and device names lead elsewhere on Windows.
_NOT_A_FILE_NAME = re.compile(
    r"[. ]*|.*[:\x00-\x1f].*|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.I | re.S
)

Files = Mapping[tuple[str, ...], bytes]
"""The contents of each file, by the parts of its path."""


def unpack(data: bytes) -> Files:
    """Return the files in a zip, without any single folder that wraps them all."""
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
    # An entry can lie about its size, and only deflate stops unpacking at the size asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MemhubError("its bundle is compressed in an unusual way")
    with archive.open(entry) as file:
        return file.read(entry.file_size)
