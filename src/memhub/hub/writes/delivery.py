"""Sending a conversation's writes, turns and events to the plugins that take them."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from memhub.api.session import Session
from memhub.api.values import Deadline, Event, Problem, Turn, Write
from memhub.hub.access import scope
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.writes.journal import Journal, JournalError, Row
from memhub.hub.writes.queue import WriteQueue

# These events serve recall, so `read` access is enough. Others may make a plugin store things.
_EVENTS_FOR_READERS = frozenset({"queue_prefetch", "switch"})
# At exit, a retry that is due this soon is worth waiting for.
_LONGEST_BACKOFF_AT_EXIT_S = 1.5
_WRITE_WAIT_S = 2.0


class Writes:
    """Journals one conversation's changes, and keeps a write queue for each plugin."""

    def __init__(self, conversation: Conversation, backlog: bool = True) -> None:
        """Without `backlog`, a plugin that already has writes waiting is sent none."""
        self._conversation = conversation
        self._journal = Journal.of(conversation.session.home)
        self._queues: dict[Plugin, WriteQueue] = {}
        self._paused = set() if backlog else set(filter(self._has_backlog, conversation.plugins))
        conversation.publish, conversation.on_join = self._publish, self._catch_up
        conversation.wait_for_writes = self._wait_for_writes
        self._just_written: set[Plugin] = set()

    def _has_backlog(self, plugin: Plugin) -> bool:
        try:
            return self._journal.head(plugin.name, self._conversation.scope) is not None
        except JournalError:
            return False  # The queue will report it.

    def resume(self, every_plugin: bool = False) -> None:
        """Start delivering the rows that earlier sessions and other processes left.

        Even a plugin that takes no writes may have rows, if it once failed to load. `every_plugin`
        includes those.
        """
        for plugin in self._conversation.with_access("full"):
            if every_plugin or plugin.implements("memhub_write", "memhub_turn"):
                self._queue(plugin).wake()

    def offer_existing(self) -> None:
        """Send the existing memory entries to each plugin that wants them and never had them."""
        if not self._conversation.session.owner:
            return
        plugins = self._conversation.with_access("full")
        if sources := [plugin for plugin in plugins if plugin.implements("memhub_existing")]:
            for plugin in plugins:
                if getattr(plugin.instance, "wants_existing", False):
                    self._queue(plugin).submit(partial(self._backfill, sources, plugin))

    def _backfill(self, sources: Sequence[Plugin], plugin: Plugin) -> None:
        conversation = self._conversation
        if self._journal.was_given_existing(plugin.name):
            return
        answers = conversation.dispatcher.gather(sources, "memhub_existing")
        conversation.record_problems(answers)
        if not any(answer.problem for answer in answers.values()):
            writes = [write for answer in answers.values() for write in answer.value]
            rows = self._journal.give_existing(
                conversation.session, conversation.scope, writes, plugin.name
            )
            self._queue(plugin).expect([row.id for row in rows])

    def send(self, change: Write | Turn) -> None:
        """Journal a change. If the journal fails, hold it in memory, so that the turn goes on."""
        plugins = self._recipients("memhub_write" if isinstance(change, Write) else "memhub_turn")
        self._just_written.update(plugins if isinstance(change, Write) else ())
        try:
            self._store(self._journal.append, [change], plugins)
        except JournalError as error:
            for plugin in plugins:
                self._conversation.records.fault(plugin.name, Problem(str(error)))
            self._store(self._journal.hold, [change], plugins)

    def _wait_for_writes(self, plugin: Plugin) -> None:
        """Let a tool that follows a memory write see it, as it would in Hermes alone."""
        if plugin in self._just_written and (queue := self._queues.get(plugin)):
            self._just_written.discard(plugin)
            queue.drain(Deadline.after(min(_WRITE_WAIT_S, plugin.deadline_s / 2)), 0)

    def withholds(self) -> bool:
        """Return True if this conversation's writes are a guest's, or are kept from a plugin."""
        session, plugins = self._conversation.session, self._conversation.plugins
        # A plugin that failed to load may turn out to take writes.
        takers = (p for p in plugins if p.hooks is None or p.implements("memhub_write"))
        is_refused = any(p.verdict.access != "full" and session.may_see(p.audience) for p in takers)
        return is_refused or not session.owner or session.agent_context != "primary"

    def _publish(self, publisher: Plugin, writes: Sequence[Write]) -> None:
        # A failure reaches the publisher, who still has the change and can offer it again.
        plugins = [plugin for plugin in self._recipients("memhub_write") if plugin is not publisher]
        self._store(self._journal.append, list(writes), plugins)
        # A change is published only once, so a plugin that serves only the first owner would
        # miss one that an agent or another owner noticed. It waits for the next local session.
        local = Session(self._conversation.session.home, door="cli")
        waiting = self._conversation.reserved_for(local)
        if names := [plugin.name for plugin in waiting if plugin.implements("memhub_write")]:
            self._journal.append(local, scope(local), list(writes), names)

    def _recipients(self, hook: str) -> list[Plugin]:
        """Return the plugins that get these writes. A broken one gets them once it is fixed."""
        return [
            plugin
            for plugin in self._conversation.plugins
            if plugin.state in ("on", "broken")
            and plugin.verdict.access == "full"
            and (plugin.hooks is None or hook in plugin.hooks)
        ]

    def _store(
        self,
        store: Callable[..., list[Row]],
        changes: Sequence[Write | Turn],
        plugins: Sequence[Plugin],
    ) -> None:
        if not (changes and plugins):
            return
        names = [plugin.name for plugin in plugins]
        rows = store(self._conversation.session, self._conversation.scope, changes, names)
        messages = changes[0].messages if isinstance(changes[0], Turn) else ()
        for plugin in plugins:
            if plugin.active:
                ids = [row.id for row in rows if row.plugin == plugin.name]
                self._queue(plugin).expect(ids, messages)

    def _catch_up(self, plugin: Plugin) -> None:
        self._queue(plugin).wake()
        if plugin.verdict.access == "full" and plugin.implements("memhub_event"):
            self._send_event(plugin, Event("start"))

    def broadcast(self, event: Event) -> list[WriteQueue]:
        """Queue an event for every plugin that may have it, and return their queues."""
        conversation = self._conversation
        readers = conversation.with_access("read") if event.kind in _EVENTS_FOR_READERS else []
        allowed = (*conversation.with_access("full"), *readers)
        listeners = [plugin for plugin in allowed if plugin.implements("memhub_event")]
        for plugin in listeners:
            self._send_event(plugin, event)
        return [self._queues[plugin] for plugin in listeners]

    def _send_event(self, plugin: Plugin, event: Event) -> None:
        invoke = self._conversation.invoke_and_report
        session = self._conversation.session_for(plugin)
        send = partial(invoke, plugin, "memhub_event", event=event, session=session)
        # A plugin that has fallen behind needs only the newest `queue_prefetch`.
        self._queue(plugin).submit(send, event.kind if event.kind == "queue_prefetch" else "")

    def flush(self, deadline: Deadline) -> bool:
        """Wait until everything is delivered. Return False if the deadline passed first."""
        # Twice, because one plugin's queue may publish to a queue that has already drained.
        for _ in range(2):
            drained = [queue.drain(deadline, math.inf) for queue in list(self._queues.values())]
        return all(drained)

    def finish(self) -> None:
        """Wait a limited time for the rows, and then for the events that end the session."""
        began = time.monotonic()
        queues = {queue: queue.delivered for queue in list(self._queues.values())}
        for queue in [*queues] * 2:
            queue.drain(Deadline(began + queue.plugin.deadline_s), _LONGEST_BACKOFF_AT_EXIT_S)
        for queue, delivered in queues.items():
            if queue.delivered > delivered:  # It is slow, not stuck.
                spare_s = queue.plugin.slow_deadline_s - queue.plugin.deadline_s
                queue.drain(Deadline(began + spare_s), _LONGEST_BACKOFF_AT_EXIT_S)
            self._end_late_turns(queue)
            queue.close()
        for queue in queues:
            queue.join(Deadline(began + queue.plugin.slow_deadline_s))

    def _end_late_turns(self, queue: WriteQueue) -> None:
        """Send `end` after turns delivered outside Hermes, as some plugins only save then."""
        if queue.late_turns and self._conversation.session.door != "hermes":
            messages = [
                {"role": role, "content": getattr(turn, role)}
                for turn in list(queue.late_turns)
                for role in ("user", "assistant")
            ]
            self._send_event(queue.plugin, Event("end", {"messages": messages}))

    def release(self) -> None:
        self._journal.close()

    def _queue(self, plugin: Plugin) -> WriteQueue:
        return self._queues.get(plugin) or self._queues.setdefault(
            plugin, WriteQueue(plugin, self._conversation, self._journal, plugin in self._paused)
        )
