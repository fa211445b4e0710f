"""Who gets what: the rules, and the defaults where none matches."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from memhub.api.hub_settings import HubSettings, Rule
from memhub.api.session import Access, Session

LOCAL_PLATFORMS = frozenset(
    {"cli", "tui", "desktop", "acp", "mcp", "claude-code", "codex", "gemini"}
)
UNKNOWN_PLATFORM = "unknown"
RECALLS: frozenset[Access] = frozenset({"full", "read"})


@dataclass(frozen=True)
class Verdict:
    access: Access
    reason: str = ""
    kept_out: bool = False
    """Refused by default rather than by a rule, which may come as a surprise."""


def is_owner(session: Session, settings: HubSettings) -> bool:
    """Whether nobody but an owner gets the answer."""
    people = (session, *_audience(session, settings))
    return all(_is_owner_alone(person, settings) for person in people)


def _is_owner_alone(session: Session, settings: HubSettings) -> bool:
    if _is_local(session) or session.platform == "cron":
        return True
    is_direct = session.chat_type == "dm" or session.platform in LOCAL_PLATFORMS
    return is_direct and _is_listed(session, settings)


def _is_local(session: Session) -> bool:
    """The person at this machine, and not a bot that writes into their conversation."""
    return session.platform in LOCAL_PLATFORMS and not session.shared


def _is_listed(session: Session, settings: HubSettings) -> bool:
    ids = (f"{session.platform}:{id_}" for id_ in (session.user_id, *session.aliases))
    return _overlap(ids, settings.owners)


def _overlap(ids: Iterable[str], listed: Iterable[str]) -> bool:
    # Bytes, so that only ASCII is folded: the Kelvin sign must not pass for a K.
    def folded(texts: Iterable[str]) -> set[bytes]:
        return {text.encode(errors="surrogatepass").lower() for text in texts}

    return bool(folded(ids) & folded(listed))


def _audience(session: Session, settings: HubSettings) -> Iterator[Session]:
    """A job's chat of unknown type is a DM if it has an owner's id, and else counts as a group."""
    for reader in session.audience:
        if reader.chat_type or not reader.chat_id or session.platform != "cron":
            yield reader
        elif _is_listed(reader, settings):
            yield replace(reader, chat_type="dm")
        else:
            yield replace(reader, chat_type="group", user_id="", aliases=())


def decide(plugin: str, private: bool, session: Session, settings: HubSettings) -> Verdict:
    """What the plugin may do here, which is never more than for anyone in the audience."""
    verdict = _decide_for(plugin, private, session, settings)
    for reader in _audience(session, settings):
        theirs = _decide_for(plugin, private, reader, settings)
        if verdict.access != "off" and theirs.access not in ("full", verdict.access):
            # `read` and `tools` have no level in common.
            access = theirs.access if verdict.access == "full" else "off"
            reason = f"{theirs.reason}, who would get the answer" if theirs.kept_out else ""
            reason = reason or f"{theirs.reason} for {describe(reader)}"
            verdict = Verdict(access, reason, theirs.kept_out)
    return verdict


def _decide_for(plugin: str, private: bool, session: Session, settings: HubSettings) -> Verdict:
    for number, rule in enumerate(settings.rules):
        if (not rule.plugins or plugin in rule.plugins) and _matches(rule, session):
            return Verdict(rule.access, f"`rules.{number}` gives it `{rule.access}` access")
    if private and not _is_owner_alone(session, settings):
        return Verdict("off", f"it is private, and this is {describe(session)}", kept_out=True)
    if session.agent_context != "primary":
        return Verdict("read", f"a {session.agent_context} run may only read")
    return Verdict("full")


def _matches(rule: Rule, session: Session) -> bool:
    when = rule.when
    # A user name on one platform could be chosen to spell someone's id on another.
    aliases = session.aliases if when.platform or rule.access == "off" else ()
    if when.user_id and not _overlap((session.user_id, *aliases), when.user_id):
        return False
    others = ((field, values) for field, values in when if field != "user_id")
    return all(not values or getattr(session, field) in values for field, values in others)


def varies_by_person(plugin: str, private: bool, session: Session, settings: HubSettings) -> bool:
    """Whether the people who share this conversation have unequal access to the plugin."""
    if not session.shared:
        return False
    named = {"", *(user for rule in settings.rules for user in rule.when.user_id)}
    people = [session, *(replace(session, user_id=user, aliases=()) for user in named)]
    return len({decide(plugin, private, person, settings).access for person in people}) > 1


def outsider(session: Session, settings: HubSettings) -> Session:
    """The first who gets the answer and is no owner; else the session itself."""
    people = (session, *_audience(session, settings))
    return next((person for person in people if not _is_owner_alone(person, settings)), session)


def describe(session: Session) -> str:
    if session.platform == UNKNOWN_PLATFORM:
        return "an unknown audience"
    who = session.user_id or ("" if session.chat_type == "dm" else session.chat_id)
    person = f"{session.platform}:{who}" if who else session.platform
    return f"{person} in a {session.chat_type}" if session.chat_type else person


def way_in(session: Session, plugins: Sequence[str], settings: HubSettings) -> str:
    """The line of memhub.json that would let this person in."""

    def add(key: str, value: object) -> str:
        if key in settings.model_fields_set:
            return f'add to the list "{key}" in memhub.json: {json.dumps(value)}'
        return f'add to memhub.json: "{key}": {json.dumps([value])}'

    if session.platform == UNKNOWN_PLATFORM:
        return "Hermes did not say where this scheduled job delivers. Its log may say why."
    if session.user_id and (session.chat_type == "dm" or session.platform in LOCAL_PLATFORMS):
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
    if _is_local(session):
        return "local"
    # With neither id, the session is all that tells one stranger from the next.
    chat = session.chat_id or ("" if session.user_id else session.id)
    return json.dumps([session.platform, session.user_id, session.chat_type, chat])
