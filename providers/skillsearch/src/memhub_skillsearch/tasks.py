"""Running network and model calls on daemon threads, which delay neither a turn nor the exit."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

from memhub import Deadline, MemhubError
from memhub.web import Late

log = logging.getLogger("memhub.skillsearch")

ResultT = TypeVar("ResultT")


class Task(Future[ResultT]):
    """A function call that starts at once on a daemon thread.

    An executor is not used, because it would wait for a stuck call at exit.
    """

    def __init__(self, name: str, work: Callable[[], ResultT]) -> None:
        super().__init__()
        # Hermes keeps the profile, and with it the model's key, in a context variable.
        run = copy_context().run
        name = f"skillsearch:{name}"
        threading.Thread(target=run, args=(self._run, work), name=name, daemon=True).start()

    def _run(self, work: Callable[[], ResultT]) -> None:
        try:
            self.set_result(work())
        except MemhubError as error:
            self.set_exception(error)
        except (Exception, SystemExit) as error:
            # Only the type is passed on, because a model client's message may quote its key.
            log.warning("%s failed", threading.current_thread().name, exc_info=True)
            self.set_exception(MemhubError(f"{type(error).__name__} (the log has the details)"))

    def result_by(self, deadline: Deadline) -> ResultT:
        """Return the function's result. Raises `MemhubError` if it failed or is late."""
        try:
            return self.result(deadline.remaining)
        except TimeoutError:
            raise Late from None


def share_of(deadline: Deadline, share: float) -> Deadline:
    """Return an earlier deadline, which leaves the rest of the time to later steps."""
    return Deadline.after(deadline.remaining * share)
