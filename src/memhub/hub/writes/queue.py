"""Delivering one plugin's writes, turns and events in order, on a thread apart from its reads."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memhub.api.values import Deadline, Message, Problem, Turn, Write
from memhub.hub.conversation import Conversation
from memhub.hub.forgetting import removals
from memhub.hub.plugins.calls import Batcher, describe_error, log_failure, spawn
from memhub.hub.plugins.dispatch import failure
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.writes.journal import MOST_CRASHES, Journal, JournalError, Row

BACKOFF_S: Sequence[float] = (0.25, 0.5, 1, 2, 4, 8, 16, 30)
"""The pauses between attempts. A write that still fails after the last one is set aside."""
# The hub that journalled a row gets this long to deliver it, before another hub may.
_OWN_HUB_FIRST_S = 2.0
_POLL_S = 0.05
# If the lock's holder hangs, later hubs must not each keep a thread waiting for it.
_LONGEST_LOCK_WAIT_S = 60.0
# Turns keep their `messages` in memory only, and only the newest few do.
_KEPT_TRANSCRIPTS = 8
_KEPT_LATE_TURNS = 100

# Rows that were being delivered in a crash are retried one at a time, to find the cause.
_after_crash = threading.Lock()


@dataclass(frozen=True)
class _Task:
    """Work that is not journalled, such as an event. It runs once the rows before it are done."""

    after_row: int
    work: Callable[[], object]
    topic: str


class WriteQueue:
    """Delivers one plugin's journalled rows for one chat, and the events between them.

    Its thread exits whenever there is nothing to do, because a gateway drops hubs without stopping
    them.
    """

    def __init__(
        self, plugin: Plugin, conversation: Conversation, journal: Journal, paused: bool
    ) -> None:
        """With `paused`, events are still delivered, but writes stay in the journal for later."""
        self.plugin = plugin
        self._paused = paused
        self._conversation = conversation
        self._journal = journal
        self._scope = conversation.scope
        self._created = time.time()
        self._changed = threading.Condition()
        self._tasks: deque[_Task] = deque()
        self._own_rows: deque[int] = deque()
        self._transcripts: dict[int, Sequence[Message]] = {}
        self._last_row = self._attempted_row = 0
        self._skip_through = 0
        """The last row that was handled but could not be updated, because the journal failed."""
        self._running = self._woken = self._closed = False
        self._delivering_since: float | None = None
        self.delivered = 0
        self.late_turns: deque[Turn] = deque(maxlen=_KEPT_LATE_TURNS)
        """The last turns that it delivered on behalf of other hubs."""
        self._backoff_until = 0.0
        self._waiting_for_lock = (0, 0.0)
        """The row that another hub is delivering, and when this queue began to wait."""

    def expect(self, ids: Sequence[int], messages: Sequence[Message] = ()) -> None:
        """Note the rows that this hub has just journalled, and start delivering them."""
        with self._changed:
            self._own_rows += ids
            self._transcripts |= dict.fromkeys(ids if messages else (), messages)
            for old in list(self._transcripts)[:-_KEPT_TRANSCRIPTS]:
                del self._transcripts[old]
            self._last_row = max(self._last_row, *ids, 0)
        self.wake()

    def submit(self, work: Callable[[], object], topic: str = "") -> None:
        """Queue work behind the rows so far. It replaces waiting work with the same topic."""
        with self._changed:
            if topic:
                self._tasks = deque(each for each in self._tasks if each.topic != topic)
            self._tasks.append(_Task(self._last_row, work, topic))
        self.wake()

    def wake(self) -> None:
        """Make the queue look for work, starting its thread if necessary."""
        with self._changed:
            self._woken = True
            self._changed.notify_all()
            if self._running:
                return
            self._running = True
        _starter.add(self)

    def start_thread(self) -> None:
        context = self._conversation.dispatcher.context
        if not spawn(self._run, context):
            self._closed = True  # The process is exiting, and the rows are safe in the journal.
            context.copy().run(self._run)

    def drain(self, deadline: Deadline, longest_backoff_s: float) -> bool:
        """Wait until the queue is empty, and return True if it is.

        The wait ends early if the next retry is more than `longest_backoff_s` away.
        """

        def is_backing_off() -> bool:
            return not self._woken and self._backoff_until - time.monotonic() > longest_backoff_s

        with self._changed:
            self._changed.wait_for(
                lambda: not self._running or is_backing_off(), deadline.remaining
            )
            return not self._running

    def close(self) -> None:
        """Stop delivering rows, which stay in the journal, and run the queued events at once."""
        with self._changed:
            self._closed = self._woken = True
            self._changed.notify_all()

    def join(self, deadline: Deadline) -> None:
        """Wait for the queued events, unless the plugin is stuck in `memhub_start` or a write."""
        with self._changed:
            while self._running and deadline.remaining and not self._is_stuck():
                self._changed.wait(min(deadline.remaining, _POLL_S))
            self._journal.cancel_attempts([self._attempted_row])
            if self._running and self._tasks:
                lost = "It was still busy at exit, and was never told that the session had ended."
                self._report(Problem(lost, self.plugin.timeout_hint("memhub_event")))

    def _is_stuck(self) -> bool:
        start, since = self.plugin.start, self._delivering_since
        is_overdue = since is not None and time.monotonic() - since > self.plugin.deadline_s
        return is_overdue or bool(start and not start.done())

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
        """Wait between two steps. Return False when there is nothing more to do."""
        with self._changed:
            if pause is None and not self._woken:
                self._running = False
                self._changed.notify_all()
                return False
            if pause and not self._woken:
                self._backoff_until = time.monotonic() + pause
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._woken, pause)
                self._backoff_until = 0.0
            self._woken = False
            return True

    def _step(self) -> float | None:
        """Run one task or deliver one row. Return the seconds to pause, or None if idle."""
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
        is_fresh = self._created < row.created <= time.time() < row.created + _OWN_HUB_FIRST_S
        return _POLL_S if not self._is_own(row) and is_fresh else self._deliver_under_lock(row)

    def _is_own(self, head: Row) -> bool:
        with self._changed:
            while self._own_rows and self._own_rows[0] < head.id:
                self._own_rows.popleft()
            return bool(self._own_rows) and self._own_rows[0] == head.id

    def _head(self) -> Row | None:
        if self._closed or self._paused or self.plugin.verdict.access != "full":
            return None
        try:
            return self._journal.head(self.plugin.name, self._scope, self._skip_through)
        except JournalError as error:
            self._report(Problem(str(error)))
            return None

    def _deliver_under_lock(self, row: Row) -> float | None:
        from filelock import FileLock, Timeout

        # The system releases this lock when its holder dies, so a crash delays nobody.
        digest = hashlib.sha256(f"{self.plugin.name}\n{self._scope}".encode()).hexdigest()[:24]
        lock = FileLock(self._journal.path.parent / "locks" / f"{digest}.lock", mode=0o600)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return _POLL_S if self._is_worth_waiting_for(row) else None
        except OSError as error:
            # Go on without the lock: delivering twice is allowed, and never delivering is not.
            fix = "Fix its permissions. Until then, two processes may deliver the same write."
            self._report(Problem(f"{lock.lock_file} cannot be made: {error.strerror}.", fix))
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
        if self._waiting_for_lock[0] != row.id:
            self._waiting_for_lock = (row.id, time.monotonic())
        is_stuck = time.monotonic() - self._waiting_for_lock[1] > _LONGEST_LOCK_WAIT_S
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
        """Pass a row to the plugin, and return the problem if that fails."""
        change = row.change
        if isinstance(change, Turn):
            change = replace(change, messages=self._transcripts.get(row.id, ()))
        self._journal.begin_attempt(row)
        self._attempted_row = row.id
        self._delivering_since = time.monotonic()
        problem = self._call_hook(change, row.session["id"])
        self._delivering_since = None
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
            self._skip_through = row.id

    def _call_hook(self, change: Write | Turn, session_id: str) -> Problem | None:
        hook = _hook(change)
        session = replace(self._conversation.session_for(self.plugin), id=session_id)

        def call() -> None:
            if isinstance(change, Turn):
                self._conversation.invoke(self.plugin, hook, session=session, turn=change)
                return
            for write in removals.resolve(self._conversation, self.plugin, change):
                self._conversation.invoke(self.plugin, hook, session=session, write=write)

        try:
            self.plugin.breakers[hook].watch(Deadline.after(self.plugin.slow_deadline_s), call)
        except BaseException as error:
            log_failure(f"{self.plugin.name}:{hook}", error)
            self._report(problem := failure(self.plugin, hook, error))
            return problem
        return None

    def _report(self, problem: Problem) -> None:
        self._conversation.records.fault(self.plugin.name, problem)


def _start_threads(queues: list[WriteQueue]) -> None:
    for queue in queues:
        queue.start_thread()


# A new thread competes for the interpreter at once, so the caller gets a moment to move on first.
_starter = Batcher(_start_threads, delay_s=0.001)


def _hook(change: Write | Turn) -> str:
    return "memhub_write" if isinstance(change, Write) else "memhub_turn"
