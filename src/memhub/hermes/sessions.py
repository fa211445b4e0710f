"""Building a `Session` from what Hermes says about a conversation: who writes, and who reads."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.session import Session, session_from_details
from memhub.compat import gateway
from memhub.history.origins import speakers
from memhub.hub.access import UNKNOWN_PLATFORM


def opening_session(home: Path, session_id: str, details: Mapping[str, Any]) -> Session:
    """Return the session of the person, or scheduled job, for whom Hermes built the agent."""
    session = session_from_details(home, session_id, details)
    if session.platform == "cron":
        return replace(session, audience=tuple(_audience(home, session_id)))
    return session


def author_session(opening: Session, author_id: str, name: str) -> Session:
    """Return the session for the turns of another person in the same conversation."""
    details = {k: v for k, v in opening.details.items() if not k.startswith("user_")}
    details |= {k: v for k, v in {"user_id": author_id, "user_name": name}.items() if v}
    aliases = tuple(gateway.aliases(opening.platform, {"user_id": author_id}))
    author = replace(opening, user_id=author_id, aliases=aliases, details=details, shared=True)
    # On the API server anyone can claim any name, so a name may lose access but never gain it.
    return replace(opening, audience=(author,)) if opening.platform == "api_server" else author


def _audience(home: Path, session_id: str) -> Iterator[Session]:
    targets = gateway.delivery_targets(home, session_id)
    for platform, chat_id in [(UNKNOWN_PLATFORM, "")] if targets is None else targets:
        if (platform, chat_id) == ("bot-chat", ""):  # This profile's own chat in the desktop app.
            yield Session(home, platform="desktop")
        else:
            yield from _readers(home, platform, chat_id)


def _readers(home: Path, platform: str, chat_id: str) -> list[Session]:
    """Return a session for each person or group who reads what is posted to a chat."""
    chat = {"platform": platform, "chat_id": chat_id}
    try:
        members = [s for s in speakers(home) if (s.platform, s.chat_id) == (platform, chat_id)]
    except MemhubError:
        return [Session(home, platform=UNKNOWN_PLATFORM)]
    if members and all(member.chat_type == "dm" for member in members):
        return members
    if members:  # In a group, also people who have never spoken.
        kinds = {member.chat_type for member in members} - {"dm"}
        return [
            session_from_details(home, "", chat | {"chat_type": kind}) for kind in sorted(kinds)
        ]
    # Many platforms address a DM by its person's id. The hub tries that among the owners.
    return [session_from_details(home, "", chat | {"user_id": chat_id})]
