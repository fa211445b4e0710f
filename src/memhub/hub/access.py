"""Who gets what: the rules, and the defaults where none matches."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from memhub._hub_settings import HubSettings, When
from memhub._session import Access, Session

LOCAL_PLATFORMS = frozenset({"cli", "tui", "desktop", "acp", "mcp"})
RECALLS: frozenset[Access] = frozenset({"full", "read"})


@dataclass(frozen=True)
class Verdict:
    access: Access
    reason: str = ""
    kept_out: bool = False
    """Refused by default rather than by a rule, which may come as a surprise."""


def is_owner(session: Session, settings: HubSettings) -> bool:
    if session.platform in LOCAL_PLATFORMS or session.platform == "cron":
        return True
    return session.chat_type == "dm" and f"{session.platform}:{session.user_id}" in settings.owners


def decide(plugin: str, private: bool, session: Session, settings: HubSettings) -> Verdict:
    for number, rule in enumerate(settings.rules):
        if (not rule.plugins or plugin in rule.plugins) and _matches(rule.when, session):
            return Verdict(rule.access, f"`rules.{number}` gives it `{rule.access}` access")
    if private and not is_owner(session, settings):
        return Verdict("off", f"it is private, and this is {describe(session)}", kept_out=True)
    if session.agent_context != "primary":
        return Verdict("read", f"a {session.agent_context} run may only read")
    return Verdict("full")


def _matches(when: When, session: Session) -> bool:
    return all(not values or getattr(session, field) in values for field, values in when)


def describe(session: Session) -> str:
    person = f"{session.platform}:{session.user_id}" if session.user_id else session.platform
    return f"{person} in a {session.chat_type}" if session.chat_type else person


def way_in(session: Session, plugins: Sequence[str], settings: HubSettings) -> str:
    """The line of memhub.json that would let this person in."""

    def add(key: str, value: object) -> str:
        if key in settings.model_fields_set:
            return f'add to the list "{key}" in memhub.json: {json.dumps(value)}'
        return f'add to memhub.json: "{key}": {json.dumps([value])}'

    if session.chat_type == "dm" and session.user_id:
        return "If that is you, " + add("owners", f"{session.platform}:{session.user_id}")
    when = {"platform": session.platform}
    if session.chat_id:
        when["chat_id"] = session.chat_id
    elif session.chat_type:
        when["chat_type"] = session.chat_type
    rule = {"when": when, "plugins": list(plugins), "access": "read"}
    return "To let everyone there read them, " + add("rules", rule)


def scope(session: Session) -> str:
    """Names the person and chat whose writes this session may be handed."""
    if session.platform in LOCAL_PLATFORMS:
        return "local"
    # With neither id, the session is all that tells one stranger from the next.
    chat = session.chat_id or ("" if session.user_id else session.id)
    return json.dumps([session.platform, session.user_id, session.chat_type, chat])
