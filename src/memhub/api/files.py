"""Reading text files in the encodings that people use, and writing them atomically."""

import codecs
import contextlib
import json
import os
import stat
import sys
import tempfile
import time
from pathlib import Path


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("memhub.cp1252", _as_windows_1252)


def decode_text(data: bytes, *, strict: bool = False) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 bytes, without a BOM and with `\\n` line ends.

    Bytes that are not valid there are read as Windows-1252. With `strict`, they raise
    `UnicodeDecodeError`.
    """
    text = data.decode(json.detect_encoding(data), "strict" if strict else "memhub.cp1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """Return a file's text, whether it was saved as UTF-8, UTF-16, UTF-32 or Windows-1252."""
    return decode_text(path.read_bytes())


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text in one synced step.

    A symlink and an existing file's mode are kept. A new file is private to the user.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(prefix=".memhub-", suffix=".tmp", dir=target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(target.stat().st_mode))
        replace_file(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def replace_file(source: str | Path, target: Path) -> None:
    """Rename a file over another. Windows refuses while either is open, so try for two seconds."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    os.replace(source, target)


def create_private(path: Path) -> None:
    """Create an empty file that only its owner can read, unless the file exists."""
    # Never open one that exists: closing it would drop this process's SQLite locks on it.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
