"""The state of a home's hub, as plain data."""

import statistics
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from itertools import islice, starmap
from pathlib import Path
from typing import Any

from memhub.api.hub_settings import settings_file, state_dir
from memhub.api.session import Session
from memhub.api.values import Problem
from memhub.hub.core import Hub
from memhub.hub.plugins import discovery
from memhub.hub.plugins.loading import as_problem
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.records import Record
from memhub.hub.writes.journal import Journal, JournalError, Row
from memhub.hub.writes.overflow import markers
from memhub.manage import maintenance
from memhub.manage.hubs import terminal_session

_RECENT_RECORDS = 200
_RECENT_FAULT_S = 24 * 3600


def status(hub: Hub, install_problems: Iterable[Problem] = ()) -> dict[str, Any]:
    """Return the versions, each plugin's state, and all the problems that are known."""
    problems = list(hub.problems)
    try:
        rows = Journal.of(hub.home).rows()
    except JournalError as error:
        rows = []
        problems.append(Problem(str(error)))
    for name in sorted({row.plugin for row in rows} - set(hub.plugins)):
        if not hub.refusal:
            cure = f"Enable it again, or run `memhub retry {name} --discard`."
            problems.append(
                Problem(f"Writes are waiting for {name}, which is gone.", cure, "warning")
            )
    problems += starmap(_unsaved, markers(state_dir(hub.home)).items())
    history = list(hub.records.newest_first())
    recent = history[:_RECENT_RECORDS]
    checks = _checks(hub, terminal_session(hub.home))
    routes = hub.toolbox.routes()
    plugins = {}
    for name, plugin in hub.plugins.items():
        own_rows = [row for row in rows if row.plugin == name]
        turns = [r["plugins"][name] for r in recent if name in r.get("plugins", {}) and "ms" in r]
        timings = [turn["ms"] for turn in turns if turn["ms"]]
        found = [*plugin.problems, *checks.get(plugin, ()), *_write_problems(name, own_rows)]
        if plugin.state == "on":
            found += _recent_problems(name, turns, recent)
        plugins[name] = {
            "state": plugin.state,
            "origin": plugin.origin or discovery.origin_of(name),
            "private": plugin.private if plugin.instance else None,
            "tools": sum(route.plugin is plugin for route in routes),
            "median_ms": round(statistics.median(timings), 1) if timings else None,
            "slowest_ms": max(timings, default=None),
            "waiting": sum(not row.aside for row in own_rows),
            "set_aside": sum(row.aside for row in own_rows),
            "problems": [asdict(problem) for problem in dict.fromkeys(found)],
        }
    return {
        "version": version("memhub"),
        "home": str(hub.home),
        "python": sys.executable,
        "hermes": _hermes_version(),
        "problems": [asdict(problem) for problem in (*problems, *install_problems)],
        "plugins": plugins,
        "could_enable": maintenance.could_enable(hub),
        "kept_out": last_kept_out(hub.home, history),
    }


def _hermes_version() -> str | None:
    try:
        return version("hermes-agent")
    except PackageNotFoundError:
        return None


def last_kept_out(home: Path, newest_first: Sequence[Record]) -> Record | None:
    """Under today's settings: an older record would make a cure look as if it had failed."""
    edited = path.stat().st_mtime if (path := settings_file(home)).exists() else 0
    kept_out = (record for record in newest_first if record["kind"] == "kept_out")
    return next((record for record in kept_out if record["time"] >= edited), None)


def _checks(hub: Hub, session: Session) -> dict[Plugin, list[Problem]]:
    asked = [plugin for plugin in hub.plugins.values() if plugin.state in ("on", "unavailable")]
    return {
        plugin: [answer.problem] if answer.problem else list(map(as_problem, answer.value))
        for plugin, answer in hub.dispatcher.gather(asked, "memhub_check", session=session).items()
    }


def _write_problems(name: str, rows: Sequence[Row]) -> Iterator[Problem]:
    cure = f"Run `memhub retry {name}` to send them, or add `--discard`."
    if aside := [row for row in rows if row.aside]:
        yield Problem(f"Writes set aside: {len(aside)}. The last error: {aside[-1].error}", cure)
    if waiting := [row for row in rows if not row.aside and row.created < time.time() - 60]:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(waiting[0].created))
        yield Problem(f"Writes waiting: {len(waiting)}, since {since}.", cure, "warning")


def _unsaved(name: str, found: Sequence[Path]) -> Problem:
    return Problem(
        f"Writes for {name} that the journal could not take: {len(found)}. "
        "They were lost, unless the process that holds them in memory is still running.",
        f"If it is, free some space. If not, `memhub retry {name} --discard` clears this.",
    )


def _recent_problems(
    name: str, turns: Sequence[Record], recent: Sequence[Record]
) -> Iterator[Problem]:
    if turns and turns[0]["status"] in ("late", "failed", "skipped"):
        yield Problem(f"In the last turn: {turns[0]['detail']}", level="warning")
    faults = {
        record["message"]: record["time"]
        for record in reversed(recent)
        if record["kind"] == "fault" and record["plugin"] == name
        if record["time"] > time.time() - _RECENT_FAULT_S
    }
    for message in islice(sorted(faults, key=faults.__getitem__, reverse=True), 3):
        when = time.strftime("%H:%M", time.localtime(faults[message]))
        yield Problem(f"At {when}: {message}", level="warning")
