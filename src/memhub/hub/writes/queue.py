"""One plugin's ordered line of writes, apart from its reads."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memhub.api.values import Deadline, Message, Problem, Turn, Write
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.calls import describe_error, log_failure, spawn_soon
from memhub.hub.plugins.dispatch import failure
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.writes.journal import MOST_CRASHES, Journal, JournalError, Row

BACKOFF_S: Sequence[float] = (0.25, 0.5, 1, 2, 4, 8, 16, 30)
"""The pauses between tries. A write that fails once more is set aside."""
# Another live hub gets this long to deliver its own row to its own instance of the plugin.
_OWN_HUB_FIRST_S = 2.0
_POLL_S = 0.05
# A holder that has hung must not keep a thread of every later hub waiting.
_LONGEST_LOCK_WAIT_S = 60.0
# Turns keep their `messages` in memory only, and only the newest few do.
_KEPT_TRANSCRIPTS = 8
_KEPT_LATE_TURNS = 100

# Rows that were under way in a crash go one at a time, so that only the cause is set aside.
_after_crash = threading.Lock()


@dataclass(frozen=True)
class _Task:
    """Work that is not in the journal, to be done once the rows before it are gone."""

    after_row: int
    work: Callable[[], object]
    topic: str


class WriteQueue:
    """Its thread exits whenever it runs dry, because a gateway drops hubs without a word."""

    def __init__(
        self, plugin: Plugin, conversation: Conversation, journal: Journal, paused: bool
    ) -> None:
        """A `paused` queue passes on events, and leaves the rows for another start."""
        self.plugin = plugin
        self._paused = paused
        self._conversation = conversation
        self._journal = journal
        self._scope = conversation.scope
        self._born = time.time()
        self._changed = threading.Condition()
        self._tasks: deque[_Task] = deque()
        self._own_rows: deque[int] = deque()
        self._transcripts: dict[int, Sequence[Message]] = {}
        self._last_row = self._attempted_row = 0
        self._undeletable = 0
        """The last row that was dealt with while the journal refused changes."""
        self._running = self._woken = self._closed = False
        self._handing_over_since: float | None = None
        self.delivered = 0
        self.late_turns: deque[Turn] = deque(maxlen=_KEPT_LATE_TURNS)
        """The last turns that it delivered for other hubs."""
        self._resting_until = 0.0
        self._locked_out = (0, 0.0)
        """The row that another holder is delivering, and since when."""

    def expect(self, ids: Sequence[int], messages: Sequence[Message] = ()) -> None:
        """Take note of rows that this hub has just journalled."""
        with self._changed:
            self._own_rows += ids
            self._transcripts |= dict.fromkeys(ids if messages else (), messages)
            for old in list(self._transcripts)[:-_KEPT_TRANSCRIPTS]:
                del self._transcripts[old]
            self._last_row = max(self._last_row, *ids, 0)
        self.wake()

    def submit(self, work: Callable[[], object], topic: str = "") -> None:
        """Queue work behind the rows so far. It replaces waiting work on the same topic."""
        with self._changed:
            if topic:
                self._tasks = deque(each for each in self._tasks if each.topic != topic)
            self._tasks.append(_Task(self._last_row, work, topic))
        self.wake()

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify_all()
            if self._running:
                return
            self._running = True
        context = self._conversation.dispatcher.context
        if not spawn_soon(f"{self.plugin.name}:writes", self._run, context):
            self._closed = True  # The process is exiting, and the rows are safe in the journal.
            context.copy().run(self._run)

    def drain(self, deadline: Deadline, longest_rest_s: float) -> bool:
        """Wait until nothing is left, unless the queue means to rest for longer than that."""
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    not self._running
                    or (not self._woken and self._resting_until - time.monotonic() > longest_rest_s)
                ),
                deadline.remaining,
            )
            return not self._running

    def close(self) -> None:
        """Leave the remaining rows for the next start, and do the tasks now."""
        with self._changed:
            self._closed = self._woken = True
            self._changed.notify_all()

    def join(self, deadline: Deadline) -> None:
        """Wait for the tasks, unless the plugin is stuck in its start or in a write."""
        with self._changed:
            while self._running and deadline.remaining and not self._is_stuck():
                self._changed.wait(min(deadline.remaining, _POLL_S))
            self._journal.excuse_attempts([self._attempted_row])
            if self._running and self._tasks:
                lost = "It was still busy at exit, and never heard that the session had ended."
                self._report(Problem(lost, self.plugin.timeout_hint("memhub_event")))

    def _is_stuck(self) -> bool:
        start, since = self.plugin.start, self._handing_over_since
        is_overdue = since is not None and time.monotonic() - since > self.plugin.deadline_s
        return is_overdue or bool(start and not start.done)

    def _run(self) -> None:
        try:
            self._conversation.wait_for_start(self.plugin)
            while self._pause(self._step()):
                pass
        except BaseException as error:
            log_failure(f"{self.plugin.name}:writes", error)
            if not (self.plugin.start and self.plugin.start.error):
                self._report(Problem(f"Delivery stopped: {describe_error(error)}"))
            with self._changed:
                self._tasks.clear()
                self._running = False
                self._changed.notify_all()

    def _pause(self, pause: float | None) -> bool:
        """Wait between steps. Returns False when there is nothing more to do."""
        with self._changed:
            if pause is None and not self._woken:
                self._running = False
                self._changed.notify_all()
                return False
            if pause and not self._woken:
                self._resting_until = time.monotonic() + pause
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._woken, pause)
                self._resting_until = 0.0
            self._woken = False
            return True

    def _step(self) -> float | None:
        """Do one thing, and return how long to pause after it; None if there was nothing."""
        row = self._head()
        with self._changed:
            is_due = self._tasks and (row is None or row.id > self._tasks[0].after_row)
            task = self._tasks.popleft() if is_due else None
        if task:
            try:
                task.work()
            except BaseException as error:
                log_failure(f"{self.plugin.name}:writes", error)
            return 0
        if row is None:
            return None
        # A longer pause than any backoff means that the clock was set back.
        if 0 < (pause := row.not_before - time.time()) <= max(BACKOFF_S):
            return pause
        is_fresh = self._born < row.created <= time.time() < row.created + _OWN_HUB_FIRST_S
        return _POLL_S if not self._is_own(row) and is_fresh else self._deliver_alone(row)

    def _is_own(self, head: Row) -> bool:
        with self._changed:
            while self._own_rows and self._own_rows[0] < head.id:
                self._own_rows.popleft()
            return bool(self._own_rows) and self._own_rows[0] == head.id

    def _head(self) -> Row | None:
        if self._closed or self._paused or self.plugin.verdict.access != "full":
            return None
        try:
            return self._journal.head(self.plugin.name, self._scope, self._undeletable)
        except JournalError as error:
            self._report(Problem(str(error)))
            return None

    def _deliver_alone(self, row: Row) -> float | None:
        from filelock import FileLock, Timeout

        # The system drops this lock when its holder dies, so nobody waits for a lease to run out.
        digest = hashlib.sha256(f"{self.plugin.name}\n{self._scope}".encode()).hexdigest()[:24]
        lock = FileLock(self._journal.path.parent / "locks" / f"{digest}.lock", mode=0o600)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return _POLL_S if self._is_worth_waiting_for(row) else None
        except OSError as error:
            # A repeat is within the promise, and a write that never arrives is not.
            cure = "Mend its permissions. Until then, two processes may deliver the same write."
            self._report(Problem(f"{lock.lock_file} cannot be made: {error.strerror}.", cure))
        try:
            if self._head() == row:
                if not self.plugin.breakers[_hook(row.change)].allows():
                    self._report(self.plugin.paused_problem(_hook(row.change)))
                    return None
                self._deliver(row)
            return 0
        finally:
            lock.release()

    def _is_worth_waiting_for(self, row: Row) -> bool:
        """Return True if this hub has rows behind this one, and the lock's holder is not stuck."""
        if self._locked_out[0] != row.id:
            self._locked_out = (row.id, time.monotonic())
        is_stuck = time.monotonic() - self._locked_out[1] > _LONGEST_LOCK_WAIT_S
        return row.id <= self._last_row and not is_stuck

    def _deliver(self, row: Row) -> None:
        crashes = row.crashes
        if crashes >= MOST_CRASHES:
            fatal = f"The process died {crashes} times while it delivered this write."
            self._record(row, Problem(fatal), retry_in_s=None)
            return
        is_alone = crashes and _after_crash.acquire(timeout=self.plugin.deadline_s)
        try:
            problem = self._attempt(row)
            pause = BACKOFF_S[row.failures] if row.failures < len(BACKOFF_S) else None
            self._record(row, problem, pause)
        finally:
            if is_alone:
                _after_crash.release()

    def _attempt(self, row: Row) -> Problem | None:
        change = row.change
        if isinstance(change, Turn):
            change = replace(change, messages=self._transcripts.get(row.id, ()))
        self._journal.begin_attempt(row)
        self._attempted_row = row.id
        self._handing_over_since = time.monotonic()
        problem = self._call_hook(change, row.session["id"])
        self._handing_over_since = None
        if not problem:
            self.delivered += 1
            if isinstance(change, Turn) and not self._is_own(row):
                self.late_turns.append(change)
            with self._changed:
                self._transcripts.pop(row.id, None)
        return problem

    def _record(self, row: Row, problem: Problem | None, retry_in_s: float | None) -> None:
        try:
            if problem:
                self._journal.record_failure(row, problem.message, retry_in_s)
            else:
                self._journal.record_delivery(row)
        except JournalError as error:
            self._report(Problem(str(error)))
            self._undeletable = row.id

    def _call_hook(self, change: Write | Turn, session_id: str) -> Problem | None:
        hook = _hook(change)
        session = replace(self._conversation.session_for(self.plugin), id=session_id)
        try:
            with self.plugin.breakers[hook].watching(Deadline.after(self.plugin.slow_deadline_s)):
                arguments = {"session": session, hook.removeprefix("memhub_"): change}
                self._conversation.invoke(self.plugin, hook, **arguments)
        except BaseException as error:
            log_failure(f"{self.plugin.name}:{hook}", error)
            self._report(problem := failure(self.plugin, hook, error))
            return problem
        return None

    def _report(self, problem: Problem) -> None:
        self._conversation.records.fault(self.plugin.name, problem)


def _hook(change: Write | Turn) -> str:
    return "memhub_write" if isinstance(change, Write) else "memhub_turn"
