"""Sending or deleting the writes that are still waiting in the journal."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memhub.api.memories import memory_entries
from memhub.api.memory_file import FILES
from memhub.api.values import Turn, Write
from memhub.hub.core import Hub
from memhub.hub.plugins.calls import describe_error
from memhub.hub.records import Records
from memhub.hub.writes.journal import Journal, Row
from memhub.hub.writes.overflow import markers
from memhub.hub.writes.superseding import Undone, remainder, undone_by
from memhub.manage.hubs import load_hub, started, terminal_session

_WAIT_PER_WRITE_S = 10.0


@dataclass
class Retried:
    """How many writes were delivered, overtaken by a later write, or deleted."""

    delivered: int = 0
    superseded: int = 0
    discarded: int = 0
    left: list[str] = field(default_factory=list)
    """One line for each write that is still there."""


def discard(home: Path, plugin: str = "") -> Retried:
    """Delete the waiting writes, and the warnings about writes that were lost."""
    journal = Journal.of(home)
    if rows := _rows(journal, plugin):
        journal.delete(row.id for row in rows)
    unsaved = markers(journal.path.parent)
    lost = [path for name, paths in unsaved.items() if plugin in ("", name) for path in paths]
    for marker in lost:
        marker.unlink(missing_ok=True)
    return Retried(discarded=len(rows) + len(lost))


def retry(home: Path, plugin: str = "", load: Callable[[Path], Hub] = load_hub) -> Retried:
    """Deliver the waiting writes, each in a hub that is started for the chat that it came from."""
    journal = Journal.of(home)
    rows = _rows(journal, plugin)
    if not rows:
        return Retried()
    pending = _still_to_send(home, rows)
    journal.delete({row.id for row in rows} - {row.id for row in pending})
    chats: dict[str, list[Row]] = {}
    for row in pending:
        chats.setdefault(row.scope, []).append(row)
    reasons: dict[int, str] = {}
    for scope, chat in chats.items():
        journal.revive(chat)
        session, only = terminal_session(home, **chat[-1].session), {row.plugin for row in chat}
        with started(load(home), session, backlog=True, only=only, scope=scope) as hub:
            waiting = journal.count(scope)
            while not hub.flush(_WAIT_PER_WRITE_S) and waiting > (waiting := journal.count(scope)):
                pass
        reasons |= {row.id: _why_undelivered(hub, row.plugin) for row in chat}
    left = [row for row in journal.rows() if row.id in reasons]
    for name in {row.plugin for row in pending} - {row.plugin for row in left}:
        # This tells `status` that the plugin's earlier failures are over.
        Records(home).add("recovered", partial(dict, plugin=name))
    lines = [
        f"{r.plugin}: {reasons[r.id] or r.error or 'It did not answer in time.'}" for r in left
    ]
    return Retried(len(pending) - len(left), len(rows) - len(pending), left=lines)


def _still_to_send(home: Path, rows: Sequence[Row]) -> list[Row]:
    """Return the rows, without the parts of set-aside writes that later writes have undone."""
    memory = {target: memory_entries(home, target) or {} for target in FILES}
    later: dict[str, list[Write]] = defaultdict(list)
    later_removals: dict[str, list[Write]] = defaultdict(list)
    pending = []
    for row in reversed(rows):
        change: Write | Turn | None = row.change
        if isinstance(write := row.change, Write):
            if row.aside:
                undone = row.superseded
                for each in (later if write.old_text else later_removals)[row.plugin]:
                    undone |= undone_by(each, write)
                if write.content in memory.get(write.target, ()):
                    undone &= ~Undone.ADDITION  # The later removal matched a different entry.
                change = remainder(write, undone)
            later[row.plugin].append(write)
            if write.old_text:
                later_removals[row.plugin].append(write)
        if change:
            pending.append(replace(row, change=change))
    return pending[::-1]


def _rows(journal: Journal, plugin: str) -> list[Row]:
    return [row for row in journal.rows() if plugin in ("", row.plugin)]


def _why_undelivered(hub: Hub, name: str) -> str:
    if not (plugin := hub.plugins.get(name)):
        return "It is not installed or not enabled."
    if plugin.state != "on":
        return " ".join([f"It is {plugin.state}.", *map(str, plugin.problems)])
    if plugin.verdict.access != "full":
        return f"It may not take this chat's writes: {plugin.verdict.reason}."
    if plugin.start and plugin.start.error:
        return f"It could not start: {describe_error(plugin.start.error)}"
    return ""
