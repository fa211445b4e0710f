"""Reading what the model can see in a session from Hermes's own database."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.values import Turn
from memhub.history import context
from memhub.history.database import TURN_PATIENCE_S, Database, opened

log = logging.getLogger("memhub")

_EARLIER_TURNS = 3
_INVOKED = "[IMPORTANT: The user "
_INVOKED_SKILLS = re.compile(
    r'^\[IMPORTANT: The user (?:has invoked|launched this CLI session with) the "([^"\n]+)" skill'
    r"|^Skills loaded: (.+)$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Transcript:
    system_prompt: str | None = None
    blocks: tuple[str, ...] = ()
    earlier: tuple[Turn, ...] = ()
    skills: frozenset[str] = frozenset()


def read_transcript(home: Path, session_id: str) -> Transcript:
    """Return the session's transcript, or an empty one if it cannot be read.

    With an empty one, the hub may repeat an item, which is better than withholding it.
    """
    try:
        with opened(home, TURN_PATIENCE_S) as database:
            if database is None:
                return Transcript()
            prompt = context.system_prompt(database, session_id)
            return Transcript(
                prompt,
                tuple(context.injected_blocks(database, session_id)),
                tuple(context.last_exchanges(database, session_id, _EARLIER_TURNS)),
                frozenset([*skills_invoked_in(prompt or ""), *_skills(database, session_id)]),
            )
    except MemhubError as error:
        log.info("%s", error)
        return Transcript()


def skills_invoked_in(text: str) -> list[str]:
    """Return the skills that Hermes put into a text, for `/name` or `--skills`."""
    found = _INVOKED_SKILLS.findall(text) if _INVOKED in text else ()
    return [name for one, bundle in found for name in (one or bundle).split(", ")]


def _skills(database: Database, session_id: str) -> Iterator[str]:
    for text in context.texts_holding(database, session_id, "user", _INVOKED):
        yield from skills_invoked_in(text)
    # This is `skill_view`'s result for a whole skill. Once compression cuts it, it is not JSON.
    for text in context.texts_holding(database, session_id, "tool", '"linked_files"'):
        with suppress(ValueError):
            match json.JSONDecoder().raw_decode(text)[0]:
                case {"success": True, "name": str(name), "content": _}:
                    yield name
