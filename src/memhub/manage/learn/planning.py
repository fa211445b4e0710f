"""Asking the plugins what is due, and keeping from them whatever must not be sent."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice, zip_longest

from memhub.api import stores
from memhub.api.audience import Audience
from memhub.api.errors import MemhubError
from memhub.api.host import Host
from memhub.api.hub_settings import state_dir
from memhub.api.learning import CueSource, LearningTask, TypedChat
from memhub.api.masking import mask_secrets, mask_values
from memhub.api.values import Message
from memhub.hub import Hub, cost_store
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.recall.mutes import Mutes
from memhub.manage import maintenance
from memhub.manage.learn.chats import unread_chats
from memhub.manage.learn.cues import DOCUMENT_CHARS, DOCUMENTS_PER_REQUEST, cue_task, usable_cues
from memhub.manage.learn.ledger import Ledger, record_consent
from memhub.search import LearnedCues, text_digest

# The background job plans again after this many tasks, so it soon sees a change of settings.
BACKGROUND_TASKS = 10


@dataclass(frozen=True)
class Request:
    """A plugin's task, and the messages that are sent for it."""

    plugin: Plugin
    task: LearningTask
    messages: list[Message]
    key: str
    """A digest of the messages and the model's name."""

    @property
    def chars(self) -> int:
        return sum(len(message["content"]) for message in self.messages)


@dataclass(frozen=True)
class Planner:
    """Lists the requests of one run."""

    hub: Hub
    ledger: Ledger
    model_name: str
    background: bool
    since: datetime | None = None
    """The earliest chat that `memhub learn` reads."""
    active: Collection[str] = ()
    """The sessions that are not read, because they have not gone quiet."""

    def due(self) -> tuple[list[Request], list[str]]:
        """Return the requests that are due, and a message for each plugin whose hook failed."""
        requests: list[Request] = []
        problems = []
        agreed = record_consent(self.hub) if self.background else {}
        for plugin in self.hub.plugins.values():
            if plugin.state != "on" or not plugin.implements("memhub_learn"):
                continue
            since = self.since
            if plugin.name in agreed:
                since = datetime.fromtimestamp(agreed[plugin.name], UTC)
            learning = _Learning(self, plugin, not self.background or plugin.name in agreed, since)
            try:
                with maintenance.reporting(plugin, "memhub_learn"):
                    tasks = self.hub.dispatcher.invoke(plugin, "memhub_learn", learning=learning)
                    requests += filter(None, (self.request(plugin, task) for task in tasks))
            except MemhubError as error:
                problems.append(str(error))
        # Facts from recent chats are more urgent than cues for a whole vault.
        return sorted(requests, key=lambda request: request.task.kind == "cues"), problems

    def request(self, plugin: Plugin, task: LearningTask) -> Request | None:
        """Return the request for a task, or None if this model has failed at it twice."""
        # As JSON, no text of a note or a chat can pass for a part of the instructions.
        data = json.dumps(mask_values(dict(task.data), mask_secrets), ensure_ascii=False)
        key = text_digest(f"{self.model_name} {task.instructions} {data}")
        if self.ledger.is_done(plugin.name, f"failed twice {key}"):
            return None
        messages: list[Message] = [
            {"role": "system", "content": task.instructions},
            {"role": "user", "content": data.encode(errors="replace").decode()},
        ]
        return Request(plugin, task, messages, key)


class _Learning:
    """The `memhub.Learning` that one plugin is given."""

    def __init__(
        self, planner: Planner, plugin: Plugin, may_read_chats: bool, since: datetime | None
    ) -> None:
        self.background, self.may_read_chats = planner.background, may_read_chats
        self._planner, self._plugin, self._since = planner, plugin, since
        self._settings, self._ledger = planner.hub.settings, planner.ledger
        self._host = Host(planner.hub.home, state_dir(planner.hub.home) / plugin.name)
        self._cues = LearnedCues(self._host)
        self._muted = Mutes(planner.hub.home, self._settings).of(plugin.name)

    def chats(self) -> Iterator[TypedChat]:
        if self.may_read_chats:
            only = self._plugin.audience and self.owner_of(self._plugin.audience)
            may_send, active = partial(self.may_send, ""), self._planner.active
            for chat in unread_chats(self._host, self._ledger, self._since, active, may_send):
                is_muted = self._muted(f"chat:{chat.id}")
                if not is_muted and only in (None, self.owner_of(chat.audience)):
                    yield chat

    def may_send(self, source: str, text: str) -> bool:
        forgotten = self._host.forgotten()
        is_hidden = self._muted(source) or forgotten.hides(self._plugin.name, source)
        return not (is_hidden or forgotten.holds(text))

    def owner_of(self, audience: Audience | None) -> str:
        return self._settings.owner_of(audience or Audience("local"))

    def save_cues(self, digest: str, cues: Iterable[object]) -> None:
        if usable := [cue for cue in usable_cues(cues) if self.may_send("", cue)]:
            self._cues.save(digest, usable)

    def cue_tasks(
        self, sources: Iterable[CueSource], reload: Callable[[list[str]], object]
    ) -> Iterable[LearningTask]:
        if self.background and not self._settings.learn_cues:
            return ()

        def save(written: dict[str, list[str]]) -> None:
            for digest, texts in written.items():
                self.save_cues(digest, texts)
            reload(list(written))
            empty = (digest for digest in written if not self._cues(digest))
            self._ledger.mark_done(self._plugin.name, map(self._no_cues_key, empty))

        texts = self._texts_without_cues(sources)
        batches = iter(lambda: dict(islice(texts, DOCUMENTS_PER_REQUEST)), {})
        tasks = (cue_task(batch, save) for batch in batches)
        due = (task for task in tasks if self._planner.request(self._plugin, task))
        return islice(due, BACKGROUND_TASKS) if self.background else tasks

    def _texts_without_cues(self, sources: Iterable[CueSource]) -> Iterator[tuple[str, str]]:
        """Yield digests and texts, taking the newest and the most used documents in turn."""
        seen, uses = self._cues.digests(), self._uses()
        newest = sorted(sources, key=lambda source: (-source.modified, source.name))
        used = [source for source in newest if uses[stores.digest(source.name)]]
        used.sort(key=lambda source: -uses[stores.digest(source.name)])
        for source in filter(None, chain.from_iterable(zip_longest(newest, used))):
            key = self._no_cues_key(source.digest)
            if source.digest in seen or self._ledger.is_done(self._plugin.name, key):
                continue
            if (text := source.read()) and self.may_send(source.name, text):
                seen.add(source.digest)
                # Masked before the last cut, since a part of a key is not recognised.
                yield source.digest, mask_secrets(text[:20_000])[:DOCUMENT_CHARS]

    def _no_cues_key(self, digest: str) -> str:
        """Return the key for a document that this model gave no cues. Another model may try."""
        return f"no cues {digest} {self._planner.model_name}"

    def _uses(self) -> Counter[str]:
        with cost_store.open_store(self._host.home, self._host.now().date()) as store:
            rows = store.sources(cost_store.KEPT_DAYS)
        return Counter({row[1]: row[2] for row in rows if row[0] == self._plugin.name})
