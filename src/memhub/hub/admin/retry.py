"""Dealing with writes that were set aside, or whose chat never came back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from memhub._session import Agent, Session
from memhub.hub.core import Hub
from memhub.hub.plugins.calls import describe_error
from memhub.hub.writes.journal import Journal, Row
from memhub.hub.writes.superseding import remainder

_PATIENCE_S = 10.0


@dataclass
class Retried:
    delivered: int = 0
    superseded: int = 0
    discarded: int = 0
    left: list[str] = field(default_factory=list)
    """One line for each write that is still there."""


def discard(home: Path, plugin: str = "") -> Retried:
    journal = Journal.of(home)
    if rows := _rows(journal, plugin):
        journal.delete(row.id for row in rows)
    return Retried(discarded=len(rows))


def retry(home: Path, build: Callable[[], Hub], agent: Agent, plugin: str = "") -> Retried:
    """Deliver each row in a hub that is started for the person and chat that it came from."""
    journal = Journal.of(home)
    rows = _rows(journal, plugin)
    if not rows:
        return Retried()
    owed = {r.id: remainder(r.change, r.superseded) if r.aside else r.change for r in rows}
    superseded = [id_ for id_, change in owed.items() if change is None]
    journal.delete(superseded)
    rows = [replace(row, change=change) for row in rows if (change := owed[row.id])]
    excuses: dict[int, str] = {}
    for scope in dict.fromkeys(row.scope for row in rows):
        chat = [row for row in rows if row.scope == scope]
        journal.revive(chat)
        hub = build()
        session = Session(home, **chat[-1].session, agent=agent)
        hub.start(session, only={row.plugin for row in chat}, scope=scope)
        waiting = len(journal.rows())
        while not hub.flush(_PATIENCE_S) and waiting > (waiting := len(journal.rows())):
            pass
        hub.stop()
        excuses |= {row.id: _excuse(hub, row.plugin) for row in chat}
    left = [row for row in journal.rows() if row.id in excuses]
    lines = [
        f"{r.plugin}: {excuses[r.id] or r.error or 'It did not answer in time.'}" for r in left
    ]
    return Retried(len(rows) - len(left), len(superseded), left=lines)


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
