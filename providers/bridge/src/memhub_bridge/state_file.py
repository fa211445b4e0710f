"""A JSON file in the bridge's own folder, with a format version and a lock."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

from memhub import MemhubError, write_text
from memhub_bridge.locking import locked

_FORMAT = 1

T = TypeVar("T", bound=BaseModel)


class StateFile(Generic[T]):
    """Stores one pydantic model, whose fields are the file's keys and must all have defaults."""

    shape: type[T]
    if_unreadable: ClassVar[str]
    """The end of the error message for a damaged file: what is affected, and how to fix it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> T:
        """Return what is stored, or the defaults if there is no file."""
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > _FORMAT:
                fix = "Upgrade with `memhub install`."
                raise MemhubError(f"{self.path} was written by a newer memhub. {fix}")
            return self.shape.model_validate(stored)
        except FileNotFoundError:
            return self.shape()
        except (OSError, ValueError, LookupError, TypeError) as error:
            problem = f"{self.path} cannot be read ({type(error).__name__})"
            raise MemhubError(f"{problem}, {self.if_unreadable}") from error

    @contextmanager
    def editing(self) -> Iterator[T]:
        """Yield what is stored under a lock, and save it if the block changes it."""
        with locked(self.path):
            before = (state := self.read()).model_dump()
            yield state
            if (after := state.model_dump()) != before:
                write_text(self.path, json.dumps({"version": _FORMAT, **after}, indent=1) + "\n")
