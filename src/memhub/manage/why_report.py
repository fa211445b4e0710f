"""The answers of `why` in words, for the command line and `/memhub`."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from memhub.hub.recall import merge

Json = Mapping[str, Any]

_MOST_INCLUDED = 6
_MOST_LEFT_OUT = 3


def heading(turn: Json) -> str:
    """Return one line that says when a message was sent, by whom, and how it began."""
    who = "a trial" if turn["trial"] else "the terminal" if turn["who"] == "cli" else turn["who"]
    message = "(a private chat)" if turn.get("private") else f'"{shortened(turn["query"], 70)}"'
    return f"{clock(turn['time'])}, {who}: {message}"


def turn_summary(turn: Json) -> str:
    """Return one line that names what was added to a turn."""
    names = dict.fromkeys(item_name(item) for item in _items(turn) if item["included"])
    if not names:
        return turn["refusal"] or f"Added {_size(turn)}."
    return shortened(f"Added {', '.join(names)}", 96)


def turn_lines(turn: Json) -> Iterator[str]:
    """Yield what was added to a turn and what came closest, in a few lines."""
    yield turn["refusal"] or f"memhub added {_size(turn)}."
    best: dict[str, Json] = {}
    for item in _items(turn):
        best.setdefault(item_name(item), item)
    added = [_added_line(item) for item in best.values() if item["included"]]
    left_out = [
        f"  Left out {name}: {item['reason']}"
        for name, item in best.items()
        if not item["included"]
    ]
    for lines, most in ((added, _MOST_INCLUDED), (left_out, _MOST_LEFT_OUT)):
        yield from lines[:most]
        if len(lines) > most:
            yield f"  ... and {len(lines) - most} more"
    for name, outcome in turn["plugins"].items():
        if outcome["detail"]:
            yield f"{name} gave nothing. {outcome['detail']}"


def _size(turn: Json) -> str:
    return f"{turn['chars']:,} characters" if turn["chars"] else "nothing"


def _items(turn: Json) -> list[Json]:
    """Return every plugin's items: the quoted, the named, then the rest, each best first."""
    return sorted(
        (item for outcome in turn["plugins"].values() for item in outcome["items"]),
        key=lambda i: (not i["included"], i["reason"] == merge.NAMED, -(i.get("score") or 0)),
    )


def _added_line(item: Json) -> str:
    verb = "Named" if item["reason"] == merge.NAMED else "Quoted"
    return f"  {verb} {item_name(item)}" + (f" ({item['basis']})" if item.get("basis") else "")


def source_lines(found: Json) -> Iterator[str]:
    """Yield a source's state now, and what happened to it in each turn."""
    yield f"{found['source']} is {found['state']}. {found['detail']}".strip()
    for turn in found["turns"]:
        if turn["verdict"] != found["state"] or turn["detail"]:
            yield heading(turn)
            yield f"  {turn['verdict'].capitalize()}. {turn['detail']}".rstrip()
    if found["state"] == "indexed" and not found["turns"]:
        yield "No turn is on record yet. Send a message, then ask again."


def item_name(item: Json) -> str:
    """Return the item's source, which is what `mute` takes, or else its label and first words."""
    parts = (item["label"].lstrip("# "), shortened(item["excerpt"], 40))
    return str(item.get("source") or ": ".join(filter(None, parts)))


def shortened(text: str, chars: int) -> str:
    """Return the text on one line, cut to about this length."""
    text = " ".join(text.split())
    return text if len(text) <= chars else f"{text[:chars].rstrip()}…"


def clock(moment: float) -> str:
    """Return a timestamp as the local date and time."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
