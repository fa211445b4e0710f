"""Listing everything that holds a text. This changes nothing, and sends nothing out unasked."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from typing import Any

from memhub.api.errors import MemhubError, SettingsError
from memhub.api.forgetting import Trace
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.hub import access
from memhub.hub.core import Hub
from memhub.hub.masking import mask_for
from memhub.manage.forget import other_files, stores
from memhub.manage.forget.plugins import Plugins
from memhub.manage.hubs import started


def plan(hub: Hub, session: Session, text: str, search: Collection[str] = ()) -> list[Trace]:
    """Return a trace for each thing that holds the text. The hub must not be started.

    Only the providers that `search` names are sent the text. That starts and stops the hub, so
    `apply` then needs another.
    """
    phrase, session = Phrase(text), require_owner(hub, session)
    plugins = Plugins(hub, session)
    if unknown := sorted(set(search) - {each.name for each in plugins.providers}):
        raise MemhubError(f"`{unknown[0]}` is not a provider. `memhub status` lists the plugins.")
    traces = listed(plugins, phrase)
    traces += [plugins.unsearched(each) for each in plugins.providers if each.name not in search]
    if search:
        with started(hub, session, backlog=True, only=search, read_only=True):
            for provider in filter(lambda each: each.name in search, plugins.providers):
                traces += plugins.search(provider, phrase)
    erasers = [finder.plugin.name for finder in plugins.finders]
    return shown(hub, session, traces + other_files.find(session, phrase, traces, erasers))


def listed(plugins: Plugins, phrase: Phrase) -> list[Trace]:
    """Return what the plugins and the hub's own stores say that they hold."""
    traces = [trace for finder in plugins.finders for trace in finder.find(phrase)]
    names = {trace.source for trace in traces if trace.source and trace.state == "found"}
    return traces + stores.find(plugins.session, phrase, names)


def require_owner(hub: Hub, session: Session) -> Session:
    """Return the session with its person identified. Raises unless that is an owner."""
    if hub.refusal:
        raise SettingsError(hub.refusal)
    if not (session := access.identify(session, hub.settings)).owner:
        raise MemhubError("Only an owner can make memhub forget. See `owners` in memhub.json.")
    return session


def shown(hub: Hub, session: Session, traces: Iterable[Trace]) -> list[Trace]:
    """Return the traces, each once, with their secrets masked.

    In a messenger chat, a copy with no audience is left out, since it may hold anyone's words.
    """
    mask = mask_for(hub.settings)
    return [
        replace(each, excerpt=mask(each.excerpt), advice=mask(each.advice))
        for each in dict.fromkeys(traces)
        if session.chat_audience.kind == "local" or each.audience or not each.is_copy
    ]


def as_json(trace: Trace, text: str) -> dict[str, Any]:
    """Return a trace as `--json` prints it. `spans` are the matching words in its excerpt."""
    spans = list(map(list, Phrase(text).spans(trace.excerpt)))
    fields = {k: v for k, v in asdict(trace).items() if k not in ("audience", "selectable")}
    return {"id": trace.id, **fields, "spans": spans, "can_be_chosen": trace.can_be_chosen}
