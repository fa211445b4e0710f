"""Counting what one conversation's hub adds to each request to the model."""

import json
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextvars import Context
from functools import partial
from itertools import takewhile
from typing import Any

from memhub.api.block import GAP, HEADING
from memhub.api.host import Host
from memhub.api.values import Deadline, Item, Turn
from memhub.hub.conversation import Conversation
from memhub.hub.cost_store import CostStore, open_store
from memhub.hub.plugins.calls import Call
from memhub.hub.recall.duplicates import plugin_of
from memhub.hub.recall.merge import NAMED
from memhub.hub.recall.prefetch import Outcome, Recall
from memhub.hub.usage import looks_useful

HUB = "memhub"
"""The name under which the hub's own share is counted."""

# The tags and the note that Hermes puts around each block.
_HERMES_FRAME_CHARS = 226
# Long enough for the turn to have moved on to its model call.
_PAUSE_S = 0.02


class Meter:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._in_hermes = conversation.session.door == "hermes"
        self._prompts: dict[str, str] | None = None
        self._schemas: Counter[str] = Counter()
        self._has_counted_first_request = False
        self._last_recall = Recall()
        self._queue: deque[Callable[[CostStore], None]] = deque()
        self._scheduled = threading.Lock()
        self._writer: Call | None = None

    def system_prompt(self, texts: Mapping[str, str]) -> None:
        self._prompts = {name: text.strip() for name, text in texts.items() if text.strip()}

    def tools(self, schemas: Iterable[Mapping[str, Any]], plugins: Mapping[str, str]) -> None:
        """`plugins` has each tool's plugin. Hermes asks after the start only if it sends them."""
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

        self._write(count)

    def turn(self, turn: Turn) -> None:
        """Count which sources the answer used, and the requests that its tool calls caused."""
        recall, self._last_recall, messages = self._last_recall, Recall(), turn.messages
        if recall.text:
            self._write(partial(_count_uses, recall, turn))
        since_user = takewhile(lambda message: message.get("role") != "user", reversed(messages))
        requests = sum(message.get("role") == "assistant" for message in since_user)
        requests -= self._has_counted_first_request
        self._has_counted_first_request = False
        if requests > 0 and self._in_hermes:
            sent = (str(m.get("api_content") or "") for m in messages if m.get("role") == "user")
            fenced = (text.rpartition("<memory-context>") for text in sent)
            blocks = [rest.partition("</memory-context>")[0] for _, tag, rest in fenced if tag]
            self._write(lambda store: self._count_requests(store, blocks, requests))

    def flush(self) -> None:
        if self._writer:
            self._writer.wait(Deadline.after(2))

    def _count_requests(self, store: CostStore, replayed: Iterable[str], requests: int) -> None:
        store.count(HUB, "requests", requests)
        for block in replayed:
            self._count_block(store, block, requests, is_new=False)
        for name, chars in self._schemas.items():
            store.count(name, "tool_schemas", chars * requests)
        for name, chars in self._prompt_shares(store).items() if self._in_hermes else ():
            store.count(name, "system_prompt", (chars + len(GAP)) * requests)

    def _prompt_shares(self, store: CostStore) -> dict[str, int]:
        if self._prompts is None:  # A resumed session reuses its stored prompt, and asks no hub.
            return store.shares_of(self._conversation.session.agent.system_prompt() or "")
        store.describe_prompts(self._prompts)
        return {name: len(text) for name, text in self._prompts.items()}

    def _count_block(self, store: CostStore, block: str, requests: int, is_new: bool) -> None:
        what, parts = "blocks" if is_new else "replay", _parts(block)
        if parts and self._in_hermes:
            store.count(HUB, what, _HERMES_FRAME_CHARS * requests)
        for name, part in parts.items():
            store.count(name, what, len(part) * requests)
            store.charge_sources(name, part, requests, is_new)

    def _write(self, count: Callable[[CostStore], None]) -> None:
        """Queue it for a thread, so that the turn does not wait for the disk."""
        self._queue.append(count)
        if self._scheduled.acquire(blocking=False):
            self._writer = Call("cost", partial(self._write_queue, self._writer), Context())

    def _write_queue(self, previous: Call | None) -> None:
        time.sleep(_PAUSE_S)
        if previous:
            previous.wait(None)
        self._scheduled.release()  # First, so that what is queued from now on gets a writer.
        batch = [self._queue.popleft() for _ in range(len(self._queue))]
        if (home := self._conversation.session.home).is_dir():  # A deleted profile stays so.
            with open_store(home, Host(home, home).now().date(), write=True) as store:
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
    """What each source took of the block, with its labels."""
    results = [result for result in outcome.results if result.included and result.item.source]
    chars: Counter[str] = Counter()
    for result in results:
        chars[result.item.source] += result.chars + len(GAP)
    for source, label in {(f.item.source, f.item.label) for f in results if f.reason != NAMED}:
        chars[source] += len(label)
    return chars


def _parts(block: str) -> dict[str, str]:
    """Each plugin's text in a block."""
    block, parts = block.rstrip(), dict[str, str]()
    headings = list(HEADING.finditer(block))
    ends = [*(heading.start() for heading in headings), len(block)][1:]
    for heading, end in zip(headings, ends, strict=True):
        name = plugin_of(heading[0])
        parts[name] = parts.get(name, "") + block[heading.start() : end]
    return parts
