"""The three tools that read past chats, and the limits on what they return."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memhub import Host, Session, ToolError, history, search
from memhub_bridge.chat_records import ChatRecords
from memhub_bridge.entries import preview

Result = dict[str, Any]

_MAX_RESULTS = 100
_MAX_QUERY_CHARS = 500
_MAX_MESSAGES = 200
_MAX_MESSAGE_CHARS = 2000
_MAX_TOTAL_CHARS = 100_000
_MAX_SESSIONS = 50
_PREVIEW_CHARS = 120
_FORGOTTEN = "[forgotten]"
# These tools return text from other chats, which this reader may not be allowed to see.
_HISTORY_TOOLS = re.compile(
    "session_search|session_read|recent_sessions|memhub_(tool|recall|forget)"
)
_OTHER_CHATS = "[left out, since it may quote other chats]"
_LEFT_OUT = (
    "Chats that are not this person's are left out. If some are theirs, list their id, such as "
    '"telegram:42", under `owners` in memhub.json, grouped with their other ids.'
)
_LEFT_OUT_FOR_AGENT = (
    "Chats on messengers are left out. To let this agent read your own, list your id, such as "
    '"telegram:42", under `owners` in memhub.json, and the agent under `trusted_agents`.'
)


class ChatTools:
    """Answers one call of a tool that reads past chats, with those the session may see."""

    def __init__(self, host: Host, session: Session) -> None:
        self._zone = host.now().tzinfo
        self._session, self._forgotten = session, history.ForgottenMessages(host.home)
        self._viewer = history.Viewer(host, session, ChatRecords(host).direct_sessions())
        self._left_out = _LEFT_OUT_FOR_AGENT if session.is_connected_agent else _LEFT_OUT

    def search(self, query: str, limit: int, source: str) -> Result:
        limit, notes = _capped("limit", limit, _MAX_RESULTS), []
        if len(query := query.strip()) > _MAX_QUERY_CHARS:
            # Half a word would match nothing.
            query = query[: _MAX_QUERY_CHARS + 1].rsplit(None, 1)[0]
            notes.append(f"Only the first {_MAX_QUERY_CHARS} characters of the query were used.")
        hits = history.search(self._viewer, query, limit + 1, source, _stems)
        shown = self._without_forgotten([hit.message for hit in hits])
        hits = [
            hit if message == hit.message else replace(hit, snippet=preview(message.text))
            for hit, message in zip(hits, shown, strict=True)
            if message == hit.message or _shares_a_word(message.text, query)
        ]
        if hits and not hits[0].has_every_word:
            notes.append("No message has every word. These chats have the most key words.")
        if len(hits) > limit:
            hint = f"Add words, or set `limit` (at most {_MAX_RESULTS})."
            notes.append(f"Only {limit} matches are shown. {hint}")
        results = [
            {
                "session_id": hit.message.session_id,
                "title": self._title(hit.message.session_id, hit.title),
                "source": hit.source,
                "role": hit.message.role,
                "time": self._when(hit.message.time),
                "snippet": hit.snippet,
            }
            for hit in hits[:limit]
        ]
        result = {"results": results, "truncated": len(hits) > limit}
        return result | self._note(notes)

    def read(self, session_id: str, last_n: int) -> Result:
        last_n = _capped("last_n", last_n, _MAX_MESSAGES)
        chat = history.read(self._viewer, session_id, last_n + 1)
        if chat is None:
            raise ToolError(
                f"There is no session {preview(session_id)}. Take an id from recent_sessions or "
                f"session_search. {self._note([]).get('note', '')}".strip()
            )
        messages: list[Result] = []
        room = _MAX_TOTAL_CHARS
        for message in map(
            self._message, reversed(self._without_forgotten(chat.messages[-last_n:]))
        ):
            if (room := room - len(message["content"])) < 0:
                break
            messages.insert(0, message)
        result: Result = {"session_id": session_id, "title": self._title(session_id, chat.title)}
        result |= {"source": chat.source, "model": chat.model, "messages": messages}
        result["truncated"] = len(messages) < len(chat.messages)
        if result["truncated"]:
            result["note"] = (
                f"Only the last {len(messages)} messages are shown. `last_n` goes up to "
                f"{_MAX_MESSAGES}, within {_MAX_TOTAL_CHARS:,} characters."
            )
        return result | ({"continued_in": chat.continued_in} if chat.continued_in else {})

    def recent(self, limit: int, source: str) -> Result:
        limit = _capped("limit", limit, _MAX_SESSIONS)
        chats = history.recent(self._viewer, limit + 1, source)
        result = {"sessions": list(map(self._chat, chats[:limit])), "truncated": len(chats) > limit}
        hint = f"Set `limit` (at most {_MAX_SESSIONS}) or `source`."
        note = f"Only the latest {limit} are shown. {hint}"
        return result | self._note([note] if len(chats) > limit else [])

    def _note(self, notes: list[str]) -> Result:
        # Added whatever the query is. Otherwise the note would reveal that a hidden chat matches.
        notes = [*notes, self._left_out] if self._viewer.misses_chats() else notes
        return {"note": " ".join(notes)} if notes else {}

    def _message(self, message: history.Message) -> Result:
        text = _OTHER_CHATS if _HISTORY_TOOLS.search(message.tool) else message.text or _FORGOTTEN
        if len(text) > _MAX_MESSAGE_CHARS:
            mark = f"… [cut: {len(text):,} characters in all]"
            text = _start_of(text, _MAX_MESSAGE_CHARS - len(mark)) + mark
        result = {"role": message.role, "time": self._when(message.time), "content": text}
        return result | ({"tool": message.tool} if message.tool else {})

    def _chat(self, chat: history.Chat) -> Result:
        opening = chat.opening and (
            self._forgotten.shown(chat.session_id, chat.opening) or _FORGOTTEN
        )
        opening = " ".join(_start_of(opening, 4 * _PREVIEW_CHARS).split())
        return {
            "session_id": chat.session_id,
            "title": self._title(chat.session_id, chat.title),
            "source": chat.source,
            "model": chat.model,
            "started": self._when(chat.started),
            "last_active": self._when(chat.last_active),
            "message_count": chat.message_count,
            "preview": _start_of(opening, _PREVIEW_CHARS) + "…" * (len(opening) > _PREVIEW_CHARS),
        }

    def _without_forgotten(self, messages: Sequence[history.Message]) -> list[history.Message]:
        """Blank what is forgotten, and the replies that were drawn from something hidden."""
        sessions = {each.session_id for each in messages}
        hidden = {id_ for each in sessions for id_ in history.hidden_replies(self._session, each)}
        kept = self._forgotten.filter(messages)
        return [replace(each, text="") if each.id in hidden else each for each in kept]

    def _title(self, session_id: str, title: str | None) -> str | None:
        return title and (self._forgotten.title(session_id, title) or _FORGOTTEN)

    def _when(self, time: datetime | None) -> str | None:
        return time.astimezone(self._zone).isoformat(timespec="seconds") if time else None


def _stems(text: str) -> list[str]:
    return search.terms(text) if search.words(text) else []


def _shares_a_word(text: str, query: str) -> bool:
    return bool(set(search.words(text)) & set(search.words(query)))


def _start_of(text: str, chars: int) -> str:
    """Return the start of the text, cut between words, since half a key would not be masked."""
    if len(text) <= chars:
        return text
    half = re.search(r"(?<![!-~])[!-~]{1,300}\Z", text[: chars + 1])
    return text[: half.start() if half else chars]


def _capped(name: str, asked: int, most: int) -> int:
    if asked < 1:
        raise ToolError(f"`{name}` must be between 1 and {most}.")
    return min(asked, most)
