"""`/memhub off` and `/memhub on`.

Hermes does not tell a command which session it was typed in. So the command names the chat, and
the conversation adds its session when the next message arrives.
"""

import os
import time

from memhub import history
from memhub.api.forgotten import Forgotten, OffRecord
from memhub.api.session import LOCAL_PLATFORMS, Session


def go_off_record(session: Session) -> None:
    """Keep this chat off the record from now on."""
    with Forgotten.editing(session.home) as forgotten:
        forgotten.off_record.append(OffRecord(_chat_name(session), time.time()))


def go_on_record(session: Session) -> bool:
    """Put this chat back on the record. Return False if it was not off."""
    with Forgotten.editing(session.home) as forgotten:
        chat = _chat_name(session)
        ended = [each for each in forgotten.off_record if each.chat == chat and not each.end]
        for each in ended:
            each.end = time.time()
        forgotten.off_record = [
            each for each in forgotten.off_record if each.sessions or not each.end
        ]
    return bool(ended)


def is_off_record(session: Session, opened: float, message: str = "") -> bool:
    """Return True if this conversation is off the record, and then mark `message` as such.

    `opened` is when this process took up the conversation.
    """
    if not _current(Forgotten.read(session.home), session, opened):
        return False
    if not message:
        return True
    with Forgotten.editing(session.home) as forgotten:
        for each in _current(forgotten, session, opened):
            # A resumed chat has a new process, in which `/memhub on` must find it.
            each.chat, each.sessions = _chat_name(session), sorted({*each.sessions, session.id})
        # Compression copies a message under a later time, so the time alone would not do.
        forgotten.mark(session.id, [message])
    return True


def was_off_record(session: Session, message: str | None = None) -> bool:
    """Return True if this message, or with None any part of this chat, was off the record."""
    forgotten = Forgotten.read(session.home)
    if not forgotten.off_record:
        return False
    lineage = history.lineage(session.home, session.id)
    if not any(name in lineage for each in forgotten.off_record for name in each.sessions):
        return False
    marks = history.ForgottenMessages(session.home).marks(lineage)
    return message is None or forgotten.digest(message) in marks


def _current(forgotten: Forgotten, session: Session, opened: float) -> list[OffRecord]:
    """Return the open entries that may be about this conversation.

    The desktop app runs several chats in one process, so all that were open then count.
    """
    still_open = [each for each in forgotten.off_record if not each.end]
    lineage = set(history.lineage(session.home, session.id)) if still_open else set()
    return [
        each
        for each in still_open
        if lineage.intersection(each.sessions)
        or (each.chat == _chat_name(session) and (not each.sessions or opened < each.start))
    ]


def _chat_name(session: Session) -> str:
    if session.platform in LOCAL_PLATFORMS:
        return f"process:{os.getpid()}"
    return f"{session.platform}:{session.chat_id or session.user_id}"
