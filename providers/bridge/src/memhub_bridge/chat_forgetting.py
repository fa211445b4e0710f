"""Forgetting what was said in chats. Only Hermes writes to state.db, so there the text stays."""

import shlex
from collections.abc import Collection, Iterator

from memhub import ForgetAction, Host, Phrase, Trace, history
from memhub_bridge.chat_index import ChatIndex


class ChatEraser:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._index = ChatIndex(host, background=False)

    def find(self, phrase: Phrase) -> Iterator[Trace]:
        """Yield a trace for each turn that holds the phrase, and one for the index."""
        yield from (trace for trace, _ in self._mentions(phrase))
        if any(map(phrase.is_in, self._indexed_texts())):
            yield Trace(str(self._index.path), is_copy=True)

    def forget(self, phrase: Phrase, action: ForgetAction, traces: Collection[Trace]) -> None:
        """Stop showing the chosen turns. Restoring them is done by the hub, and not here."""
        digests = {trace.digest for trace in traces if trace.selectable}
        if digests and action != "restore":
            chosen = [each for trace, each in self._mentions(phrase) if trace.digest in digests]
            history.forget(self._home, chosen, restored_by=phrase if action == "retract" else None)
        if self._index.path.exists():
            self._index.collection.update()
            if action == "erase":
                self._index.collection.index.purge()

    def _mentions(self, phrase: Phrase) -> Iterator[tuple[Trace, history.Mention]]:
        chats, mentions = self._index.chats(), history.mentions(self._home, phrase)
        origins = chats.origins({each.session_id for each in mentions})
        for mention in mentions:
            name, origin = mention.session_id, origins.get(mention.session_id)
            if not origin:
                continue
            marks = chats.forgotten.marks([name, *origin.ancestors])
            is_shown = not all(chats.forgotten.is_marked(text, marks) for text in mention.shown)
            advice = f"Hermes keeps this chat until `hermes sessions delete {shlex.quote(name)}`."
            trace = Trace(
                str(self._home / "state.db"),
                f"chat {name}: {phrase.excerpt(mention.text)}",
                state="remains",
                advice=advice if is_shown else f"memhub does not recall it. {advice}",
                digest=Trace.digest_of(name, mention.text),
                audience=origin.audience,
                selectable=is_shown,
            )
            yield trace, mention

    def _indexed_texts(self) -> Iterator[str]:
        if self._index.path.exists():
            with self._index.collection.index.open() as reader:
                for day_id in reader.stamps():
                    yield from (row.text for row in reader.rows(reader.ids(day_id)).values())
