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
# A shorter text could be a part of unrelated words, so it is removed only where it was found.
_MIN_UNSEEN_CHARS = 8


def removal_request(phrase: Phrase, ids: Collection[str] = ()) -> Write:
    """Return the write that removes every match, or only the results of `search` with these ids."""
    return Write("remove", "memory", "", mask_secrets(phrase.text), {_REQUEST: sorted(ids)})


def resolve(conversation: Conversation, plugin: Plugin, write: Write) -> list[Write]:
    """Return the removals that a request stands for. Any other write is returned as it is."""
    if (ids := write.metadata.get(_REQUEST)) is None:
        return [write]
    phrase = Phrase(write.old_text)
    answer = _ask(conversation, plugin, phrase)
    found = filter(phrase.is_in, answer)
    chosen = [text for text in found if not ids or _trace(plugin, phrase, text).id in ids]
    fragments = dict.fromkeys(_fragment(phrase, text) for text in chosen)
    # Many providers return nothing while down. A removal is sent anyway, and fails if it is down.
    is_silent = plugin.implements("memhub_prefetch") and not (answer or ids)
    if is_silent and len(phrase.text) >= _MIN_UNSEEN_CHARS:
        fragments[phrase.text] = None
    return [
        Write("remove", target, "", each) for each in fragments for target in ("memory", "user")
    ]


def search(conversation: Conversation, plugin: Plugin, phrase: Phrase) -> list[Trace]:
    """Send the phrase to a started plugin as a search, and return the results that hold it."""
    conversation.wait_for_start(plugin)
    found = filter(phrase.is_in, _ask(conversation, plugin, phrase))
    return [_trace(plugin, phrase, text) for text in found]


def _trace(plugin: Plugin, phrase: Phrase, text: str) -> Trace:
    # A provider may put a score or an age beside the text, which changes between searches.
    digest = Trace.digest_of(_fragment(phrase, text))
    excerpt, name = phrase.excerpt(text), plugin.name
    return Trace(name, excerpt, state="remains", selectable=True, digest=digest, plugin=name)


def _ask(conversation: Conversation, plugin: Plugin, phrase: Phrase) -> list[str]:
    """Return each text that the plugin recalls for the phrase, and its prompt if that holds it."""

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
    prompts = [each for each in ask("memhub_system_prompt") if phrase.is_in(str(each))]
    items = as_items([*offered, *prompts])
    return [text for item in items for text in (item.text, item.label) if text]


def _fragment(phrase: Phrase, text: str) -> str:
    """Return the match as the plugin spells it, with the plain words on either side of it.

    A provider removes whatever contains the fragment, so "Tom" alone would also take "Tomatoes".
    """
    start, end = next(phrase.spans(text))
    before = re.search(r"(?:[^\W_]+ ){0,6}\Z", text[max(0, start - 200) : start])
    after = re.match(r"(?: [^\W_]+){0,6}", text[end:])
    return f"{before[0] if before else ''}{text[start:end]}{after[0] if after else ''}"
