"""Changing a memory file by whole entries, under Hermes's lock, limits and approval gate."""

import json
import secrets
import time
from dataclasses import dataclass

from memhub import Agent, ToolError, Write, write_text
from memhub_bridge import entries
from memhub_bridge.locking import locked
from memhub_bridge.store import Policy, Store


@dataclass(frozen=True)
class Edit:
    write: Write
    """What was asked, with the whole of any displaced entry as `old_text`."""
    chars: int
    limit: int
    saved: bool = False
    pending_id: str = ""


def add(store: Store, entry: str, old_text: str, agent: Agent) -> Edit:
    policy = _writable(store)
    entry, old_text = entries.tidy(entry), entries.tidy(old_text)
    if len(entry) > policy.limit and not old_text:
        raise _full(store, policy, len(entry), "That entry alone has")
    entries.check(entry, agent)
    return _apply(
        store, policy, Write("replace" if old_text else "add", store.name, entry, old_text)
    )


def remove(store: Store, old_text: str) -> Edit:
    return _apply(store, _writable(store), Write("remove", store.name, "", entries.tidy(old_text)))


def _writable(store: Store) -> Policy:
    if not (policy := store.policy()).enabled:
        raise ToolError(
            f"{store.file} is turned off. To use it, set `memory.{store.switch}: true` in "
            f"{store.host.home / 'config.yaml'}."
        )
    return policy


def _apply(store: Store, policy: Policy, asked: Write) -> Edit:
    with locked(store.path):
        before = store.entries()
        if asked.action == "add":
            old, after = "", [*before, asked.content]
        else:
            old = entries.find(before, asked.old_text, store.file)
            after = [asked.content if entry == old else entry for entry in before]
        after = list(dict.fromkeys(filter(None, after)))
        write = Write(asked.action, store.name, asked.content, old)
        chars, text = len(entries.join(before)), entries.join(after)
        if after == before:
            return Edit(write, chars, policy.limit)
        # A store that is over its limit may still shrink.
        if len(text) > max(policy.limit, chars):
            raise _full(store, policy, len(text), "With that entry it would have")
        if policy.needs_approval:
            return Edit(write, chars, policy.limit, pending_id=_stage(store, write))
        write_text(store.path, text)
        return Edit(write, len(text), policy.limit, saved=True)


def _full(store: Store, policy: Policy, chars: int, subject: str) -> ToolError:
    return ToolError(
        f"The limit of {store.file} is {policy.limit:,} characters. {subject} {chars:,}. Shorten "
        f"it, merge or remove other entries, or raise `memory.{store.limit_key}` in config.yaml."
    )


def _stage(store: Store, write: Write) -> str:
    """Leave the write where Hermes's `/memory pending` finds it."""
    pending_id = secrets.token_hex(4)
    gist = " -> ".join(entries.preview(text) for text in (write.old_text, write.content) if text)
    record = {
        "id": pending_id,
        "subsystem": "memory",
        "action": write.action,
        "summary": f"{write.action} ({store.file}, through memhub): {gist}",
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
    path = store.host.home / "pending" / "memory" / f"{pending_id}.json"
    write_text(path, json.dumps(record, ensure_ascii=False, indent=2))
    return pending_id
