"""How full a memory file is, and what keeps any of it out of Hermes's prompt."""

from collections.abc import Iterator
from typing import Any

from memhub import Agent, Problem
from memhub_bridge.entries import objection
from memhub_bridge.store import Store


def usage(store: Store, agent: Agent) -> dict[str, Any]:
    """Return a memory file's entries, size, limit and warnings.

    If config.yaml turns the file off, its entries are not shown.
    """
    if not store.is_enabled():
        return {"entries": [], "enabled": False}
    entries, found = store.entries(), list(map(str, warnings(store, agent)))
    size = {"enabled": True, "chars": len(store.join(entries)), "limit": store.limit()}
    return {"entries": entries} | size | ({"warnings": found} if found else {})


def warnings(store: Store, agent: Agent) -> list[Problem]:
    """Return a warning for each reason that Hermes would not show all of the file."""
    faults = _faults(store, agent) if store.is_enabled() else ()
    return [Problem(message, fix, "warning") for message, fix in faults]


def _faults(store: Store, agent: Agent) -> Iterator[tuple[str, str]]:
    path, limit = store.path, store.limit()
    if not (contents := store.read()):
        for other in path.parent.glob("*"):
            if other.name.upper().removesuffix(".TXT") == path.name.upper():
                yield f"Hermes does not read {other}.", f"Rename it to {path.name}."
        return
    resave = "Save it as UTF-8 without a BOM, as the bridge's next write will."
    if contents.encoding == "utf-8-sig":
        yield f"{path} starts with a BOM, so Hermes hides its first entry.", resave
    elif contents.encoding != "utf-8":
        yield f"{path} is {contents.encoding.upper()}, which Hermes cannot read.", resave
    if (chars := len(store.join(contents.entries))) > limit:
        full = f"{path} has {chars:,} characters, and its limit is {limit:,}."
        yield full, "Remove or shorten entries."
    for number, entry in enumerate(contents.entries, 1):
        if reason := objection(entry, agent):
            yield f"{path}, entry {number}: {reason}", "Reword or remove it."
