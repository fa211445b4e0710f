"""The state of a home's plugins, and every problem that memhub knows of."""

import statistics
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, entry_points, version
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from memhub.api.hub_settings import settings_file, state_dir
from memhub.api.values import Problem
from memhub.hub.core import Hub
from memhub.hub.plugins import discovery
from memhub.hub.plugins.loading import as_problem
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.records import Record
from memhub.hub.writes.journal import Journal, JournalError, Row
from memhub.hub.writes.overflow import markers
from memhub.manage import maintenance, muting, pinning
from memhub.manage.hubs import terminal_session
from memhub.manage.learn.status import learning_problems

_RECENT_RECORDS = 200
_RECENT_FAULT_S = 24 * 3600
_MOST_FAULTS = 3
_BAD_OUTCOMES = ("late", "failed", "skipped")


def status(hub: Hub, install_problems: Iterable[Problem] = ()) -> dict[str, Any]:
    """Return the versions, each plugin's state, and all the problems that are known."""
    problems = list(hub.problems)
    try:
        rows = Journal.of(hub.home).rows()
        problems += Journal.of(hub.home).drop_problems()
    except JournalError as error:
        rows = []
        problems.append(Problem(str(error)))
    problems += [*_absent_plugins(hub, rows), *_unsaved_writes(hub.home), *install_problems]
    problems += [*muting.unmatched(hub), *pinning.problems(hub), *learning_problems(hub)]
    records = list(hub.records.newest_first())
    checks = _checks(hub)
    return {
        "version": version("memhub"),
        "home": str(hub.home),
        "python": sys.executable,
        "hermes": _hermes_version(),
        "problems": list(map(asdict, problems)),
        "plugins": {
            name: _plugin_status(
                hub,
                plugin,
                checks.get(plugin, []),
                [row for row in rows if row.plugin == name],
                records[:_RECENT_RECORDS],
            )
            for name, plugin in hub.plugins.items()
        },
        "could_enable": maintenance.could_enable(hub),
        "kept_out": last_kept_out(hub.home, records),
    }


def _plugin_status(
    hub: Hub, plugin: Plugin, checks: list[Problem], rows: list[Row], records: list[Record]
) -> dict[str, Any]:
    name = plugin.name
    timings = [ms for record in records if (ms := _outcome(record, name).get("ms"))]
    problems = [*plugin.problems, *checks, *_write_problems(name, rows)]
    if plugin.state == "on":
        problems += _recent_failures(name, _since_settings_changed(hub.home, records))
    if plugin.state == "disabled":
        problems.append(Problem("It is switched off.", maintenance.how_to_enable(name), "note"))
    elif variable := maintenance.overriding_variable(name):
        problems.append(
            Problem(f"`{variable}` keeps it on, whatever memhub.json says.", "", "note")
        )
    return {
        "state": plugin.state,
        "origin": plugin.origin or discovery.origin_of(name),
        "private": plugin.private if plugin.instance else None,
        "tools": sum(route.plugin is plugin for route in hub.toolbox.routes()),
        "median_ms": round(statistics.median(timings), 1) if timings else None,
        "slowest_ms": max(timings, default=None),
        "waiting": sum(not row.aside for row in rows),
        "set_aside": sum(row.aside for row in rows),
        "problems": [asdict(problem) for problem in dict.fromkeys(problems)],
    }


def _hermes_version() -> str | None:
    try:
        return version("hermes-agent")
    except PackageNotFoundError:
        return None


def last_kept_out(home: Path, newest_first: Iterable[Record]) -> Record | None:
    """Return the record of the last person who was refused the private plugins, if any."""
    records = _since_settings_changed(home, newest_first)
    return next((record for record in records if record["kind"] == "kept_out"), None)


def _since_settings_changed(home: Path, records: Iterable[Record]) -> list[Record]:
    """Drop the records from before memhub.json was last edited, since the edit may be their fix."""
    edited = path.stat().st_mtime if (path := settings_file(home)).exists() else 0
    return [record for record in records if record["time"] >= edited]


def _checks(hub: Hub) -> dict[Plugin, list[Problem]]:
    asked = [plugin for plugin in hub.plugins.values() if plugin.state in ("on", "unavailable")]
    answers = hub.dispatcher.gather(asked, "memhub_check", session=terminal_session(hub.home))
    return {
        plugin: [answer.problem] if answer.problem else list(map(as_problem, answer.value))
        for plugin, answer in answers.items()
    }


def _absent_plugins(hub: Hub, rows: Sequence[Row]) -> Iterator[Problem]:
    """Yield the plugins that are too new for this process, and those that left writes behind."""
    new = entry_points(group="memhub").names - discovery.installed().keys()
    for name in sorted(new):
        message = f"{name} was installed after the dashboard started."
        yield Problem(message, "Restart `hermes dashboard` to load it.", "warning")
    for name in sorted({row.plugin for row in rows} - {*hub.plugins, *new}):
        if not hub.refusal:
            message = f"Writes are waiting for {name}, which is no longer installed or enabled."
            fix = f"Bring it back, or delete them with `memhub retry {name} --discard`."
            yield Problem(message, fix, "warning")


def _write_problems(name: str, rows: Sequence[Row]) -> Iterator[Problem]:
    fix = f"Run `memhub retry {name}` to send them, or add `--discard` to delete them."
    if aside := [row for row in rows if row.aside]:
        message = f"Writes that kept failing and were set aside: {len(aside)}."
        yield Problem(f"{message} The last error: {aside[-1].error}", fix)
    if waiting := [row for row in rows if not row.aside and row.created < time.time() - 60]:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(waiting[0].created))
        yield Problem(f"Writes waiting: {len(waiting)}, since {since}.", fix, "warning")


def _unsaved_writes(home: Path) -> Iterator[Problem]:
    for name, found in markers(state_dir(home)).items():
        yield Problem(
            f"Writes for {name} that the journal could not take: {len(found)}. "
            "They were lost, unless the process that holds them in memory is still running.",
            f"If it is, free some space. If not, `memhub retry {name} --discard` clears this.",
        )


def _outcome(record: Record, plugin: str) -> Record:
    return dict(record["plugins"].get(plugin, {})) if record["kind"] == "turn" else {}


def _recent_failures(name: str, newest_first: Sequence[Record]) -> Iterator[Problem]:
    """Yield the failures of a plugin that is running, unless it has recovered since."""
    last = next(filter(None, (_outcome(record, name) for record in newest_first)), None)
    # A failure with no duration was a failure to load, and the plugin has loaded since.
    if last and last["status"] in _BAD_OUTCOMES and (last["ms"] or last["status"] != "failed"):
        yield Problem(f"In the last turn: {last['detail']}", level="warning")
    own = (record for record in newest_first if record.get("plugin") == name)
    faults: dict[str, float] = {}
    for record in takewhile(lambda record: record["kind"] != "recovered", own):
        if record["kind"] == "fault" and record["time"] > time.time() - _RECENT_FAULT_S:
            faults.setdefault(record["message"], record["time"])
    for message, moment in islice(faults.items(), _MOST_FAULTS):
        when = time.strftime("%H:%M", time.localtime(moment))
        yield Problem(f"At {when}: {message}", level="warning")
