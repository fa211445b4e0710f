"""One turn's recall: ask the plugins in parallel, rank and merge, and record each item's result."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from memhub.api.block import lay_out, sanitized
from memhub.api.errors import MemhubError
from memhub.api.values import Deadline, Item, Turn
from memhub.hub.access import RECALLS
from memhub.hub.conversation import Conversation
from memhub.hub.forgetting.filtering import filter_items
from memhub.hub.masking import mask_item
from memhub.hub.plugins.dispatch import MAX_ITEMS, Pending, as_items
from memhub.hub.plugins.plugin import LONGEST_PREFETCH_S, Plugin
from memhub.hub.recall import pins
from memhub.hub.recall.duplicates import Seen
from memhub.hub.recall.merge import MUTED, TOO_WEAK, ItemResult, Part, merge
from memhub.hub.recall.mutes import Mutes
from memhub.hub.recall.ordering import by_precedence
from memhub.hub.recall.ranking import rank

MAX_MESSAGE_CHARS = 200_000


@dataclass(frozen=True)
class Outcome:
    """What one plugin did in one turn."""

    status: str
    """`ok`, `silent`, `late`, `failed`, `skipped` or `off`."""
    detail: str = ""
    milliseconds: float = 0.0
    chars: int = 0
    results: list[ItemResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The lines that the plugin passed to `explain`."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The `notes` that say why a source was left out, by source."""

    def as_json(self) -> dict[str, Any]:
        items = [
            {
                "label": result.item.label[:300],
                "section": result.item.section[:60],
                "excerpt": _excerpt(result.item),
                "chars": len(result.item.text),
                "source": result.item.source[:1000],
                "score": result.item.score and round(result.item.score, 3),
                "basis": result.item.basis[:200],
                "audience": result.item.audience and result.item.audience.to_json(),
                "included": result.included,
                "reason": result.reason,
            }
            for result in self.results
        ]
        return {
            "status": self.status,
            "detail": self.detail,
            "ms": self.milliseconds,
            "chars": self.chars,
            "items": items,
            "notes": [note[:500] for note in self.notes[:50]],
            "left_out": [
                {"source": source[:1000], "text": text[:500]}
                for source, text in islice(self.left_out.items(), 50)
            ],
        }


_SILENT = Outcome("silent")


def _excerpt(item: Item) -> str:
    """Return the start of an item for the records, but never text that was removed from memory."""
    if item.standing.startswith("removed"):
        return "[removed text]"
    return " ".join(item.text[:200].split())[:80]


@dataclass(frozen=True)
class Recall:
    """The block for one turn, and what each plugin did."""

    text: str = ""
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    budget: int = 0
    milliseconds: float = 0.0
    refusal: str = ""
    """The reason, if no plugin was asked."""

    def as_json(self) -> dict[str, Any]:
        return {
            "ms": self.milliseconds,
            "chars": len(self.text),
            "budget_chars": self.budget,
            "refusal": self.refusal,
            "plugins": {name: outcome.as_json() for name, outcome in self.outcomes.items()},
        }


@dataclass
class _Notes:
    """Collects what one plugin gives besides its items: its explanations and its pins."""

    mask: Callable[[str], str]
    lines: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    pins: dict[str, list[Item]] = field(default_factory=dict)

    def add(self, text: object, /, source: str = "") -> None:
        self.lines.append(line := " ".join(self.mask(str(text)).splitlines()))
        if source:
            self.left_out[str(source)] = line


def recall(
    conversation: Conversation,
    query: str,
    earlier: Sequence[Turn],
    budget: int,
    mutes: Mutes,
    fits: Callable[[str], bool] | None = None,
) -> Recall:
    """Return the block for a message, with each plugin's outcome.

    `fits` is a further limit on the block, for a front end that does not count in characters.
    """
    began = time.monotonic()
    if len(query) > MAX_MESSAGE_CHARS:
        too_long = f"The message is over the limit of {MAX_MESSAGE_CHARS:,} characters."
        return Recall(budget=budget, refusal=f"{too_long} Send a part of it.")
    if not query.strip():
        return Recall(budget=budget)
    longest_s = LONGEST_PREFETCH_S if conversation.session.door in ("hermes", "hook") else math.inf
    latest = Deadline(began + longest_s)
    conversation.admit_postponed()
    outcomes: dict[str, Outcome] = {}
    mutes.refresh()
    muted = {plugin: mutes.of(plugin.name) for plugin in conversation.plugins}
    asked: list[tuple[Pending, _Notes]] = []
    for plugin in conversation.plugins:
        recalls = plugin.state == "on" and plugin.implements("memhub_prefetch")
        if recalls or plugin.state == "broken":
            # Every plugin gets an entry now, so that the outcomes keep the plugins' order.
            outcomes[plugin.name] = (skipped := _outcome_if_skipped(plugin)) or _SILENT
            if not skipped:
                asked.append(_ask(conversation, plugin, query, earlier, budget, latest, mutes))
    answers = [(pending.plugin, pending.answer(), notes) for pending, notes in asked]
    offered = {
        plugin: items
        for plugin, answer, _ in answers
        if (items := [item for item in answer.value or () if not muted[plugin](item.source)])
    }
    ranked = by_precedence(rank(conversation, offered, query, earlier, latest)) if offered else {}
    pinned = _pinned(conversation, mutes, [(plugin, notes) for plugin, _, notes in answers])
    parts = {
        each.name: _part(each, pinned.get(each, []), ranked.get(each, []))
        for each in {**ranked, **pinned}
    }
    text = ""
    if parts:
        is_seen = Seen(conversation.session.agent, conversation.mask).has
        text = merge(list(parts.values()), budget, is_seen)
        while text and fits and not fits(text):
            budget = len(text) * 9 // 10
            text = merge(list(parts.values()), budget, is_seen)
    for plugin, answer, notes in answers:
        part = parts.get(plugin.name)
        results = part.results() if part else []
        results += [
            ItemResult(i, False, MUTED) for i in answer.value or () if muted[plugin](i.source)
        ]
        is_silent = answer.status == "ok" and all(f.reason in (TOO_WEAK, MUTED) for f in results)
        outcomes[plugin.name] = Outcome(
            "silent" if is_silent else answer.status,
            str(answer.problem or ""),
            answer.milliseconds,
            len(part.text) if part else 0,
            results,
            list(notes.lines),
            dict(notes.left_out),
        )
    return Recall(text, outcomes, budget, round((time.monotonic() - began) * 1000, 2))


