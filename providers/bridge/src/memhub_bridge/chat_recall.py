"""Recall from the owners' past chats."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import replace
from datetime import datetime, timedelta

from memhub import Host, Item, MemhubError, Problem, Session, Source, Turn, history, search
from memhub_bridge.chat_index import RESCAN_S, ChatIndex
from memhub_bridge.chat_overview import days_asked_for, overview
from memhub_bridge.chat_passages import (
    candidates,
    chosen,
    item_for,
    preferences,
    prior,
    without_hidden_replies,
    without_repeats,
)
from memhub_bridge.chat_records import ChatRecords

_NEVER = -100.0
_FIRST_INDEX_WAIT_S = 3.0
_NOT_OWN = "Only an owner's local chats and direct messages are recalled."

_Stamps = dict[str, int | None]


class ChatRecall:
    """Implements the bridge's hooks for past chats. Turning recall off deletes the index."""

    def __init__(self, host: Host, *, is_on: bool) -> None:
        self._host, self._is_on = host, is_on
        self._index = ChatIndex(host)

    def start(self, session: Session) -> None:
        if not self._is_on:
            self._index.delete()
        elif session.door in ("cli", "hook"):
            # These exit after one message. The hook must be quick, so it leaves rescans to Hermes.
            rescan_s = None if session.door == "hook" else RESCAN_S
            self._index = ChatIndex(self._host, background=False, rescan_s=rescan_s)
        elif session.door == "hermes":
            self.note(session)
            if self._has_chats():
                self._index.collection.refresh(0)

    def note(self, session: Session) -> None:
        """Record that this is an owner's direct chat, if state.db does not already say so."""
        if self._is_on and session.owner and session.chat_type == "dm" and session.id:
            origin = self._index.chats().origins([session.id]).get(session.id)
            if not (origin and origin.is_own):
                ChatRecords(self._host).add_direct(session)

    def catch_up(self) -> None:
        if self._has_chats():
            self._index.catch_up(self._index.chats())

    def items(
        self, query: str, earlier: Sequence[Turn], session: Session, muted: Callable[[str], bool]
    ) -> list[Item]:
        """Return the items for a message, from the past chats that this session may see."""
        if not self._has_chats():
            return []
        turn = _Search(self._index, session, muted, self._host.now())
        self._index.catch_up(turn.chats, but=session.id)
        self._index.collection.refresh(_FIRST_INDEX_WAIT_S)
        if asked := days_asked_for(query, turn.now.date()):
            return turn.overview(asked)
        return turn.passages(query, earlier)

    def hidden(self, chat_ids: Collection[str], session: Session) -> list[str]:
        """Return those of these chats that were deleted, or that this session may not see."""
        origins = self._index.chats().origins(chat_ids)
        seen = {name for name, each in origins.items() if session.may_see(each.audience)}
        return [name for name in chat_ids if name not in seen]

    def sources(self) -> Iterator[Source]:
        origins = self._index.chats().origins()
        for origin in {each.chat_id: each for each in origins.values()}.values():
            source = Source(origin.chat_id, title=origin.title, audience=origin.audience)
            yield source if origin.is_own else replace(source, state="hidden", detail=_NOT_OWN)

    def prepare(self, progress: Callable[[str, int, int], None]) -> None:
        if not self._is_on:
            self._index.delete()
        elif self._has_chats():
            self._index.collection.prepare(progress)

    def check(self) -> list[Problem]:
        if not self._is_on:
            self._index.delete()
            return []
        try:
            self._index.chats().origins([])
        except MemhubError as error:
            return [Problem(str(error))]
        settings = self._host.home / f"{self._host.state_dir.name}.json"
        hint = f'To turn it off, put {{"recall_chats": false}} in {settings}.'
        return [Problem("Recall from your own past chats is on.", hint, "note")]

    def _has_chats(self) -> bool:
        return self._is_on and (self._host.home / "state.db").exists()


class _Search:
    """One turn's search. The index may lag, so a hit counts only if state.db still has it."""

    def __init__(
        self, index: ChatIndex, session: Session, muted: Callable[[str], bool], now: datetime
    ) -> None:
        self.chats, self.now = index.chats(), now
        self._index, self._session, self._muted = index, session, muted
        self._is_allowed: dict[str, bool] = {}

    def passages(self, query: str, earlier: Sequence[Turn]) -> list[Item]:
        """Return the passages that help with a message."""
        ruled_out: set[int] = set()
        days: dict[str, history.Day] = {}

        def odds(row: search.Row) -> float:
            return _NEVER if row.id in ruled_out else prior(row)

        def question(
            reader: search.Reader, excluded: Set[str]
        ) -> tuple[list[search.Match], _Stamps]:
            def keep(day_ids: Collection[str]) -> list[str]:
                return self._allowed(set(day_ids) - excluded)

            today = self.now.date()
            matches = search.score(reader, query, earlier, keep=keep, prior=odds, today=today)
            matches = candidates(matches, query) + preferences(
                reader, search.own_words(query), keep
            )
            found = {match.row.path for match in matches}
            days.update(current := self.chats.days(found) if found else {})
            return matches, self._index.outdated(reader, found, current)

        while True:
            matches = self._index.collection.ask(question)
            seen = self.chats.in_context(self._session.id) if matches else []
            shown = without_hidden_replies(matches, days, self._session)
            usable = list(without_repeats(shown, query, seen))
            if ruled_out or not usable or matches[0] in usable:
                quoted = chosen(usable, query)
                return [item_for(match, days[match.row.path], self.now.tzinfo) for match in quoted]
            # The others took their scores from the best, so they are scored again without it.
            ruled_out.update(each.row.id for each in matches if each not in usable)

    def overview(self, asked: Sequence[search.DateRange]) -> list[Item]:
        """Return a few lines from each chat of these days."""
        # A Day is a day in UTC, so it may reach into the next day here.
        dates = {
            name: day
            for name, day in self.chats.days().items()
            if day.started
            and any(
                (day.started.astimezone(self.now.tzinfo) + timedelta(step)).date() in each
                for each in asked
                for step in (0, 1)
            )
        }
        days = {name: dates[name] for name in self._allowed(dates)}

        def question(reader: search.Reader, excluded: Set[str]) -> tuple[list[Item], _Stamps]:
            current = {name: day for name, day in days.items() if name not in excluded}
            items = list(overview(reader, current, asked, self.now.tzinfo))
            return items, self._index.outdated(reader, current, current)

        return self._index.collection.ask(question)

    def _allowed(self, day_ids: Collection[str]) -> list[str]:
        """Return the days that this session may see, does not see already and has not muted."""
        if new := [name for name in day_ids if name not in self._is_allowed]:
            origins = self.chats.unseen(new, self._session.id)
            audiences = set(filter(self._session.may_see, {o.audience for o in origins.values()}))
            self._is_allowed |= dict.fromkeys(new, False) | {
                name: origin.audience in audiences and not self._muted(origin.chat_id)
                for name, origin in origins.items()
            }
        return [name for name in day_ids if self._is_allowed[name]]
