"""What the bridge notes about past chats. Unlike its index, this cannot be made again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from memhub import MemhubError, Session, write_text
from memhub_bridge.locking import locked

_FORMAT = 1


@dataclass
class ChatRecords:
    direct: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Who was talking, for each of an owner's direct chats that state.db does not show as one."""
    forgotten: dict[str, list[int]] = field(default_factory=dict)
    """What an earlier release forgot. Nothing is added, and `memhub.history` still obeys it."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > _FORMAT:
                cure = "Upgrade with `memhub install`."
                raise MemhubError(f"{path} was written by a newer memhub. {cure}")
            direct = {name: dict(who) for name, who in stored["direct"].items()}
            forgotten = {name: list(map(int, keys)) for name, keys in stored["forgotten"].items()}
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise MemhubError(
                f"{path} cannot be read ({type(error).__name__}), so no chat is recalled. Restore "
                "it, or delete it and run `memhub forget` again for what you had forgotten."
            ) from error
        return cls(direct, forgotten)

    @classmethod
    @contextmanager
    def amending(cls, path: Path) -> Iterator[Self]:
        with locked(path):
            records = cls.read(path)
            before = asdict(records)
            yield records
            if asdict(records) != before:
                write_text(path, json.dumps({"version": _FORMAT, **asdict(records)}) + "\n")

    def note_direct(self, session: Session) -> None:
        who = ("platform", "user_id", "chat_id", "aliases")
        self.direct[session.id] = {name: getattr(session, name) for name in who}

    def direct_sessions(self, home: Path) -> dict[str, Session]:
        return {name: Session(home, chat_type="dm", **who) for name, who in self.direct.items()}
