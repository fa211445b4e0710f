"""Running someone else's code so that it can neither stall nor stop the caller."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextvars import Context
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.values import Deadline
from memhub.hub.secrets import masked

log = logging.getLogger("memhub")

_to_start: list[tuple[str, Callable[[], None], Context]] = []
_starting = threading.Lock()


class Call:
    """A function on a daemon thread. A pool would hold up the process's exit behind a stuck one."""

    def __init__(self, name: str, function: Callable[[], Any], context: Context) -> None:
        self.name = name
        self.result: Any = None
        self.error: BaseException | None = None
        self.began = time.monotonic()
        self._ended: float | None = None
        self._done = threading.Event()
        if not spawn(name, lambda: self._run(function), context):
            context.copy().run(self._run, function)

    def _run(self, function: Callable[[], Any]) -> None:
        try:
            self.result = function()
        except BaseException as error:  # SystemExit too
            self.error = error
            log_failure(self.name, error)
        self._ended = time.monotonic()
        self._done.set()

    def wait(self, deadline: Deadline | None) -> bool:
        """Whether it finished in time."""
        return self._done.wait(deadline.remaining if deadline else None)

    @property
    def done(self) -> bool:
        return self._done.is_set()

    @property
    def milliseconds(self) -> float:
        return round(((self._ended or time.monotonic()) - self.began) * 1000, 2)


def spawn(name: str, function: Callable[[], None], context: Context) -> bool:
    """Start a daemon thread. Python 3.12 refuses to at exit, which is when Hermes shuts down."""
    thread = threading.Thread(
        target=context.copy().run, args=(function,), name=f"memhub:{name}", daemon=True
    )
    try:
        thread.start()
    except RuntimeError:
        return False
    return True


def spawn_soon(name: str, function: Callable[[], None], context: Context) -> bool:
    """Like `spawn`, for work that the caller does not wait for.

    A new thread competes for the interpreter at once. So one starter lets the caller get away,
    and then starts all that was asked for in the meantime.
    """
    with _starting:
        if not _to_start and not spawn("starter", _start_all, Context()):
            return False
        _to_start.append((name, function, context))
    return True


def _start_all() -> None:
    time.sleep(0.001)
    with _starting:
        batch, _to_start[:] = list(_to_start), []
    for name, function, context in batch:
        if not spawn(name, function, context):
            context.copy().run(function)


def log_failure(name: str, error: BaseException) -> None:
    if isinstance(error, MemhubError):
        log.info("%s: %s", name, masked(str(error)))
    else:
        log.warning("%s failed\n%s", name, masked("".join(traceback.format_exception(error))))


def describe_error(error: BaseException) -> str:
    """One line. An expected failure speaks for itself; a bug gets its type and place."""
    message = " ".join(masked(str(error)).split())
    if isinstance(error, MemhubError):
        return message
    place = ""
    if frames := traceback.extract_tb(error.__traceback__):
        place = f" ({'/'.join(Path(frames[-1].filename).parts[-2:])}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {message[:500]}{place}."
