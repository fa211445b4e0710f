"""What was recalled in recent turns, and why one note, skill or chat was or was not."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.session import Session
from memhub.api.values import Source
from memhub.hub.core import Hub
from memhub.hub.recall import merge
from memhub.hub.recall.mutes import Muted
from memhub.hub.records import Record, Records
from memhub.manage import sources
from memhub.manage.hubs import terminal_session
from memhub.manage.muting import Mute
from memhub.manage.status import last_kept_out
from memhub.manage.turns import recorded_turns

# A source may have several items in a turn. The first reason that any of them has is reported.
_VERDICTS = {
    merge.NAMED: ("named", "That was enough to name it, but not to quote it."),
    merge.NO_ROOM: ("out of room", "Raise `budget_chars`, or mute what takes its place."),
    merge.SEEN: ("already seen", "The model had it from an earlier turn or the system prompt."),
    merge.DUPLICATE: ("duplicate", "It was {reason}."),
    merge.MUTED: ("muted", ""),
    merge.TOO_WEAK: ("too weak", ""),
}


def recent_turns(home: Path, last: int) -> dict[str, Any]:
    """Return the last real turns, oldest first, and the last person who was refused recall."""
    turns = (turn for turn in recorded_turns(terminal_session(home)) if not turn["trial"])
    kept_out = last_kept_out(home, Records(home).newest_first())
    return {"turns": list(islice(turns, last))[::-1], "kept_out": kept_out}


def about(
    hub: Hub, what: str, plugin: str = "", last: int = 1, viewer: Session | None = None
) -> dict[str, Any]:
    """Return a source's state now, and what happened to it in the last turns, oldest first.

    The turns include trials. The viewer is the person at the terminal, unless one is given.
    """
    viewer = viewer or terminal_session(hub.home)
    try:
        match, _ = sources.find_section(hub, what, plugin, viewer)
    except sources.UnknownSource as error:
        unknown = {"plugin": plugin, "source": what, "state": "not indexed"}
        return unknown | {"detail": str(error), "turns": []}
    if not (source := match.source):
        raise MemhubError(f"`{match.name}` is a folder. Name a note in it.")
    found = {"source": source.name, "state": source.state, "detail": source.detail}
    entry = Muted(hub.settings.muted.get(match.plugin, ())).entry_for(source.name)
    if entry and source.state == "indexed":
        undo = Mute(match.plugin, entry).command("unmute")
        found |= {"state": "muted", "detail": f"To recall it again, run `{undo}`."}
    turns = []
    for turn in islice((each for each in recorded_turns(viewer) if not each["private"]), last):
        verdict, detail = _verdict(turn, match.plugin, source)
        message = {key: turn[key] for key in ("time", "who", "query", "trial")}
        turns.append(message | {"verdict": verdict, "detail": detail.strip()})
    return {"plugin": match.plugin, **found, "turns": turns[::-1]}


def _verdict(turn: Record, plugin: str, source: Source) -> tuple[str, str]:
    """Return a word or two for what happened to the source in that turn, and the explanation."""
    if not (outcome := turn["plugins"].get(plugin)):
        return "not asked", turn["refusal"] or f"{plugin} was not running at the time."
    if outcome["status"] not in ("ok", "silent"):
        return "hidden" if outcome["status"] == "off" else "no answer", outcome["detail"]
    if items := [item for item in outcome["items"] if _is_from(item, source)]:
        return _verdict_on_items(items)
    if Muted(turn.get("muted", {}).get(plugin, ()))(source.name):
        return "muted", ""
    for note in outcome.get("left_out", ()):
        if note["source"] == source.name:
            return "left out", note["text"]
    with suppress(OSError):
        if source.path and source.path.stat().st_mtime > turn["time"]:
            return "changed since", "It did not match then, and has been edited since."
    if source.state != "indexed":
        return source.state, ""
    return "too weak", "It was not among the best matches for this message."


def _is_from(item: Record, source: Source) -> bool:
    # The first release recorded only the label.
    return bool(item["source"] == source.name) if "source" in item else source.name in item["label"]


def _verdict_on_items(items: list[Record]) -> tuple[str, str]:
    if quoted := [item for item in items if item["included"] and item["reason"] != merge.NAMED]:
        return "injected", _describe_score(quoted)
    for reason, (verdict, explanation) in _VERDICTS.items():
        if found := [item for item in items if item["reason"].startswith(reason)]:
            return verdict, f"{_describe_score(found)} {explanation.format_map(found[0])}"
    return "left out", f"{items[0]['reason'].capitalize()}."


def _describe_score(items: list[Record]) -> str:
    best = max(items, key=lambda item: item.get("score") or 0)
    if best.get("score") is None:
        return ""
    return f"It scored {best['score']:.2f}" + (f" ({best['basis']})." if best["basis"] else ".")
