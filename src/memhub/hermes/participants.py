"""The people who take turns with one agent, as in a group chat.

Each person gets a hub of their own, which keeps their access, their writes and their earlier turns
apart without any further checks.
"""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any

from memhub.api.session import Session
from memhub.api.values import Event, Message, Turn
from memhub.hermes.agent import RunningHermes
from memhub.hermes.sessions import author_session
from memhub.hub import Hub

_MAX_GUESTS = 8
_MAX_MESSAGES = 200


@dataclass(frozen=True)
class Author:
    """Someone other than the person for whom the agent was built. An empty id is anonymous."""

    id: str
    name: str = field(default="", compare=False)


@dataclass
class Participant:
    hub: Hub
    messages: deque[Message] = field(default_factory=lambda: deque(maxlen=_MAX_MESSAGES))
    """Their own messages, and the answers to them."""


class Participants:
    """Routes each of the agent's turns to the hub of the person who wrote it."""

    def __init__(
        self, hub: Hub, agent: RunningHermes, session: Session, build_hub: Callable[[], Hub]
    ) -> None:
        self._opener = Participant(hub)
        self._agent = agent
        self._session = session
        self._build_hub = build_hub
        self._context = copy_context()
        self._lock = threading.Lock()
        self._guests: dict[Author, Participant] = {}
        """The other people, with the one who spoke longest ago first."""
        self._author: Author | None = None
        self._answered: Author | None = None
        agent.mixed = bool(hub.conversation and hub.conversation.restricted)

    def begin_turn(self, author_id: str | None, name: str | None) -> None:
        self._author = self._identify(author_id, name)

    def current(self) -> Participant:
        """Return the person whose turn it is."""
        return self._participant(self._author)

    def end_turn(self, turn: Turn, author: object) -> None:
        """Give a completed turn to its author's hub. The next turn may already have begun."""
        named = author if isinstance(author, dict) else {}
        self._answered = self._identify(named.get("id"), named.get("name"))
        person = self.last_answered()
        person.messages.append({"role": "user", "content": turn.user})
        person.messages.append({"role": "assistant", "content": turn.assistant})
        person.hub.turn(replace(turn, messages=self._visible(person, turn.messages)))

    def last_answered(self) -> Participant:
        return self._participant(self._answered)

    def compress(self, messages: Sequence[Message]) -> str:
        texts = [each.hub.compress(self._visible(each, messages)) for each in self._everyone()]
        # All the participants share the summary, so return nothing if their access may differ.
        return "" if self._agent.mixed else texts[0]

    def end_session(self, messages: Sequence[Message], data: Mapping[str, Any]) -> None:
        for person in self._everyone():
            person.hub.event(Event("end", {**data, "messages": self._visible(person, messages)}))

    def switch(self, session_id: str, data: Mapping[str, Any]) -> None:
        self._session = replace(self._session, id=session_id)
        for person in self._everyone():
            person.messages.clear()
            person.hub.switch(session_id, data)

    def stop_guests(self) -> None:
        for person in self._everyone()[1:]:
            person.hub.stop()

    def _identify(self, author_id: str | None, name: str | None) -> Author | None:
        """Return the turn's author, or None if it is the person for whom the agent was built."""
        session = self._session
        if author_id and str(author_id) in (session.user_id, session.details.get("user_id_alt")):
            return None
        # Once a group has had a second speaker, a turn with no name could be anyone's.
        if author_id or name or (session.shared and self._guests):
            return Author(str(author_id or ""), name or "")
        return None

    def _participant(self, author: Author | None) -> Participant:
        if author is None:
            return self._opener
        self._agent.mixed = True
        with self._lock:
            self._guests[author] = person = self._guests.pop(author, None) or self._admit(author)
            surplus = [self._guests.pop(each) for each in list(self._guests)[:-_MAX_GUESTS]]
        for each in surplus:
            each.hub.event(Event("end", {"messages": list(each.messages)}))
            each.hub.stop()
        return person

    def _admit(self, author: Author) -> Participant:
        hub = self._build_hub()
        run = self._context.copy().run
        run(lambda: hub.start(author_session(self._session, author.id, author.name)))
        return Participant(hub)

    def _everyone(self) -> list[Participant]:
        with self._lock:
            return [self._opener, *self._guests.values()]

    def _visible(self, person: Participant, transcript: Sequence[Message]) -> Sequence[Message]:
        """Return the transcript, or only this person's messages if others have spoken too."""
        return list(person.messages) if self._agent.mixed else transcript
