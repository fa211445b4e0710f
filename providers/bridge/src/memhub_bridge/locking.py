"""The lock that Hermes takes on a memory file: `flock` on `<file>.lock`, or one byte on Windows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memhub import MemhubError

TIMEOUT_S = 10.0


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of `path` out. A disk error inside the block becomes a `MemhubError`."""
    from filelock import FileLock, Timeout  # Imported late, to keep Hermes's start short.

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{path}.lock").acquire(TIMEOUT_S, poll_interval=0.002):
            yield
    except Timeout as error:
        raise MemhubError(
            f"Another program has held {error.lock_file} for {TIMEOUT_S:g} s. "
            "Nothing was changed. Try again, or end that program."
        ) from None
    except OSError as error:
        raise MemhubError(
            f"{path} was not changed: {error.strerror} ({error.filename or path}). "
            "Check the permissions and the free space, then try again."
        ) from error
