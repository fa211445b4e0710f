"""Recall from the owner's past chats: which of them a turn may get."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import replace

from memhub import Host, Item, MemhubError, Problem, Session, Source, Turn, history, search
from memhub_bridge.chat_index import RESCAN_S, ChatIndex
from memhub_bridge.chat_passages import item_for, prior, without_hidden_replies, without_repeats
from memhub_bridge.chat_records import ChatRecords

# Each match costs a check. Below this only the best is offered, for `memhub why` to show.
_WEAKEST = 0.25
_NEVER = -100.0
_FIRST_INDEX_WAIT_S = 3.0
_NOT_OWN = "Only an owner's local chats and direct messages are recalled."


class ChatRecall:
    def __init__(self, host: Host, *, is_on: bool) -> None:
        self._host, self._is_on = host, is_on
        self._index = ChatIndex(host)

    def start(self, session: Session) -> None:
        if not self._is_on:
            self._index.delete()
        elif session.door in ("cli", "hook"):
            # These end after one message. A hook is in a hurry, and leaves rescans to Hermes.
            rescan_s = None if session.door == "hook" else RESCAN_S
            self._index = ChatIndex(self._host, background=False, rescan_s=rescan_s)
        elif session.door == "hermes":
            self.note(session)
            if self._has_chats():
                self._index.collection.refresh(0)

    def note(self, session: Session) -> None:
        """Record that this is an owner's direct chat, unless state.db says so."""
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
        if not self._has_chats():
            return []
        chats = self._index.chats()
        self._index.catch_up(chats, but=session.id)

        def keep(day_ids: Collection[str]) -> list[str]:
            unseen = chats.unseen(day_ids, session.id)
            return [
                name
                for name, origin in unseen.items()
                if session.may_see(origin.audience) and not muted(origin.chat_id)
            ]

        repeats: set[int] = set()

        def odds(row: search.Row) -> float:
            return _NEVER if row.id in repeats else prior(row)

        def question(
            reader: search.Reader, excluded: Set[str]
        ) -> tuple[list[search.Match], dict[str, int | None]]:
            def allowed(day_ids: Collection[str]) -> list[str]:
                return keep([name for name in day_ids if name not in excluded])

            matches = search.score(
                reader, query, earlier, keep=allowed, prior=odds, today=now.date()
            )
            matches = matches[:1] + [each for each in matches[1:] if each.score >= _WEAKEST]
            found = {match.row.path for match in matches}
            days.update(current := chats.days(found) if found else {})
            return matches, self._index.outdated(reader, found, current)

        days: dict[str, history.Day] = {}
        now = self._host.now()
        self._index.collection.refresh(_FIRST_INDEX_WAIT_S)
        while True:
            matches = without_hidden_replies(self._index.collection.ask(question), days, session)
            seen = chats.in_context(session.id) if matches else []
            offered = list(without_repeats(matches, query, seen))
            if repeats or not offered or matches[0] in offered:
                return [item_for(match, days[match.row.path], now.tzinfo) for match in offered]
            # The others took their scores from the best, so they are scored without it.
            repeats.update(each.row.id for each in matches if each not in offered)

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
