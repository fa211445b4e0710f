"""Running a plugin's code on daemon threads, so that it can neither stall nor crash the caller.

`ThreadPoolExecutor` is not used, because it would hold up the process's exit behind a stuck call.
"""

import logging
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from memhub.api.errors import MemhubError
from memhub.api.values import Deadline
from memhub.hub.masking import mask_error

T = TypeVar("T")

log = logging.getLogger("memhub")

# A turn makes several calls within this time, and starting a thread costs more than most of them.
_IDLE_THREAD_S = 0.02
_idle_threads: list[SimpleQueue[Callable[[], object]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_threads.clear)


class Call(Future[Any]):
    """The future result of a function, which starts running at once on a daemon thread."""

    def __init__(self, name: str, function: Callable[[], Any], context: Context) -> None:
        super().__init__()
        self.began = time.monotonic()
        self.error: BaseException | None = None
        """What the function raised, or None if it succeeded or is still running."""
        self._ended = 0.0
        if not spawn(run := partial(self._run, name, function), context):
            context.copy().run(run)

    def _run(self, name: str, function: Callable[[], Any]) -> None:
        try:
            finish = partial(self.set_result, function())
        except BaseException as error:  # A plugin may even raise SystemExit.
            log_failure(name, error)
            self.error = error
            finish = partial(self.set_exception, error)
        self._ended = time.monotonic()
        finish()

    def wait(self, deadline: Deadline | None) -> bool:
        """Wait until the call ends or the deadline passes. Return True if it has ended."""
        try:
            self.exception(deadline.remaining if deadline else None)
        except TimeoutError:
            return False
        return True

    @property
    def milliseconds(self) -> float:
        return round(((self._ended or time.monotonic()) - self.began) * 1000, 2)


class Batcher(Generic[T]):
    """Collects items, and passes them to `handle` on another thread shortly afterwards.

    The delay lets the turn move on to its model call before the work competes with it.
    """

    def __init__(self, handle: Callable[[list[T]], None], delay_s: float = 0.02) -> None:
        self.lock = threading.RLock()
        """Held while a batch is being handled."""
        self._handle = handle
        self._delay_s = delay_s
        self._items: deque[T] = deque()
        self._scheduled = threading.Lock()

    def add(self, item: T) -> None:
        self._items.append(item)
        if self._scheduled.acquire(blocking=False) and not spawn(self._run, Context()):
            self._run()

    def flush(self) -> None:
        """Handle the waiting items now. A failure is logged, and loses only that batch."""
        with self.lock:
            try:
                if batch := [self._items.popleft() for _ in range(len(self._items))]:
                    self._handle(batch)
            except Exception as error:
                log_failure(self._handle.__name__, error)

    def _run(self) -> None:
        time.sleep(self._delay_s)
        with self.lock:
            # Released before the flush, so that an item added meanwhile schedules another one.
            self._scheduled.release()
            self.flush()


def spawn(function: Callable[[], object], context: Context) -> bool:
    """Run a function on a daemon thread, and return False if no thread can be started.

    Python 3.12 refuses to start one at exit, which is when Hermes shuts its providers down.
    """
    job = partial(context.copy().run, function)
    if _idle_threads:
        with suppress(IndexError):  # Another caller took the last one.
            _idle_threads.pop().put(job)
            return True
    inbox = SimpleQueue[Callable[[], object]]()
    inbox.put(job)
    try:
        threading.Thread(target=_work, args=(inbox,), name="memhub", daemon=True).start()
    except RuntimeError:
        return False
    return True


def _work(inbox: SimpleQueue[Callable[[], object]]) -> None:
    """Run the jobs that are put in the inbox, until none comes for `_IDLE_THREAD_S`."""
    while True:
        try:
            job = inbox.get(timeout=_IDLE_THREAD_S)
        except Empty:
            with suppress(ValueError):  # A caller has just taken this thread, so a job is coming.
                return _idle_threads.remove(inbox)
        else:
            job()
            del job
            _idle_threads.append(inbox)


def log_failure(name: str, error: BaseException) -> None:
    """Log an error with its secrets masked. Only an unexpected one gets a traceback."""
    if isinstance(error, MemhubError):
        log.info("%s: %s", name, mask_error(str(error)))
    else:
        log.warning("%s failed\n%s", name, mask_error("".join(traceback.format_exception(error))))


def describe_error(error: BaseException) -> str:
    """Return one line about an error. An unexpected one gets its type and place too."""
    message = " ".join(mask_error(str(error)).split())
    if isinstance(error, MemhubError):
        return message
    place = ""
    if frames := traceback.extract_tb(error.__traceback__):
        place = f" ({'/'.join(Path(frames[-1].filename).parts[-2:])}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {message[:500]}{place}."
