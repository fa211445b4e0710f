"""The commands behind `/memhub`, worded for a chat's narrow screen."""

import re
from collections.abc import Iterator

from memhub.api.errors import MemhubError
from memhub.api.forgetting import Trace
from memhub.api.session import Session
from memhub.hermes import off_record
from memhub.hub.access import describe
from memhub.manage import cost, muting, pinning, why, why_report
from memhub.manage import forget as forgetting
from memhub.manage.forget import report as forget_report
from memhub.manage.hubs import load_hub
from memhub.manage.turns import recorded_turns

USAGE = """/memhub why: what the last turn was given
/memhub why NOTE: why a note did not come up
/memhub cost: what memhub adds to requests
/memhub mute WHAT, unmute WHAT: stop injecting a note, folder, skill or chat
/memhub pin WHAT, unpin WHAT: give a note or a section to every conversation
/memhub forget TEXT: list what holds the text
/memhub off, on: keep this chat off the record, or put it back"""

_MOST_LISTED = 5
_last_plans: dict[tuple[object, ...], tuple[str, list[Trace]]] = {}
"""The text and the list last shown to each person. `--yes` for that text erases nothing else."""


def reply(session: Session, text: str) -> list[str]:
    """Return the lines that answer what the owner typed after `/memhub`."""
    command, *rest = text.split(maxsplit=1) or [""]
    commands = {"why": _why, "cost": _cost, "mute": _mute, "unmute": _unmute, "forget": _forget}
    commands |= {"pin": _pin, "unpin": _unpin, "off": _off, "on": _on}
    if not (run := commands.get(command.lower())):
        return USAGE.splitlines()
    try:
        return list(run(session, "".join(rest).strip()))
    except (MemhubError, OSError) as error:
        return [str(error)]


def _unquoted(text: str) -> str:
    """Remove the quotes around a text. None are needed, but people type them."""
    return text[1:-1] if re.fullmatch(r"[\"'“‘].+[\"'”’]", text) else text


def _source_and_plugin(text: str) -> tuple[str, str]:
    what, *plugin = re.split(r"\s+--plugin[\s=]+", text, maxsplit=1)
    return _unquoted(what), "".join(plugin)


def _why(session: Session, text: str) -> Iterator[str]:
    if text:
        found = why.about(load_hub(session.home), *_source_and_plugin(text), viewer=session)
        yield from why_report.source_lines(found)
        return
    turns = [turn for turn in recorded_turns(session) if not (turn["trial"] or turn["private"])]
    if not turns:
        yield "No turn is on record yet. Send a message, then ask again."
        return
    turn = next((each for each in turns if each["who"] == describe(session)), turns[0])
    yield why_report.heading(turn)
    yield from why_report.turn_lines(turn)


def _cost(session: Session, text: str) -> Iterator[str]:
    report = cost.cost(load_hub(session.home), viewer=session)
    yield cost.summary(report)
    for name, plugin in report["plugins"].items():
        turns = f"{plugin['spoke']} of {plugin['turns']} turns"
        yield f"{name}: {plugin['chars']:,}, with recall in {turns}"
    if report["sources"]:
        yield "What cost most:"
    for each in report["sources"][:_MOST_LISTED]:
        yield f"  {each['chars']:,}: {each['source']}"
    if report["wasted"]:
        yield "Recalled often, and rarely useful:"
    for each in report["wasted"][:_MOST_LISTED]:
        yield f"  /memhub mute {each['source']}"


def _mute(session: Session, text: str) -> Iterator[str]:
    if text:
        muted = muting.mute(load_hub(session.home), *_source_and_plugin(text), session)
        yield f"Muted {muted.source} in {muted.plugin}. Tools still find it."
        yield f"To undo: /memhub unmute {muted.source}"
    else:
        mutes = muting.visible(load_hub(session.home), session)
        yield from [f"{each.plugin}: {each.source}" for each in mutes] or ["Nothing is muted."]


def _unmute(session: Session, text: str) -> Iterator[str]:
    for each in muting.unmute(load_hub(session.home), *_source_and_plugin(text), session):
        yield f"Unmuted {each.source} in {each.plugin}."


def _pin(session: Session, text: str) -> Iterator[str]:
    hub = load_hub(session.home)
    if text:
        yield f"Pinned {pinning.pin(hub, *_source_and_plugin(text), session).name}."
    pins = pinning.pinned(hub, session)
    yield from (f"{each.name}: {each.problem or each.chars}" for each in pins if not text)
    yield pinning.summary(pins)


def _unpin(session: Session, text: str) -> Iterator[str]:
    for each in pinning.unpin(load_hub(session.home), *_source_and_plugin(text), session):
        yield f"Unpinned {each.name}."


def _forget(session: Session, text: str) -> Iterator[str]:
    text, *keep = re.split(r"(?:\s+|^)--keep[\s=]+", text, maxsplit=1)
    is_sure = "--yes" in f"{text} {''.join(keep)}".split()
    phrase = _unquoted(" ".join(word for word in text.split() if word != "--yes"))
    hub, person = load_hub(session.home), (session.home, describe(session))
    shown_for, traces = _last_plans.pop(person, ("", []))
    if is_sure and shown_for == phrase:
        ids = forget_report.ticked(traces, re.findall(r"\d+", "".join(keep)))
    elif is_sure and not keep:
        ids = None
    else:
        traces = forgetting.plan(hub, session, phrase)
        _last_plans[person] = (phrase, traces)
        yield from forget_report.lines(traces, numbered=True)
        if any(trace.can_be_chosen or trace.is_copy for trace in traces):
            yield f"Nothing was changed. To erase for good: /memhub forget {phrase} --yes"
            yield "To keep some, add their numbers: --keep 1 3"
        return
    outcome = forgetting.apply(hub, session, phrase, ids)
    yield from forget_report.lines(outcome.traces)
    yield from [forget_report.skipped_line(outcome.skipped)] * bool(outcome.skipped)


def _off(session: Session, text: str) -> Iterator[str]:
    off_record.go_off_record(session)
    yield "This chat is off the record until /memhub on, or until you start a new one."
    yield "memhub recalls and keeps nothing. Hermes still stores the chat itself."


def _on(session: Session, text: str) -> Iterator[str]:
    was_off = off_record.go_on_record(session)
    yield "This chat is back on the record." if was_off else "This chat is on the record already."
