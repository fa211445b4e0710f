"""Removing what Hermes puts around a person's message: its notes, quotes and attachments."""

import re

from memhub.search.text.small_talk import is_small_talk

_OPENINGS = (
    "System note:",
    "Note: model was just switched",
    "The user (?:sent|attached|attempted to send) ",
    "User (?:sent|attached) ",
    "If you need a closer look",
    "voice message",
    "Triggering message id:",
    "Session was just handed off",
    "Background process ",
    "IMPORTANT: (?:The user |Background process |You are running as a scheduled cron job)",
)
_CHANNEL = r"\[.*\n\n\[New message\]\n"  # The channel's recent messages stand before it.
# What a note quotes may hold brackets too, so the patterns with the surest end come first.
_NOTES = (
    r'\[Replying to[^"\n]{0,80}: "(?P<quoted>.*?(?="\]\n\n)|.*?)"\](?=\s|\Z)',
    _CHANNEL,
    r"\[The user (?:sent|attached) an image.*?\]\n\[(?:If you need a|You can examine it)[^\n]*\]",
    r"\[Thread context\b.*\n\[End of thread context\]",
    r"\[Voice input\b[^]]*\]",
    rf"\[(?:{'|'.join(_OPENINGS)})(?:.*?\](?=[ \t]*(?:\r?\n|\Z))|[^]]*\])",
    r"\(The user sent a message with no text content\)",
)
_NOTE = re.compile("|".join(_NOTES), re.DOTALL)
_LATER_NOTE = re.compile(
    rf"(?<=\n)(?:{'|'.join(note for note in _NOTES if note != _CHANNEL)})", re.DOTALL
)
_SENDER = re.compile(r"\[[^][\n]{1,80}\] +")
_ATTACHMENTS = re.compile(r"\n\n--- (?:Context Warnings|Attached Context) ---\n")


def unwrap(query: str) -> tuple[str, str]:
    """Return the person's words, and the message that they reply to."""
    text, quoted = _ATTACHMENTS.split(query, maxsplit=1)[0].strip(), ""
    while found := _NOTE.match(text) or _sender(text):
        quoted = found.groupdict().get("quoted") or quoted
        text = text[found.end() :].lstrip()
    return text, quoted


def without_notes(query: str) -> str:
    """Return the person's words, also without the notes between messages that Hermes has joined."""
    return _LATER_NOTE.sub("", unwrap(query)[0])


def _sender(text: str) -> re.Match[str] | None:
    """Match the `[Name] ` that Hermes puts before a message in a group chat.

    It matches only before one of Hermes's notes or small talk. Before other text, it could be a tag
    that names the subject.
    """
    if not (found := _SENDER.match(text)):
        return None
    rest = text[found.end() :]
    return found if _NOTE.match(rest) or is_small_talk(rest) else None
