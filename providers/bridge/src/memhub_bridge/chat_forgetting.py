"""Forgetting what was said in chats. state.db is Hermes's, so there the text stays."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from memhub import ForgetAction, Host, Phrase, Trace, history
from memhub_bridge.chat_index import ChatIndex
from memhub_bridge.chat_records import ChatRecords, message_key


class ChatEraser:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._index = ChatIndex(host, background=False)

    def find(self, phrase: Phrase) -> Iterator[Trace]:
        view = self._index.view()
        found = self._mentions(phrase)
        for session_id, origin in view.chats.origins(found).items():
            mentions = found[session_id]
            forgotten = view.records.forgotten_in([session_id, *origin.ancestors])
            keys = {message_key(each.text) for each in mentions if each.is_speech}
            is_recalled = origin.is_own and bool(keys - forgotten)
            advice = f"`hermes sessions delete {shlex.quote(session_id)}` deletes Hermes's chat."
            yield Trace(
                str(self._home / "state.db"),
                f"chat {session_id}: {phrase.excerpt(mentions[0].text)}",
                state="remains",
                advice=advice if is_recalled else f"memhub does not recall it. {advice}",
                source=origin.chat_id if is_recalled else "",
            )
        if text := next(filter(phrase.is_in, self._indexed_texts()), None):
            yield Trace(str(self._index.path), phrase.excerpt(text))

    def forget(self, phrase: Phrase, action: ForgetAction) -> None:
        """Guests' chats are marked too, since one of them may be made an owner later."""
        if found := self._mentions(phrase):
            with ChatRecords.amending(self._index.records_path) as records:
                for session_id, mentions in found.items():
                    keys = {message_key(each.text) for each in mentions if each.is_speech}
                    keys |= {message_key(each.shown) for each in mentions if each.shown}
                    before = set(records.forgotten.pop(session_id, ()))
                    if after := (before - keys if action == "restore" else before | keys):
                        records.forgotten[session_id] = sorted(after)
        if self._index.path.exists():
            self._index.collection.update()
            if action == "erase":
                self._index.collection.index.purge()

    def _mentions(self, phrase: Phrase) -> dict[str, list[history.Mention]]:
        found = defaultdict(list)
        for mention in history.mentions(self._home, phrase):
            found[mention.session_id].append(mention)
        return found

    def _indexed_texts(self) -> Iterator[str]:
        if self._index.path.exists():
            with self._index.collection.index.open() as reader:
                for day_id in reader.stamps():
                    yield from (row.text for row in reader.rows(reader.ids(day_id)).values())
