"""Running network and model calls on daemon threads, which delay neither a turn nor the exit."""

import logging
import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, TypeVar

from memhub import Deadline, MemhubError
from memhub.web import Late

log = logging.getLogger("memhub.skillsearch")

ResultT = TypeVar("ResultT")


class Task(Generic[ResultT]):
    """A function that starts running at once. An executor would wait for a stuck one at exit."""

    _result: ResultT

    def __init__(self, name: str, work: Callable[[], ResultT]) -> None:
        self._error: MemhubError | None = None
        self._done = threading.Event()
        # Hermes keeps the profile, and with it the model's key, in a context variable.
        run = copy_context().run
        name = f"skillsearch:{name}"
        threading.Thread(target=run, args=(self._run, work), name=name, daemon=True).start()

    def _run(self, work: Callable[[], ResultT]) -> None:
        try:
            self._result = work()
        except MemhubError as error:
            self._error = error
        except (Exception, SystemExit) as error:
            # Only the type is passed on, because a model client's message may quote its key.
            log.warning("%s failed", threading.current_thread().name, exc_info=True)
            self._error = MemhubError(f"{type(error).__name__} (the log has the details)")
        self._done.set()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def result(self, deadline: Deadline) -> ResultT:
        """Return the function's result. Raises `MemhubError` if it failed or is late."""
        if not self._done.wait(deadline.remaining):
            raise Late
        if self._error:
            raise self._error
        return self._result


def share_of(deadline: Deadline, share: float) -> Deadline:
    """Return an earlier deadline, which leaves the rest of the time to later steps."""
    return Deadline.after(deadline.remaining * share)
