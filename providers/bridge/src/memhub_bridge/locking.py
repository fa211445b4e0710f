"""The lock that Hermes takes on a memory file: `flock` on `<file>.lock`, or one byte on Windows.

Not `filelock`: some of its releases delete the lock file, which lets two writers in at once.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memhub import MemhubError

PATIENCE_S = 10.0
_POLL_S = 0.002

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of `path` out. A failure of the disk inside becomes a `MemhubError`."""
    lock = path.with_name(f"{path.name}.lock")
    try:
        lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _wait_for(descriptor, lock)
            try:
                yield
            finally:
                _release(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise MemhubError(
            f"{path} was not changed: {error.strerror} ({error.filename or path}). "
            "Check the permissions and the free space, then try again."
        ) from error


def _wait_for(descriptor: int, lock: Path) -> None:
    # A blocking call could not be given up, and would write long after the caller was refused.
    give_up = time.monotonic() + PATIENCE_S
    while True:
        try:
            return _take(descriptor)
        except (BlockingIOError, PermissionError):
            if time.monotonic() > give_up:
                raise MemhubError(
                    f"Another program has held {lock} for {PATIENCE_S:g} s. "
                    "Nothing was changed. Try again, or end that program."
                ) from None
            time.sleep(_POLL_S)
