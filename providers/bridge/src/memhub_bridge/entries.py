"""Checking a new memory entry, and finding the entry that a caller means."""

import re
import unicodedata
from collections.abc import Sequence

from memhub import Agent, MemoryFile, ToolError, screen

# Emoji and many scripts need these characters, so `memhub.screen` allows them. Hermes does not.
_HIDDEN_BY_HERMES = re.compile("[\u200b-\u200d\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PREVIEW_CHARS = 60
_PREVIEWS = 5


def tidy(text: str) -> str:
    """Return the text with Unix line ends, and without the space around it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def check(entry: str, agent: Agent) -> None:
    """Raise unless this tidied text would be read back from the file as one visible entry."""
    if not entry:
        raise ToolError("`entry` is empty. To delete an entry, use remove_memory_entry.")
    if half := _SURROGATE.search(entry):
        raise ToolError(
            f"`entry` holds U+{ord(half[0]):04X}, which is half of a character, such as an emoji "
            "that was cut in two. Take it out."
        )
    if MemoryFile.parse(entry) != [entry]:
        raise ToolError(
            "`entry` has a line that holds only §, which separates entries. "
            "Take that line out, or add each part on its own."
        )
    if reason := objection(entry, agent):
        raise ToolError(f"The entry was not saved. {reason} Reword it and try again.")


def objection(entry: str, agent: Agent) -> str | None:
    """Return why this entry must not or will not reach a prompt, or None if it may."""
    if found := screen.objection(entry):
        return f"It holds {found}, which could steer a model that reads it."
    if hidden := _HIDDEN_BY_HERMES.search(entry):
        character = f"U+{ord(hidden[0]):04X} ({unicodedata.name(hidden[0])})"
        return f"It holds the invisible {character}, and Hermes hides any entry that does."
    if verdict := agent.objection(entry):
        return f"Hermes's own scanner would hide it: {verdict}"
    return None


def matching(entries: Sequence[str], old_text: str) -> list[str]:
    """Return the entry that equals `old_text`, or else all the entries that contain it."""
    if old_text in entries:
        return [old_text]
    return [entry for entry in entries if old_text in entry] if old_text else []


def find(entries: Sequence[str], old_text: str, file: str) -> str:
    """Return the one entry that `old_text` means. Raises if there is none, or several."""
    if not old_text:
        raise ToolError("`old_text` is empty. Give a part of the entry that no other entry has.")
    matches = matching(entries, old_text) or [
        entry for entry in entries if _as_seen(old_text) in _as_seen(entry)
    ]
    if not matches:
        raise ToolError(
            f"No entry of {file} contains {preview(old_text)}. "
            "Call read_memory and copy a part of the entry exactly."
        )
    if len(matches) > 1:
        raise ToolError(
            f"{len(matches)} entries of {file} contain {preview(old_text)}, such as "
            f"{', '.join(map(preview, matches[:_PREVIEWS]))}. Give a longer `old_text`."
        )
    return matches[0]


def _as_seen(text: str) -> str:
    """Return the text without differences that a reader cannot see, such as no-break spaces."""
    return "\n".join(map(str.rstrip, unicodedata.normalize("NFKC", text).split("\n")))


def preview(text: str) -> str:
    """Return the start of a text in quotes, for an error or a warning."""
    return repr(text if len(text) <= _PREVIEW_CHARS else f"{text[:_PREVIEW_CHARS]}…")
