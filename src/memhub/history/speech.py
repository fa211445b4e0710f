"""Separating what the person or the assistant said from what Hermes added to it."""

import re
from sqlite3 import Row

from memhub.api.block import HEADING
from memhub.history.messages import SKILL_INVOCATION, author_of, text_of

BLOCK_OPEN, BLOCK_CLOSE = "<memory-context>", "</memory-context>"

_FRAMES = re.compile(
    rf"{BLOCK_OPEN}.*?(?:{BLOCK_CLOSE}|$)|\[/?OUT-OF-BAND USER MESSAGE[^]]{{0,300}}\]", re.DOTALL
)
_INSTRUCTION = re.compile(
    r"(?:alongside the skill invocation|\nUser instruction): (.*?)"
    r"(?:\n\n\[Runtime note:|\n\n\[Loaded as part of the |$)",
    re.DOTALL,
)
# What `@file` and `@url` bring in follows the person's words.
_ATTACHED = re.compile(r"\n\n--- (?:Attached Context|Context Warnings) ---\n")


def speech_of(row: Row) -> str:
    """Return the speaker's own words, which are none if Hermes wrote the message itself."""
    text = _FRAMES.sub("", text_of(row)).strip()
    if "## [" in text and (echo := HEADING.search(text)):  # A block, repeated without its fence.
        text = text[: echo.start()].rstrip()
    if text.startswith(SKILL_INVOCATION):
        return "".join(_INSTRUCTION.findall(text)[-1:]).strip()
    return "" if author_of("", text) else _ATTACHED.split(text)[0]
