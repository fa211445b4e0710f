"""Dealing with writes that were set aside, or whose chat never came back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memhub.api.memories import FILES, memory_entries
from memhub.api.session import Session
from memhub.api.values import Turn, Write
from memhub.hub.core import Hub
from memhub.hub.plugins.calls import describe_error
from memhub.hub.writes.journal import Journal, Row
from memhub.hub.writes.overflow import markers
from memhub.hub.writes.superseding import Undone, remainder, undone_by
from memhub.manage.hubs import load_hub
from memhub.manage.installed_hermes import InstalledHermes

_PATIENCE_S = 10.0


@dataclass
class Retried:
    delivered: int = 0
    superseded: int = 0
    discarded: int = 0
    left: list[str] = field(default_factory=list)
    """One line for each write that is still there."""


def discard(home: Path, plugin: str = "") -> Retried:
    """Delete the rows, and the markers of those that were lost with their process."""
    journal = Journal.of(home)
    if rows := _rows(journal, plugin):
        journal.delete(row.id for row in rows)
    unsaved = markers(journal.path.parent)
    lost = [path for name, paths in unsaved.items() if plugin in ("", name) for path in paths]
    for marker in lost:
        marker.unlink(missing_ok=True)
    return Retried(discarded=len(rows) + len(lost))


def retry(home: Path, plugin: str = "", load: Callable[[Path], Hub] = load_hub) -> Retried:
    """Deliver each row in a hub that is started for the person and chat that it came from."""
    journal = Journal.of(home)
    rows = _rows(journal, plugin)
    if not rows:
        return Retried()
    owed = _still_owed(home, rows)
    journal.delete({row.id for row in rows} - {row.id for row in owed})
    chats: dict[str, list[Row]] = {}
    for row in owed:
        chats.setdefault(row.scope, []).append(row)
    excuses: dict[int, str] = {}
    for scope, chat in chats.items():
        journal.revive(chat)
        hub = load(home)
        session = Session(home, **chat[-1].session, agent=InstalledHermes(home))
        hub.start(session, only={row.plugin for row in chat}, scope=scope)
        waiting = journal.count(scope)
        while not hub.flush(_PATIENCE_S) and waiting > (waiting := journal.count(scope)):
            pass
        hub.stop()
        excuses |= {row.id: _excuse(hub, row.plugin) for row in chat}
    left = [row for row in journal.rows() if row.id in excuses]
    lines = [
        f"{r.plugin}: {excuses[r.id] or r.error or 'It did not answer in time.'}" for r in left
    ]
    return Retried(len(owed) - len(left), len(rows) - len(owed), left=lines)


def _still_owed(home: Path, rows: Sequence[Row]) -> list[Row]:
    """The rows, less what later writes have undone of those that were set aside."""
    memory = {target: memory_entries(home, target) or {} for target in FILES}
    later: dict[str, list[Write]] = defaultdict(list)
    later_removals: dict[str, list[Write]] = defaultdict(list)
    owed = []
    for row in reversed(rows):
        change: Write | Turn | None = row.change
        if isinstance(write := row.change, Write):
            if row.aside:
                undone = row.superseded
                for each in (later if write.old_text else later_removals)[row.plugin]:
                    undone |= undone_by(each, write)
                if write.content in memory.get(write.target, ()):
                    undone &= ~Undone.ADDITION  # The fragment meant another entry.
                change = remainder(write, undone)
            later[row.plugin].append(write)
            if write.old_text:
                later_removals[row.plugin].append(write)
        if change:
            owed.append(replace(row, change=change))
    return owed[::-1]


def _rows(journal: Journal, plugin: str) -> list[Row]:
    return [row for row in journal.rows() if plugin in ("", row.plugin)]


def _excuse(hub: Hub, name: str) -> str:
    if not (plugin := hub.plugins.get(name)):
        return "It is not installed or not enabled."
    if plugin.state != "on":
        return " ".join([f"It is {plugin.state}.", *map(str, plugin.problems)])
    if plugin.verdict.access != "full":
        return f"It may not take this chat's writes: {plugin.verdict.reason}."
    if plugin.start and plugin.start.error:
        return f"It could not start: {describe_error(plugin.start.error)}"
    return ""
