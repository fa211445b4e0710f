"""Lets Hermes find memhub's MemoryProvider. `memhub install` copies this folder into a home."""

import contextlib
import json
import logging
import sys
from pathlib import Path
from typing import Any


def register(context: Any) -> None:
    try:
        from memhub.hermes import register as register_memhub

        register_memhub(context)
    except ImportError as error:
        context.register_memory_provider(Missing(how_to_get_it_back(error)))


def how_to_get_it_back(error: ImportError) -> str:
    command = "`memhub install` from your copy of memhub"
    record = Path(__file__).parents[2] / "memhub" / "install.json"
    with contextlib.suppress(OSError, ValueError, KeyError):
        command = json.loads(record.read_text(encoding="utf-8"))["reinstall"]
    return (
        f"memhub is missing from Hermes's environment ({error}), perhaps after an update. "
        f"Your data is untouched. To get it back, run {command}."
    )


class Missing:
    """Stands in for the provider, because Hermes only logs a failed import."""

    name = "memhub"
    _has_spoken = False

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def is_available(self) -> bool:
        if not Missing._has_spoken:
            Missing._has_spoken = True
            logging.getLogger("memhub").warning(self._reason)
            print(self._reason, file=sys.stderr)
        return False

    def unavailable_reason(self) -> str:
        return self._reason

    def post_setup(self, hermes_home: str, config: dict[str, Any]) -> None:
        print(self._reason)
