"""Making text from notes, chats and plugins safe to show in a terminal or a chat."""

import re

# Control characters, and those that reverse the order in which a line is shown.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """Return the text with each control character as a JSON escape, so JSON stays valid."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def printable(text: str) -> str:
    """Return the text on one line, with a space for each control character."""
    return _CONTROL.sub(" ", text).replace("\n", " ").replace("\t", " ")
