"""The turns on record, and what became of one source in them."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.values import Source
from memhub.hub.core import Hub
from memhub.hub.recall import merge
from memhub.hub.recall.mutes import Muted
from memhub.hub.records import Record, Records
from memhub.manage import sources
from memhub.manage.muting import Mute
from memhub.manage.status import last_kept_out

# A source may have several items in a turn. The first of these that fits any is its verdict.
_VERDICTS = {
    merge.NAMED: "named",
    merge.NO_ROOM: "out of room",
    merge.SEEN: "already seen",
    merge.DUPLICATE: "duplicate",
    merge.MUTED: "muted",
    merge.TOO_WEAK: "too weak",
}
_ADVICE = {
    "named": "Its score was enough to name it, and not to quote it.",
    "out of room": "Raise `budget_chars` or the plugin's own limit, or mute what crowds it out.",
    "already seen": "The model still had it, from an earlier turn or the system prompt.",
}


def recent_turns(home: Path, last: int) -> dict[str, Any]:
    """The last real turns, oldest first, and who was last kept out."""
    records = list(Records(home).newest_first())
    turns = [each for each in records if each["kind"] == "turn" and each["door"] != "cli"]
    return {"turns": turns[:last][::-1], "kept_out": last_kept_out(home, records)}


def about(hub: Hub, what: str, plugin: str = "", last: int = 1) -> dict[str, Any]:
    """A source's state now, and its verdict in the last turns, trials included, oldest first."""
    try:
        match = sources.find(hub, what, plugin)
    except sources.UnknownSource as error:
        found = {"plugin": plugin, "source": what, "state": "not indexed"}
        return found | {"detail": str(error), "turns": []}
    if not (source := match.source):
        raise MemhubError(f"`{match.name}` is a folder. Name a note in it.")
    state: str = source.state
    detail = source.detail
    entry = Muted(hub.settings.muted.get(match.plugin, ())).entry_for(source.name)
    if entry and state == "indexed":
        state, detail = "muted", f"To undo: {Mute(match.plugin, entry).command('unmute')}"
    turns = []
    for turn in islice(
        (each for each in hub.records.newest_first() if each["kind"] == "turn"), last
    ):
        verdict, reason = _verdict(turn, match.plugin, source, state)
        said = {key: turn[key] for key in ("time", "who", "query")}
        turns.append(said | {"verdict": verdict, "detail": reason})
    found = {"plugin": match.plugin, "source": source.name, "state": state, "detail": detail}
    return found | {"turns": turns[::-1]}


def _verdict(turn: Record, plugin: str, source: Source, state: str) -> tuple[str, str]:
    outcome = turn["plugins"].get(plugin)
    if not outcome:
        return "not asked", turn["refusal"] or f"{plugin} took no part in that turn."
    if outcome["status"] not in ("ok", "silent"):
        return "hidden" if outcome["status"] == "off" else "no answer", outcome["detail"]
    if items := [item for item in outcome["items"] if _is_from(item, source)]:
        return _best(items)
    if state != "indexed":
        return state, ""
    with suppress(OSError):
        if source.path and source.path.stat().st_mtime > turn["time"]:
            return "changed since", "It was no candidate then, and has been written since."
    notes = [note for note in outcome["notes"] if source.name in note]
    if refusals := [note for note in notes if f"{source.name} is left out" in note]:
        return "left out", refusals[0]
    return "too weak", " ".join(["It was not among the candidates.", *notes[:2]])


def _is_from(item: Record, source: Source) -> bool:
    if "source" in item:
        return bool(item["source"] == source.name)
    return source.name in item["label"]  # As the first release recorded it.


def _best(items: list[Record]) -> tuple[str, str]:
    if quoted := [item for item in items if item["included"] and item["reason"] != merge.NAMED]:
        return "injected", _score(quoted)
    for reason, verdict in _VERDICTS.items():
        if fitting := [item for item in items if item["reason"].startswith(reason)]:
            advice = f"It is {fitting[0]['reason']}." if verdict == "duplicate" else ""
            return verdict, f"{_score(fitting)} {_ADVICE.get(verdict, advice)}".strip()
    return "left out", f"{items[0]['reason'].capitalize()}."


def _score(items: list[Record]) -> str:
    best = max(items, key=lambda item: item.get("score") or 0)
    if best.get("score") is None:
        return ""
    return f"It scored {best['score']:.2f}" + (f" ({best['basis']})." if best["basis"] else ".")
