"""The owner's past chats as a collection: one document for each session and day."""

import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress

from memhub import Host, MemhubError, history, search
from memhub_bridge.chat_entries import entries_of
from memhub_bridge.chat_records import ChatRecords

RESCAN_S = 300

_VERSION = "2"
_LATEST_MESSAGES = 200
_TURN_TIMEOUT_S = 0.5
_TIMEOUT_S = 5.0


class ChatIndex:
    """The index of the owners' past chats, with the methods that keep it up to date."""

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
        """Return the new stamp of each of these documents whose indexed copy is outdated.

        An id that is missing from `days` counts as deleted.
        """
        stamps, indexed = dict.fromkeys(ids) | self._stamps(days), reader.stamps(ids)
        return {name: stamp for name, stamp in stamps.items() if indexed.get(name) != stamp}

    def catch_up(self, chats: history.OwnChats, *, but: str = "") -> None:
        """Index the latest messages, except those that the model still sees in session `but`."""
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
        """Return the days' stamps, which also change with the time zone that dates the entries."""
        zone = self._host.now().tzinfo
        return {
            name: zlib.crc32(f"{day.started and day.started.astimezone(zone)}".encode(), day.stamp)
            for name, day in days.items()
        }

    def _list(self) -> search.Scan:
        chats = self.chats(_TIMEOUT_S)
        with suppress(OSError):  # The disk may be full or read-only. The next scan tries again.
            chats.forgotten.follow_sessions(chats.origins)
        return search.Scan(self._stamps(chats.days()))

    def _read(self, day_id: str) -> search.Document:
        try:
            chats = self.chats(_TIMEOUT_S)
            said = chats.speech(day_id) if chats.days([day_id]) else []
        except MemhubError as error:
            raise OSError(str(error)) from error  # The index tries such a document again.
        return search.Document(list(entries_of(said, self._host.now().tzinfo)))
