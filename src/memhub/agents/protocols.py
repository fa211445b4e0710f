"""What each agent's prompt hook is called, and how much it takes."""

from typing import NamedTuple


class Protocol(NamedTuple):
    event: str
    limit: int | None = None
    """Above this size, the agent shows its model a short preview in place of the text."""
    encoding: str = "utf-8"
    """The limit counts this encoding's code units."""

    def fits(self, text: str) -> bool:
        units = len(text.encode(self.encoding, "replace")) // len(" ".encode(self.encoding))
        return self.limit is None or units <= self.limit


PROTOCOLS = {
    "claude-code": Protocol("UserPromptSubmit", 10_000, "utf-16-le"),
    # 2,500 tokens, which Codex counts as four bytes each.
    "codex": Protocol("UserPromptSubmit", 10_000),
    "gemini": Protocol("BeforeAgent"),
}
