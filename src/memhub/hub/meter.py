"""Counting what one conversation's hub adds to each request to the model."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import takewhile
from typing import Any

from memhub.api.block import GAP, HEADING
from memhub.api.values import Item, Turn
from memhub.compat.config import now
from memhub.hub.conversation import Conversation
from memhub.hub.cost_store import CostStore, open_store
from memhub.hub.plugins.calls import Batcher
from memhub.hub.recall.duplicates import plugin_of
from memhub.hub.recall.merge import NAMED
from memhub.hub.recall.prefetch import Outcome, Recall
from memhub.hub.usage import looks_useful

HUB = "memhub"
"""The name under which the hub's own share is counted."""

# The tags and the note that Hermes puts around each block.
_HERMES_TAG_CHARS = 226


class Meter:
    """Counts the characters that each plugin adds, and stores the counts in the background."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._in_hermes = conversation.session.door == "hermes"
        self._prompts: dict[str, str] | None = None
        self._schemas: Counter[str] = Counter()
        self._has_counted_first_request = False
        self._last_recall = Recall()
        self._writer = Batcher(self._write_counts)

    def system_prompt(self, texts: Mapping[str, str]) -> None:
        self._prompts = {name: text.strip() for name, text in texts.items() if text.strip()}

    def tools(self, schemas: Iterable[Mapping[str, Any]], plugins: Mapping[str, str]) -> None:
        """Note the size of the schemas that Hermes sends. `plugins` maps a tool to its plugin."""
        sizes: Counter[str] = Counter()
        for schema in schemas if self._in_hermes else ():
            sent = {"type": "function", "function": schema}
            compact = json.dumps(sent, separators=(",", ":"), ensure_ascii=False)
            sizes[plugins.get(schema["name"], HUB)] += len(compact) + len(",")
        self._schemas = sizes

    def prefetch(self, recall: Recall) -> None:
        """Count a turn's first request."""
        if self._conversation.session.door == "cli":
            return
        self._has_counted_first_request = True
        self._last_recall = recall
        replayed = tuple(self._conversation.session.agent.injected())

        def count(store: CostStore) -> None:
            store.count(HUB, "turns", 1)
            parts = _parts(recall.text)
            for name, outcome in recall.outcomes.items():
                if outcome.status != "off":
                    store.count(name, "turns", 1)
                if name in parts:
                    store.count(name, "spoke", 1)
                    store.describe_part(parts[name], _chars_by_source(outcome))
            store.count(HUB, "spoke", bool(parts))
            self._count_block(store, recall.text, 1, is_new=True)
            self._count_requests(store, replayed, 1)

        self._writer.add(count)

    def turn(self, turn: Turn) -> None:
        """Count which sources the answer used, and the requests that its tool calls caused."""
        recall, self._last_recall, messages = self._last_recall, Recall(), turn.messages
        if recall.text:
            self._writer.add(partial(_count_uses, recall, turn))
        since_user = takewhile(lambda message: message.get("role") != "user", reversed(messages))
        requests = sum(message.get("role") == "assistant" for message in since_user)
        requests -= self._has_counted_first_request
        self._has_counted_first_request = False
        if requests > 0 and self._in_hermes:
            sent = (str(m.get("api_content") or "") for m in messages if m.get("role") == "user")
            fenced = (text.rpartition("<memory-context>") for text in sent)
            blocks = [rest.partition("</memory-context>")[0] for _, tag, rest in fenced if tag]
            self._writer.add(lambda store: self._count_requests(store, blocks, requests))

    def flush(self) -> None:
        self._writer.flush()

    def _count_requests(self, store: CostStore, replayed: Iterable[str], requests: int) -> None:
        store.count(HUB, "requests", requests)
        for block in replayed:
            self._count_block(store, block, requests, is_new=False)
        for name, chars in self._schemas.items():
            store.count(name, "tool_schemas", chars * requests)
        for name, chars in self._prompt_shares(store).items() if self._in_hermes else ():
            store.count(name, "system_prompt", (chars + len(GAP)) * requests)

    def _prompt_shares(self, store: CostStore) -> dict[str, int]:
        # A resumed session reuses its stored prompt without asking the hub.
        if self._prompts is None:
            return store.shares_of(self._conversation.session.agent.system_prompt() or "")
        store.describe_prompts(self._prompts)
        return {name: len(text) for name, text in self._prompts.items()}

    def _count_block(self, store: CostStore, block: str, requests: int, is_new: bool) -> None:
        what, parts = "blocks" if is_new else "replay", _parts(block)
        if parts and self._in_hermes:
            store.count(HUB, what, _HERMES_TAG_CHARS * requests)
        for name, part in parts.items():
            store.count(name, what, len(part) * requests)
            store.charge_sources(name, part, requests, is_new)

    def _write_counts(self, batch: list[Callable[[CostStore], None]]) -> None:
        if (home := self._conversation.session.home).is_dir():  # Do not recreate a deleted profile.
            with open_store(home, now(home).date(), write=True) as store:
                for count in batch:
                    count(store)
                store.prune()


def _count_uses(recall: Recall, turn: Turn, store: CostStore) -> None:
    for name, outcome in recall.outcomes.items():
        items: defaultdict[str, list[Item]] = defaultdict(list)
        for result in outcome.results:
            if result.included and result.item.source:
                items[result.item.source].append(result.item)
        for source, own in items.items():
            store.count_answer(name, source, looks_useful(own, turn))


def _chars_by_source(outcome: Outcome) -> Counter[str]:
    """Return how many characters of the block each source took, with its labels."""
    results = [result for result in outcome.results if result.included and result.item.source]
    chars: Counter[str] = Counter()
    for result in results:
        chars[result.item.source] += result.chars + len(GAP)
    for source, label in {(f.item.source, f.item.label) for f in results if f.reason != NAMED}:
        chars[source] += len(label)
    return chars


def _parts(block: str) -> dict[str, str]:
    """Return each plugin's text in a block, by plugin name."""
    block, parts = block.rstrip(), dict[str, str]()
    headings = list(HEADING.finditer(block))
    ends = [*(heading.start() for heading in headings), len(block)][1:]
    for heading, end in zip(headings, ends, strict=True):
        name = plugin_of(heading[0])
        parts[name] = parts.get(name, "") + block[heading.start() : end]
    return parts
