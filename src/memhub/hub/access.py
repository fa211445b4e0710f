"""Who may use which plugin, and who may see which of the things in it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from memhub.api.audience import Audience
from memhub.api.hub_settings import HubSettings
from memhub.api.session import Access, Session

UNKNOWN_PLATFORM = "unknown"
RECALLS: frozenset[Access] = frozenset({"full", "read"})


@dataclass(frozen=True)
class Verdict:
    """What one plugin may do in one conversation, and why."""

    access: Access
    reason: str = ""
    kept_out: bool = False
    """True if a non-owner was refused because the plugin is private, and not by a rule."""


class Guarded(Protocol):
    """What the rules need to know about a plugin."""

    @property
    def name(self) -> str: ...
    @property
    def private(self) -> bool: ...
    @property
    def audience(self) -> Audience | None: ...


def may_see(
    session: Session, settings: HubSettings, audience: Audience | None, *, on_request: bool = False
) -> bool:
    """Return True if everyone who gets this session's answer may see data with this audience.

    Data without an audience goes wherever its plugin may. `on_request` says that the reader asked
    for it through a tool, and is false for recall. No rule changes the result.
    """
    if audience is None:
        return True
    if audience.kind == "group" and not on_request:
        return False
    if audience.kind in ("local", "personal"):
        people = {settings.first_owner}
    elif audience.kind == "group" and not audience.ids:
        people = {settings.first_owner, *settings.owners}
    else:
        people = {settings.owner_with(audience.ids)} - {""}
    return all(
        _person(reader, settings) in people
        and (audience.kind == "local" or not _is_untrusted_agent(reader, settings))
        for reader in _readers(session, settings)
    )


def identify(session: Session, settings: HubSettings) -> Session:
    """Return the session with `owner`, `person` and `may_see` filled in."""
    people = {_person(reader, settings) for reader in _readers(session, settings)}
    return replace(
        session,
        owner="" not in people,
        person=next(iter(people)) if len(people) == 1 else "",
        may_see=partial(may_see, session, settings),
    )


def _person(session: Session, settings: HubSettings) -> str:
    """Return the name of the owner who is alone in this chat, or "" if there is none."""
    if session.platform == "cron":
        return settings.first_owner
    return settings.owner_of(session.chat_audience)


def _is_untrusted_agent(session: Session, settings: HubSettings) -> bool:
    return session.is_connected_agent and session.platform not in settings.trusted_agents


def _readers(session: Session, settings: HubSettings) -> list[Session]:
    """Return everyone who gets the answer. A scheduled job reads as those whom it posts to."""
    others = list(_other_readers(session, settings))
    return others if others and session.platform == "cron" else [session, *others]


def _other_readers(session: Session, settings: HubSettings) -> Iterator[Session]:
    """Return the readers other than this session, with a type for each chat that lacks one.

    A scheduled job's chat of unknown type is direct if it has an owner's id, and else a group.
    """
    for reader in session.audience:
        if reader.chat_type or not reader.chat_id or session.platform != "cron":
            yield reader
        elif settings.owner_with(reader.ids):
            yield replace(reader, chat_type="dm")
        else:
            yield replace(reader, chat_type="group", user_id="", aliases=())


def decide(plugin: Guarded, session: Session, settings: HubSettings) -> Verdict:
    """Return what the plugin may do here, which is never more than for any one reader."""
    verdict = _decide_for(plugin, session, settings)
    for reader in _other_readers(session, settings):
        theirs = _decide_for(plugin, reader, settings)
        if (access := _narrowest(verdict.access, theirs.access)) != verdict.access:
            who = ", who would get the answer" if theirs.kept_out else f" for {describe(reader)}"
            verdict = Verdict(access, theirs.reason + who, theirs.kept_out)
    return verdict


def _narrowest(first: Access, second: Access) -> Access:
    """Return the access that both allow. `read` and `tools` have no level in common."""
    if first == "full" or first == second:
        return second
    return first if second == "full" else "off"


def _decide_for(plugin: Guarded, session: Session, settings: HubSettings) -> Verdict:
    refusal = _refusal(plugin, session, settings)
    limit: Access = "full"
    for number, rule in enumerate(settings.rules):
        if not rule.applies(plugin.name, session):
            continue
        can_open = rule.plugins or (rule.when.user_id and not plugin.audience)
        if can_open or not refusal or rule.access == "off":
            access = _narrowest(limit, rule.access)
            return Verdict(access, f"`rules.{number}` gives it `{access}` access")
        # This rule cannot open the plugin, but a later one that does must not grant more.
        limit = rule.access if limit == "full" else limit
    if refusal:
        return refusal
    if session.agent_context != "primary":
        return Verdict("read", f"a {session.agent_context} run may only read")
    return Verdict("full")


def _refusal(plugin: Guarded, session: Session, settings: HubSettings) -> Verdict | None:
    """Return the verdict of a private plugin that does not serve this one reader by default."""
    if not plugin.private:
        return None
    if not _person(session, settings):
        return Verdict("off", f"it is private, and this is {describe(session)}", kept_out=True)
    if not may_see(replace(session, audience=()), settings, plugin.audience):
        return Verdict("off", f"it serves only the first owner, and this is {describe(session)}")
    return None


def varies_by_person(plugin: Guarded, session: Session, settings: HubSettings) -> bool:
    """Return True if the people who share this conversation have unequal access to the plugin."""
    if not session.shared:
        return False
    named = {"", *(user for rule in settings.rules for user in rule.when.user_id)}
    people = [session, *(replace(session, user_id=user, aliases=()) for user in named)]
    return len({decide(plugin, person, settings).access for person in people}) > 1


def outsider(session: Session, settings: HubSettings) -> Session:
    """Return the first reader who is no owner, or the session itself if all are owners."""
    return next((r for r in _readers(session, settings) if not _person(r, settings)), session)


def describe(session: Session) -> str:
    """Return who is talking and where, as in "telegram:42 in a dm"."""
    if session.platform == UNKNOWN_PLATFORM:
        return "an unknown audience"
    who = session.user_id or ("" if session.chat_type == "dm" else session.chat_id)
    person = f"{session.platform}:{who}" if who else session.platform
    return f"{person} in a {session.chat_type}" if session.chat_type else person


def admission_hint(session: Session, plugins: Sequence[Guarded], settings: HubSettings) -> str:
    """Return advice on what to add to memhub.json so that this reader gets the plugins.

    A suggested rule leaves out the plugins that hold what owners said in direct chats.
    """

    def add(key: str, value: object) -> str:
        if key in settings.model_fields_set:
            return f'add to the list "{key}" in memhub.json: {json.dumps(value)}'
        return f'add to memhub.json: "{key}": {json.dumps([value])}'

    if session.platform == UNKNOWN_PLATFORM:
        return "Hermes did not say where this scheduled job delivers. Its log may say why."
    if session.user_id and session.chat_audience.kind == "direct":
        if not settings.has_grouped_owners:
            return "If that is you, " + add("owners", session.ids[0])
        owners = settings.owners | {session.ids[0]: [session.ids[0]]}
        return f'If that is an owner, put in memhub.json: "owners": {json.dumps(owners)}'
    # A plugin with its own audience has stored direct chats, and cannot filter them out.
    if not (names := [plugin.name for plugin in plugins if not plugin.audience]):
        return "What they hold comes from your direct chats, so no rule is suggested."
    when = {"platform": session.platform}
    if session.chat_id:
        when["chat_id"] = session.chat_id
    elif session.chat_type:
        when["chat_type"] = session.chat_type
    rule = {"when": when, "plugins": names, "access": "read"}
    return f"To let everyone there read {' and '.join(names)}, " + add("rules", rule)


def scope(session: Session) -> str:
    """Return a name for the person and chat whose writes this session may be handed."""
    if session.chat_audience.kind == "local":
        return "local"
    # With neither id, the session is all that tells one stranger from the next.
    chat = session.chat_id or ("" if session.user_id else session.id)
    return json.dumps([session.platform, session.user_id, session.chat_type, chat])
