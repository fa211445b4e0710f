"""The owner's past chats as a collection: one document for each session and day."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import zip_longest

from memhub import Host, MemhubError, history, mask_secrets, search
from memhub_bridge.chat_records import ChatRecords

SPEAKERS = {"user": "User", "assistant": "Assistant"}
RESCAN_S = 300

_VERSION = "1"
# A longer message is a pasted text or a report, and its start and end say what it is about.
_EDGE_CHARS = 4000
_PASSAGE_CHARS = 700
_LATEST_MESSAGES = 200
_TURN_TIMEOUT_S = 0.5
_TIMEOUT_S = 5.0
# As in a pasted transcript, or as a gateway marks a sender.
_NAMED_SPEAKER = re.compile(r"\A(?:(\w{2,20}(?: [A-Z]\w{1,20})?): |\[(\w[\w ]{1,30})\] )")
# A line within a message must not pass for the other side's words.
_FALSE_LABEL = re.compile(
    rf"(?<=[\r\n])(?=[ \t]*(?:{'|'.join(SPEAKERS.values())}):)", re.IGNORECASE
)
# A full stop within a word ends no sentence.
_ONE_QUESTION = re.compile(r"(?:[^.!。！\n]|[.!](?=\w)){1,200}[?？]")


class ChatIndex:
    """The index of the owners' chats, and the means to keep it in step with state.db."""

    def __init__(
        self, host: Host, *, background: bool = True, rescan_s: float | None = RESCAN_S
    ) -> None:
        self.path = host.state_dir / "chats.db"
        self.collection = search.Collection(
            host,
            self._list,
            self._read,
            index=self.path,
            version=_VERSION,
            background=background,
            rescan_s=rescan_s,
        )
        self._host, self._background = host, background

    def chats(self, timeout_s: float = _TURN_TIMEOUT_S) -> history.OwnChats:
        """Return a reader of state.db, under the settings and records as they are now."""
        return history.OwnChats(self._host, ChatRecords(self._host).direct_sessions(), timeout_s)

    def outdated(
        self, reader: search.Reader, ids: Collection[str], days: Mapping[str, history.Day]
    ) -> dict[str, int | None]:
        """Return the new stamp of each of these ids that is outdated. One not in `days` is gone."""
        stamps, indexed = dict.fromkeys(ids) | self._stamps(days), reader.stamps(ids)
        return {name: stamp for name, stamp in stamps.items() if indexed.get(name) != stamp}

    def catch_up(self, chats: history.OwnChats, *, but: str = "") -> None:
        """Index the latest messages, except those that the session `but` still sees."""
        latest = chats.days(of_last=_LATEST_MESSAGES).items()
        days = {name: day for name, day in latest if not (day.in_context and day.session_id == but)}
        index = self.collection.index
        with index.open() as reader:
            outdated = {} if reader.updated is None else self.outdated(reader, days, days)
        if outdated:
            index.put(outdated, self._read)
            if self._background:
                index.embed_in_background()
            if len(outdated) == len(days) > 1:
                self.collection.refresh(force=True)  # Earlier messages may be new too.

    def delete(self) -> None:
        for file in self.path.parent.glob(f"{self.path.name}*"):
            file.unlink(missing_ok=True)

    def _stamps(self, days: Mapping[str, history.Day]) -> dict[str, int]:
        return {name: day.stamp for name, day in days.items()}

    def _list(self) -> search.Scan:
        chats = self.chats(_TIMEOUT_S)
        chats.forgotten.follow_sessions(chats.origins)
        return search.Scan(self._stamps(chats.days()))

    def _read(self, day_id: str) -> search.Document:
        try:
            chats = self.chats(_TIMEOUT_S)
            said = chats.speech(day_id) if chats.days([day_id]) else []
        except MemhubError as error:
            raise OSError(str(error)) from error  # The index tries such a document again.
        return search.Document(list(_entries(said, self._host.now().tzinfo)))


def _entries(messages: Sequence[history.Message], zone: tzinfo | None) -> Iterator[search.Entry]:
    """A question tells little by itself, so it makes one entry with the start of its answer."""
    question = ""
    for message, following in zip_longest(messages, messages[1:]):
        text = search.own_words(message.text) if message.role == "user" else message.text
        is_answered = message.role == "user" and following and following.role == "assistant"
        if is_answered and _ONE_QUESTION.fullmatch(text) and not search.is_small_talk(text):
            question = text
            continue
        date = message.time.astimezone(zone).date().isoformat() if message.time else ""
        for passage in _passages(text) or [search.Passage(text)] * bool(question):
            shown = f"{SPEAKERS[message.role]}: {_FALSE_LABEL.sub('> ', passage.text)}"
            passage = replace(passage, text=_NAMED_SPEAKER.sub(r"**\1\2:** ", passage.text))
            if question:
                shown = f"{SPEAKERS['user']}: {question}\n{shown}"
                passage, question = replace(passage, text=f"{passage.text} {question}"), ""
            yield replace(search.entry_for(passage, date=date), text=shown)


def _passages(text: str) -> list[search.Passage]:
    if len(text) <= _PASSAGE_CHARS:
        return [] if search.is_small_talk(text) else [search.Passage(text)]
    text = mask_secrets(text)  # Once it is cut, a key is no longer recognised.
    if len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n\n{text[-_EDGE_CHARS:]}"
    return search.passages(text, _PASSAGE_CHARS, comments=True)
