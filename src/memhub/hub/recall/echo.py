"""Removing what memhub injected from text that plugins may store, so it is not stored again."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from memhub.api.block import HEADING, without_fences
from memhub.api.errors import ToolError
from memhub.api.values import Message

_OPEN = re.compile(r"<\s*memory-context\s*>", re.IGNORECASE)
_CLOSE = re.compile(r"</\s*memory-context\s*>", re.IGNORECASE)


class Echoes:
    """Remembers the last few blocks, and strips copies of them from text."""

    def __init__(self) -> None:
        self._blocks: deque[str] = deque(maxlen=4)

    def expect(self, block: str) -> None:
        """Remember a block that is being injected."""
        if block:
            self._blocks.append(block)

    def strip(self, text: str) -> str:
        """Return the text without fenced blocks, and without sections copied from recent blocks."""
        blocks = list(self._blocks)
        stripped = _outside_fences(text) if "<" in text else text
        for block in blocks if "## [" in text else ():
            starts = [heading.start() for heading in HEADING.finditer(block)]
            for start, end in zip(starts, [*starts[1:], None], strict=True):
                stripped = stripped.replace(block[start:end].rstrip(), "")
        if heading := HEADING.search(stripped):
            # A part of a section: its heading, and whichever of its lines were copied.
            ours = {line for block in blocks for line in block.splitlines() if line.strip()}
            before, after = stripped[: heading.start()], stripped[heading.start() :].split("\n")
            stripped = before + "\n".join(line for line in after if line.rstrip() not in ours)
        return text if stripped == text else without_fences(stripped).strip()

    def strip_messages(self, messages: Sequence[Message] | None) -> list[dict[str, Any]]:
        """Return stripped copies, without `api_content`, where Hermes keeps each block."""
        return [
            {
                key: self._strip_content(value) if key == "content" else value
                for key, value in message.items()
                if key != "api_content"
            }
            for message in messages or ()
        ]

    def strip_arguments(self, value: Any) -> Any:
        """Return a tool's arguments stripped. Raises `ToolError` if that leaves one empty."""
        if isinstance(value, dict):
            return {key: self.strip_arguments(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.strip_arguments(each) for each in value]
        if not isinstance(value, str):
            return value
        if value and not (value := self.strip(value)):
            raise ToolError("That text was recalled from memory. Save only what is new.")
        return value

    def _strip_content(self, content: Any) -> Any:
        if isinstance(content, str):
            return self.strip(content)
        if isinstance(content, list):
            return [self._strip_content(part) for part in content]
        if isinstance(content, dict) and isinstance(content.get("text"), str):
            return content | {"text": self.strip(content["text"])}
        return content


def _outside_fences(text: str) -> str:
    kept, position = [], 0
    while (start := _OPEN.search(text, position)) and (end := _CLOSE.search(text, start.end())):
        kept.append(text[position : start.start()])
        position = end.end()
    return "".join([*kept, text[position:]])
