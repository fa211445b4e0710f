"""Circuit breakers, which pause a hook that keeps hanging or running late, in every hub."""

import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from memhub.api.values import Deadline

T = TypeVar("T")

FAILURE_THRESHOLD = 3
FIRST_PAUSE_S = 30.0
"""The time until the first trial call. It doubles with each trial that fails."""
_MOST_DOUBLINGS = 5

# Every new chat waits for these, so one stuck call is enough to pause them.
_AT_CHAT_START = frozenset(
    {"Loading", "memhub_unavailable", "memhub_tools", "memhub_start", "memhub_system_prompt"}
)
_IN_EVERY_TURN = frozenset({"memhub_prefetch", "memhub_rank"})


class Breaker:
    """Watches one hook or tool of one plugin. Any call that ends in time ends the pause."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.only_reads = what in _AT_CHAT_START | _IN_EVERY_TURN
        """True if skipping a call loses no data. Other hooks are paused only when they hang."""
        self._lock = threading.Lock()
        self._deadlines: dict[object, float] = {}
        self._late = self._trials = 0
        self._last_failure = 0.0

    @property
    def stuck(self) -> int:
        """The number of calls that are still running after their deadline."""
        return len(self._missed_deadlines()) if self._deadlines else 0

    @property
    def is_open(self) -> bool:
        """True if calls are paused."""
        stuck = self.stuck
        if stuck and self.what in _AT_CHAT_START:
            return True
        return stuck + self._late * self.only_reads >= FAILURE_THRESHOLD

    def allow_trial_call(self) -> bool:
        """Return True once per pause, so that one call can test if the plugin has recovered."""
        missed, now = self._missed_deadlines(), time.monotonic()
        with self._lock:
            # A trial that hangs keeps its thread for ever, so the pauses after those are longer.
            doublings = min(self._trials, max(_MOST_DOUBLINGS, len(missed)))
            factor = 2**doublings * (10 if missed else 1)
            if now < max(self._last_failure, *missed, 0) + FIRST_PAUSE_S * factor:
                return False
            self._trials += 1
            self._last_failure = now
            return True

    def allows(self) -> bool:
        """Return True if a call may be made now, either as usual or as a trial."""
        return not self.is_open or self.allow_trial_call()

    def watch(self, deadline: Deadline, function: Callable[[], T]) -> T:
        """Call the function, and count it as late if it ends, or fails, after the deadline."""
        with self._lock:
            self._deadlines[call := object()] = deadline.at
        try:
            return function()
        finally:
            with self._lock:
                is_known = self._deadlines.pop(call, None) is not None
                is_late = (now := time.monotonic()) > deadline.at
                if is_late and is_known:
                    self._late += 1
                    self._last_failure = now
            if not is_late and (self._deadlines or self._late or self._trials):
                self.reset()

    def reset(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._deadlines = {call: at for call, at in self._deadlines.items() if at > now}
            self._late = self._trials = 0

    def _missed_deadlines(self) -> list[float]:
        with self._lock:
            now = time.monotonic()
            return [at for at in self._deadlines.values() if at <= now]


class Breakers(dict[str, Breaker]):
    """One plugin's breakers, by hook or tool."""

    def __missing__(self, what: str) -> Breaker:
        return self.setdefault(what, Breaker(what))

    def reset_all_but(self, kept: Breaker) -> None:
        for breaker in set(self.values()) - {kept}:
            breaker.reset()


@cache
def shared_breakers(home: Path, plugin: str, deadline_s: float) -> Breakers:
    """Return the breakers that all of a home's hubs share. A new deadline gets new ones."""
    return Breakers()
