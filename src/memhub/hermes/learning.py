"""Running the learning job inside Hermes: between turns, on the chats that have gone quiet."""

import logging
import threading
import time
from contextvars import copy_context
from pathlib import Path
from typing import Literal, NamedTuple

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import state_dir
from memhub.hub import Hub

Activity = Literal["turn started", "turn ended", "chat ended"]

# Hermes does not report the end of an interrupted turn, so any turn counts as over after 15
# minutes.
PAUSE_S: dict[Activity, float] = {"turn started": 900, "turn ended": 3, "chat ended": 0}
"""For how long the job does nothing, so that it does not compete with a turn."""
QUIET_AFTER_S: dict[Activity, float] = {"turn started": 900, "turn ended": 90, "chat ended": 1}
"""How long it takes until a conversation may be read."""
AFTER_START_S = 3.0
_RETRY_S = 900.0

log = logging.getLogger("memhub")


class _Due(NamedTuple):
    at: float
    session_id: str = ""
    paused_until: float = 0.0


class Scheduler:
    """Runs one home's job on a daemon thread, which exists only while work is planned."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._context = copy_context()  # It holds Hermes's profile and credentials.
        self._changed = threading.Condition()
        self._due: dict[int | None, _Due] = {}
        """When each conversation will be quiet. None stands for the work that was left over."""
        self._has_thread = False
        self._was_active = False
        """Something has happened in a conversation since the job last planned its requests."""

    def note(self, conversation: int, session_id: str, activity: Activity) -> None:
        """Plan to learn from a conversation once it has been quiet for long enough."""
        now = time.monotonic()
        self._was_active = True
        self._plan(
            conversation, _Due(now + QUIET_AFTER_S[activity], session_id, now + PAUSE_S[activity])
        )

    def resume_in(self, seconds: float) -> None:
        """Plan to do the work that is left over."""
        self._plan(None, _Due(time.monotonic() + seconds))

    def _plan(self, key: int | None, due: _Due) -> None:
        with self._changed:
            self._due[key] = due
            self._changed.notify()
            if not self._has_thread:
                self._has_thread = True
                run = self._context.copy().run
                threading.Thread(
                    target=run, args=[self._loop], name="memhub:learn", daemon=True
                ).start()

    def _loop(self) -> None:
        while (active := self._wait_until_due()) is not None:
            try:
                self._learn(active)
            except Exception as error:
                is_bug = not isinstance(error, MemhubError | OSError)
                log.warning("Learning failed: %s", error, exc_info=is_bug)
                self.resume_in(_RETRY_S)

    def _wait_until_due(self) -> set[str] | None:
        """Wait for work and return the sessions that are still active. None if none is planned."""
        with self._changed:
            while self._due:
                now, planned = time.monotonic(), self._due.values()
                if (at := max(min(due.at for due in planned), self._paused_until())) <= now:
                    self._was_active = False
                    self._due = {key: due for key, due in self._due.items() if due.at > now}
                    return {due.session_id for due in self._due.values()}
                self._changed.wait(at - now)
            self._has_thread = False
            return None

    def _paused_until(self) -> float:
        return max((due.paused_until for due in self._due.values()), default=0)

    def _give_way(self) -> bool:
        """Wait until no turn is running. Return True if one ran since the job was planned."""
        with self._changed:
            while (left := self._paused_until() - time.monotonic()) > 0:
                self._changed.wait(left)
            return self._was_active

    def _learn(self, active: set[str]) -> None:
        from memhub.manage.learn.job import learn_in_background

        # A new hub reads the current settings, and outlives the conversation's hub.
        if (hub := Hub(self._home)).refusal:
            return
        report = learn_in_background(hub, active, self._give_way)
        if report.stopped or report.failed:
            self.resume_in(_RETRY_S)
        elif report.requests or self._was_active:
            self.resume_in(0)


_schedulers: dict[Path, Scheduler] = {}


def start_learning(hub: Hub) -> Scheduler | None:
    """Plan the work that an earlier process left, and return the scheduler, if learning is on."""
    may_learn = hub.settings.learn_cues or any(p.learns_from_chats for p in hub.plugins.values())
    # If learning.db exists, it must also record that learning has been turned off.
    if hub.refusal or not (may_learn or (state_dir(hub.home) / "learning.db").exists()):
        return None
    from memhub.manage.learn.ledger import record_consent

    try:
        if not (record_consent(hub) or may_learn):
            return None
    except (MemhubError, OSError) as error:
        log.warning("Learning is off in this conversation: %s", error)
        return None
    scheduler = _schedulers.setdefault(hub.home, Scheduler(hub.home))
    scheduler.resume_in(AFTER_START_S)
    return scheduler
