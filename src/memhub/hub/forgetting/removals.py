"""Forgetting in a plugin that cannot list what it holds, such as a mounted provider.

A request waits in the journal. On delivery the plugin is searched for the phrase, and is sent a
removal for each result that holds it.
"""

import re
from collections.abc import Collection

from memhub.api.forgetting import Trace
from memhub.api.masking import mask_secrets
from memhub.api.phrases import Phrase
from memhub.api.values import Deadline, Event, Write
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.dispatch import as_items
from memhub.hub.plugins.plugin import Plugin

_REQUEST = "memhub_forget"


def removal_request(phrase: Phrase, ids: Collection[str] = ()) -> Write:
    """Return the write that removes every match, or only the results of `search` with these ids."""
    return Write("remove", "memory", "", mask_secrets(phrase.text), {_REQUEST: sorted(ids)})


def resolve(conversation: Conversation, plugin: Plugin, write: Write) -> list[Write]:
    """Return the removals that a request stands for. Any other write is returned as it is."""
    if (ids := write.metadata.get(_REQUEST)) is None:
        return [write]
    phrase = Phrase(write.old_text)
    found = _results(conversation, plugin, phrase)
    chosen = [text for text in found if not ids or _trace(plugin, phrase, text).id in ids]
    return [
        Write("remove", target, "", fragment)
        for fragment in dict.fromkeys(_fragment(phrase, text) for text in chosen)
        for target in ("memory", "user")
    ]


def search(conversation: Conversation, plugin: Plugin, phrase: Phrase) -> list[Trace]:
    """Send the phrase to a started plugin as a search, and return the results that hold it."""
    conversation.wait_for_start(plugin)
    return [_trace(plugin, phrase, text) for text in _results(conversation, plugin, phrase)]


def _trace(plugin: Plugin, phrase: Phrase, text: str) -> Trace:
    # A provider may put a score or an age beside the text, which changes between searches.
    digest = Trace.digest_of(_fragment(phrase, text))
    about = {"state": "remains", "selectable": True, "digest": digest, "plugin": plugin.name}
    return Trace(plugin.name, phrase.excerpt(text), **about)  # type: ignore[arg-type]


def _results(conversation: Conversation, plugin: Plugin, phrase: Phrase) -> list[str]:
    def ask(hook: str, **arguments: object) -> list[object]:
        return conversation.invoke(plugin, hook, **arguments) if plugin.implements(hook) else []

    query = mask_secrets(phrase.text)  # A key must not reach a service that never had it.
    # Some providers search only when they are told ahead.
    ask("memhub_event", event=Event("queue_prefetch", {"query": query}))
    offered = ask(
        "memhub_prefetch",
        query=query,
        earlier=(),
        deadline=Deadline.after(plugin.deadline_s),
        explain=lambda text, source="": None,
        muted=lambda source: False,
    )
    items = as_items([*offered, *ask("memhub_system_prompt")])
    return [text for item in items for text in (item.text, item.label) if phrase.is_in(text)]


def _fragment(phrase: Phrase, text: str) -> str:
    """Return the match as the plugin spells it, with the plain words on either side of it.

    A provider removes whatever contains the fragment, so "Tom" alone would also take "Tomatoes".
    """
    start, end = next(phrase.spans(text))
    before = re.search(r"(?:[^\W_]+ ){0,6}\Z", text[max(0, start - 200) : start])
    after = re.match(r"(?: [^\W_]+){0,6}", text[end:])
    return f"{before[0] if before else ''}{text[start:end]}{after[0] if after else ''}"
