"""How full a memory file is, and what keeps any of it from Hermes's prompt."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memhub import Agent, Problem
from memhub_bridge.entries import join, objection
from memhub_bridge.store import Contents, Policy, Store


@dataclass(frozen=True)
class Health:
    policy: Policy
    entries: list[str] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        if not self.policy.enabled:
            return {"enabled": False}
        usage = {"enabled": True, "chars": len(join(self.entries)), "limit": self.policy.limit}
        return usage | ({"warnings": list(map(str, self.warnings))} if self.warnings else {})


def examine(store: Store, agent: Agent) -> Health:
    policy = store.policy()
    if not policy.enabled:
        return Health(policy)
    contents = store.read()
    faults = _faults(store, policy, contents, agent) if contents else _misnamed(store)
    warnings = [Problem(message, cure, "warning") for message, cure in faults]
    return Health(policy, contents.entries if contents else [], warnings)


def _faults(
    store: Store, policy: Policy, contents: Contents, agent: Agent
) -> Iterator[tuple[str, str]]:
    resave = "Save it as UTF-8 without a BOM, as the bridge's next write will."
    if contents.encoding == "utf-8-sig":
        yield f"{store.path} starts with a BOM, so Hermes hides its first entry.", resave
    elif contents.encoding != "utf-8":
        yield f"{store.path} is {contents.encoding.upper()}, which Hermes cannot read.", resave
    if (chars := len(join(contents.entries))) > policy.limit:
        full = f"{store.path} has {chars:,} characters, and its limit is {policy.limit:,}."
        yield full, "Remove or shorten entries."
    for number, entry in enumerate(contents.entries, 1):
        if reason := objection(entry, agent):
            yield f"{store.path}, entry {number}: {reason}", "Reword or remove it."


def _misnamed(store: Store) -> Iterator[tuple[str, str]]:
    for path in store.path.parent.glob("*"):
        if path.name.upper() in (store.file.upper(), f"{store.file.upper()}.TXT"):
            yield f"Hermes does not read {path}.", f"Rename it to {store.file}."
