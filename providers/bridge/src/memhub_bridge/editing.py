"""Changing a memory file by whole entries, under Hermes's lock, limits and approval gate."""

import json
import secrets
import time
from dataclasses import dataclass

from memhub import Agent, ToolError, Write, write_text
from memhub_bridge import entries
from memhub_bridge.locking import locked
from memhub_bridge.store import Store


@dataclass(frozen=True)
class Edit:
    """The result of one change: saved, waiting for approval, or neither if nothing differs."""

    write: Write
    """The requested change. Its `old_text` is the whole entry that was replaced or removed."""
    chars: int
    limit: int
    saved: bool = False
    pending_id: str = ""


def add(store: Store, entry: str, old_text: str, agent: Agent) -> Edit:
    """Add an entry, or with `old_text` put it in place of the entry that has that text."""
    _require_enabled(store)
    entry, old_text = entries.tidy(entry), entries.tidy(old_text)
    if len(entry) > store.limit() and not old_text:
        raise _full(store, len(entry), "That entry alone has")
    entries.check(entry, agent)
    return _apply(store, Write("replace" if old_text else "add", store.target, entry, old_text))


def remove(store: Store, old_text: str) -> Edit:
    """Remove the entry that has this text."""
    _require_enabled(store)
    return _apply(store, Write("remove", store.target, "", entries.tidy(old_text)))


def _require_enabled(store: Store) -> None:
    if not store.is_enabled():
        raise ToolError(
            f"{store.path.name} is turned off. To use it, set `memory.{store.switch}: true` in "
            f"{store.home / 'config.yaml'}."
        )


def _apply(store: Store, asked: Write) -> Edit:
    limit, needs_approval = store.limit(), store.needs_approval()
    with locked(store.path):
        before = store.entries()
        if asked.action == "add":
            old, after = "", [*before, asked.content]
        else:
            old = entries.find(before, asked.old_text, store.path.name)
            after = [asked.content if entry == old else entry for entry in before]
        after = list(dict.fromkeys(filter(None, after)))
        write = Write(asked.action, store.target, asked.content, old)
        chars, text = len(store.join(before)), store.join(after)
        if after == before:
            return Edit(write, chars, limit)
        # A store that is over its limit may still shrink.
        if len(text) > max(limit, chars):
            raise _full(store, len(text), "With that entry it would have")
        if needs_approval:
            return Edit(write, chars, limit, pending_id=_stage(store, write))
        write_text(store.path, text)
        return Edit(write, len(text), limit, saved=True)


def _full(store: Store, chars: int, subject: str) -> ToolError:
    return ToolError(
        f"The limit of {store.path.name} is {store.limit():,} characters. {subject} {chars:,}. "
        "Shorten it, merge or remove other entries, or "
        f"raise `memory.{store.limit_key}` in config.yaml."
    )


def _stage(store: Store, write: Write) -> str:
    """Store the write where Hermes's `/memory pending` finds it, and return its id."""
    pending_id = secrets.token_hex(4)
    gist = " -> ".join(entries.preview(text) for text in (write.old_text, write.content) if text)
    record = {
        "id": pending_id,
        "subsystem": "memory",
        "action": write.action,
        "summary": f"{write.action} ({store.path.name}, through memhub): {gist}",
        "origin": "foreground",
        "created_at": time.time(),
        "payload": {
            "action": write.action,
            "target": write.target,
            "content": write.content or None,
            "old_text": write.old_text or None,
            # Later versions approve a change only to the whole entry that was reviewed.
            "matched_entry": write.old_text or None,
        },
    }
    path = store.home / "pending" / "memory" / f"{pending_id}.json"
    write_text(path, json.dumps(record, ensure_ascii=False, indent=2))
    return pending_id
