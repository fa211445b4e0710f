"""What plugins have captured or proposed, and the owner's decisions on it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.values import FollowUp, Review
from memhub.hub.access import identify
from memhub.hub.core import Hub
from memhub.manage import maintenance
from memhub.manage.hubs import started, terminal_session

Json = dict[str, Any]

ANSWER = "answer"
EDIT = "edit"
FOLLOW_UP = "follow-up"


def pending(hub: Hub) -> Json:
    """Return the entries that wait, those whose decision can be undone, and any plugin's error.

    The newest entries come first. `inactive` says which plugins could not be asked, and why.
    """
    entries, problems = [], []
    for plugin in hub.plugins:
        try:
            entries += [_as_json(hub, plugin, entry) for entry in _entries(hub, plugin).values()]
        except MemhubError as error:
            problems.append(str(error))
    entries.sort(key=lambda entry: entry["day"], reverse=True)
    return {
        "entries": [entry for entry in entries if not entry["decision"]],
        "decided": [entry for entry in entries if entry["decision"]],
        "problems": problems,
        "inactive": list(maintenance.inactive(hub).values()),
    }


def decide(
    hub: Hub, plugin: str, id: str, choice: str, answer: str = "", *, digest: str
) -> Json | None:
    """Carry out one of an entry's choices, and return the entry as it is now, if it is listed.

    `digest` is the one that was shown with the entry. `answer` is the text for an answer or an
    edit. The hub must not be started.
    """
    _carry_out(hub, plugin, _as_shown(_entries(hub, plugin), id, digest), choice, answer)
    entry = _entries(hub, plugin).get(id)
    return _as_json(hub, plugin, entry) if entry else None


def decide_all(hub: Hub, choice: str, shown: Iterable[Mapping[str, Any]]) -> Json:
    """Make one choice for each of the entries that were shown, skipping any that has changed.

    Each needs its `plugin`, `id` and `digest`. Returns how many were decided, and the errors.
    """
    entries_of = cache(lambda plugin: _entries(hub, plugin))
    count, problems = 0, []
    for each in shown:
        try:
            entry = _as_shown(entries_of(each["plugin"]), each["id"], each["digest"])
            _carry_out(hub, each["plugin"], entry, choice, "")
            count += 1
        except MemhubError as error:
            problems.append(str(error))
    return {"count": count, "problems": problems}


def _entries(hub: Hub, name: str) -> dict[str, Review]:
    plugin = maintenance.find(hub, name)
    if plugin.state != "on" or not plugin.implements("memhub_review"):
        return {}
    with maintenance.reporting(plugin, "memhub_review"):
        entries = hub.dispatcher.invoke(plugin, "memhub_review")
        if not all(isinstance(entry, Review) for entry in entries):
            raise MemhubError("memhub_review must give memhub.Review objects.")
    may_see = identify(terminal_session(hub.home), hub.settings).may_see
    return {entry.id: entry for entry in entries if may_see(entry.audience, on_request=True)}


def _as_shown(entries: Mapping[str, Review], id: str, digest: str) -> Review:
    """Return the entry with this id. Raises unless it still reads as it did when it was shown."""
    if id not in entries:
        raise MemhubError(f"`{id}` no longer waits for review. List the entries again.")
    if _digest(entries[id]) != digest:
        raise MemhubError(f"`{id}` has changed since it was shown. Read it again, then decide.")
    return entries[id]


def _carry_out(hub: Hub, plugin: str, entry: Review, choice: str, text: str) -> None:
    if choice not in _choices(entry):
        raise MemhubError(f"The choices are: {', '.join(_choices(entry))}.")
    if choice == FOLLOW_UP and entry.follow_up:
        return _call_tool(hub, entry.follow_up)
    takes_text = {ANSWER: entry.answer, EDIT: entry.edit}.get(choice)
    if takes_text and not text.strip():
        raise MemhubError(f"The {choice} is empty. Type some text, or make another choice.")
    with maintenance.reporting(hub.plugins[plugin], "memhub_review"):
        if takes_text:
            takes_text(text.strip())
        else:
            entry.choices[choice]()


def _call_tool(hub: Hub, follow_up: FollowUp) -> None:
    with started(hub):
        result = json.loads(hub.call(follow_up.tool, dict(follow_up.arguments)))
    if isinstance(result, dict) and "error" in result:
        raise MemhubError(f"The change was not made, so make it by hand. {result['error']}")
    if isinstance(result, dict) and result.get("status") == "staged":
        raise MemhubError(f"The change waits for approval. {result.get('note', '')}".strip())


def _choices(entry: Review) -> list[str]:
    optional = {EDIT: entry.edit, FOLLOW_UP: entry.follow_up}
    return [ANSWER] * bool(entry.answer) + [*entry.choices, *filter(optional.get, optional)]


def _digest(entry: Review) -> str:
    shown = json.dumps([entry.title, entry.text, entry.quotation, entry.decision])
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def _as_json(hub: Hub, plugin: str, entry: Review) -> Json:
    mask = hub.records.mask
    return {
        "plugin": plugin,
        "id": entry.id,
        "kind": entry.kind,
        "title": mask(entry.title),
        "text": mask(entry.text),
        "quotation": mask(entry.quotation),
        "day": entry.day,
        "chat": mask(entry.chat),
        "decision": entry.decision,
        "follow_up": entry.follow_up.question if entry.follow_up else "",
        "choices": _choices(entry),
        "digest": _digest(entry),
    }
