"""The answers of `why` in words, for the command line and `/memhub`."""

import time
from collections.abc import Iterator, Mapping
from typing import Any


def turn_heading(turn: Mapping[str, Any]) -> str:
    return f"{clock(turn['time'])}  {turn['who']}: {turn['query'][:100]!r}"


def source_lines(found: Mapping[str, Any]) -> Iterator[str]:
    """What became of one source, in words."""
    yield " ".join(f"{found['source']} is {found['state']}. {found['detail']}".split())
    for turn in (each for each in found["turns"] if each["verdict"] != found["state"]):
        yield turn_heading(turn)
        yield "  " + " ".join(f"{turn['verdict'].capitalize()}. {turn['detail']}".split())
    if found["state"] == "indexed" and not found["turns"]:
        yield "No turn is on record yet. Run `memhub prefetch TEXT`, then ask again."


def item_name(item: Mapping[str, Any]) -> str:
    return str(item.get("source") or item["label"].lstrip("# "))


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
