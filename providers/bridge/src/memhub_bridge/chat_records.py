"""chats.json: what the bridge knows of past chats that it cannot work out again from state.db."""

from collections.abc import Sequence

from pydantic import BaseModel

from memhub import Host, Session
from memhub_bridge.state_file import StateFile


class Speaker(BaseModel):
    platform: str
    user_id: str
    chat_id: str
    aliases: Sequence[str]


class Records(BaseModel):
    direct: dict[str, Speaker] = {}
    """Who was talking, for each of an owner's direct chats that state.db does not show as one."""
    forgotten: dict[str, list[int]] = {}
    """Checksums of the messages that an earlier release forgot. `memhub.history` hides them."""


class ChatRecords(StateFile[Records]):
    shape = Records
    if_unreadable = (
        "so no chat is recalled. "
        "Restore it, or delete it and run `memhub forget` again for what you had forgotten."
    )

    def __init__(self, host: Host) -> None:
        super().__init__(host.state_dir / "chats.json")
        self._home = host.home

    def add_direct(self, session: Session) -> None:
        """Record who is talking in this direct chat."""
        with self.editing() as records:
            records.direct[session.id] = Speaker.model_validate(session, from_attributes=True)

    def direct_sessions(self) -> dict[str, Session]:
        """Return the recorded direct chats by their ids."""
        direct = self.read().direct.items()
        return {name: Session(self._home, chat_type="dm", **vars(who)) for name, who in direct}
