"""Reading text as people save it, and writing it so that a crash tears nothing."""

import contextlib
import json
import os
import stat
import tempfile
from pathlib import Path


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252, with any BOM dropped and `\\n` line ends."""
    data = path.read_bytes()
    # Not a detection library: those misread short Latin-1 notes, and UTF-8 with a stray byte.
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, errors="replace")
        if text.replace("\ufffd", "").isascii():  # Nothing in it was Unicode.
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def create_private(path: Path) -> None:
    """Make sure that the file exists, and if it is new, that only its owner can read it."""
    # Never open one that exists: closing it would drop this process's SQLite locks on it.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