def _pinned(
    conversation: Conversation, mutes: Mutes, notes: Sequence[tuple[Plugin, _Notes]]
) -> dict[Plugin, list[Item]]:
    """Return each plugin's pinned passages, within the limit that all pins share."""
    read = {
        (plugin, pin): items
        for name in mutes.pinned
        for plugin, each in notes
        if plugin.name == name
        for pin, items in list(each.pins.items())
    }
    pinned: dict[Plugin, list[Item]] = {}
    for plugin, pin in pins.within_limit(read):
        # Elsewhere the transcript shows what the model still has, but an MCP client has none.
        if pin not in conversation.pins_sent:
            pinned.setdefault(plugin, []).extend(read[plugin, pin])
        if conversation.session.door == "mcp":
            conversation.pins_sent.add(pin)
    return pinned


def _part(plugin: Plugin, pinned: list[Item], items: list[Item]) -> Part:
    """Return a plugin's part. Its pins come first, and do not count against its own budget."""
    budget = plugin.budget_chars
    if pinned and budget is not None:
        budget += len(lay_out(plugin.name, pinned))
    return Part(plugin.name, [*pinned, *_judged(plugin, items)], plugin.entry.weight, budget)


def _judged(plugin: Plugin, items: list[Item]) -> list[Item]:
    """Return the items, without their scores if the plugin's `judge` setting is off."""
    return items if plugin.entry.judge else [replace(item, score=None, basis="") for item in items]


def _outcome_if_skipped(plugin: Plugin) -> Outcome | None:
    if plugin.state == "broken":
        return Outcome("failed", " ".join(map(str, plugin.problems)))
    if plugin.postponed and plugin.verdict.access in RECALLS:
        return Outcome("skipped", str(plugin.paused_problem("memhub_start")))
    if not plugin.active or plugin.verdict.access not in RECALLS:
        reason = plugin.verdict.reason or "it was not asked for"
        return Outcome("off", f"{reason[0].upper()}{reason[1:]}.")
    return None


def _ask(
    conversation: Conversation,
    plugin: Plugin,
    query: str,
    earlier: Sequence[Turn],
    budget: int,
    latest: Deadline,
    mutes: Mutes,
) -> tuple[Pending, _Notes]:
    """Start a plugin's prefetch. Return the pending call, and the notes that it will add to."""
    notes = _Notes(conversation.mask)
    deadline = Deadline.after(min(plugin.deadline_s, latest.remaining))

    def prefetch() -> list[Item]:
        conversation.wait_for_turn(plugin)
        if not deadline.remaining:
            return []  # The turn went on without it; an answer now would only be thrown away.
        muted = mutes.of(plugin.name)
        for pin in mutes.pinned.get(plugin.name, ()) if plugin.implements("memhub_read") else ():
            try:
                items = shown(pins.read_pin(partial(conversation.invoke, plugin), pin))
                notes.pins[pin] = [item for item in items if not muted(item.source)]
            except MemhubError as error:
                notes.add(f"A pin is left out. {error}")
        values = conversation.invoke(
            plugin,
            "memhub_prefetch",
            query=query,
            earlier=earlier,
            deadline=deadline,
            explain=notes.add,
            muted=muted,
        )
        if not values:
            return []
        if len(values) > MAX_ITEMS:
            notes.add(f"Only the first {MAX_ITEMS:,} of its items were read.")
        return shown(as_items(values[:MAX_ITEMS]))

    def shown(offered: Iterable[Item]) -> list[Item]:
        """Return what this session may be shown of the items, masked and cut to the budget."""
        items = (sanitized(item) for item in offered)
        if plugin.audience and conversation.session.may_see(plugin.audience):
            # Put the plugin's audience on each item, so that data derived from it keeps that limit.
            items = (replace(item, audience=item.audience or plugin.audience) for item in items)
        return [
            _clipped(mask_item(item, conversation.mask, budget), budget)
            for item in filter_items(conversation.session, plugin.name, items)
            if item.text and conversation.session.may_see(item.audience)
        ]

    return conversation.dispatcher.begin(plugin, "memhub_prefetch", prefetch, deadline), notes


def _clipped(item: Item, budget: int) -> Item:
    """Return the item cut to the budget, so that a huge text cannot slow the merge down."""
    if max(len(item.text), len(item.short)) <= budget:
        return item
    return replace(item, text=item.text[:budget], short=item.short[:budget])
