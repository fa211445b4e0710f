"""What kind of sentence a message is. In other languages, only a question mark tells."""

import re

_LONGEST_CHARS = 200
_ASKING = r"(?:what|when|where|who|which|why|how|is|are|do|does|did|has|have|was|were|am)\b"
_QUESTION = re.compile(rf"{_ASKING}|(?:can|should) (?:i|we)\b", re.IGNORECASE)
_POLITE_REQUEST = re.compile(r"(?:can|could|would|will) you\b", re.IGNORECASE)
# "How do I" and "should I" ask for advice, where "my" and "did I" ask about the person.
_ABOUT_SELF = re.compile(
    rf"(?=(?:\w+ ){{0,2}}{_ASKING})(?!.*\b(?:how (?:do|can|should|to)|can i|should i)\b)"
    r".*\b(?:i|my|me|we|our)\b",
    re.IGNORECASE,
)
_OWN_NOTES = re.compile(
    r"(?:(?:show|find|open|search|check|get)(?: me)? )?(?:my|our) (?:\S+ ){0,3}notes\b",
    re.IGNORECASE,
)
# "Can you" and "do you remember" only open a request.
_ABOUT_ASSISTANT = re.compile(
    r"(?<!can )(?<!could )(?<!would )\byour?\b(?! (?:remember|recall|know|have)\b)", re.IGNORECASE
)
_STATEMENT = re.compile(
    r"(?:i|my|we|our|the|that|this|it|he|she|they|there)\b[^?]*$", re.IGNORECASE
)
_NEED = re.compile(
    r"\b(?:want|need|help|please|how|like to|can['’]t|cannot|won['’]t|not|fail\w*|broken|error"
    r"|(?:does|is)n['’]t|keeps)\b",
    re.IGNORECASE,
)
_WHEN = re.compile(r"\b(?:when|how long|what (?:time|day|date))\b", re.IGNORECASE)
_WHAT_HAPPENED = re.compile(r"\b(?:happened|what(?:['’]s| is| was) on)\b", re.IGNORECASE)


def is_question(text: str) -> bool:
    asks = text.rstrip().endswith(("?", "？")) or _QUESTION.match(text)
    return bool(asks) and len(text) <= _LONGEST_CHARS and not _POLITE_REQUEST.match(text)


def is_statement(text: str) -> bool:
    """It tells something, and names no need or trouble."""
    return len(text) <= _LONGEST_CHARS and bool(_STATEMENT.match(text)) and not _NEED.search(text)


def asks_about_self(text: str) -> bool:
    return len(text) <= _LONGEST_CHARS and bool(_ABOUT_SELF.match(text) or _OWN_NOTES.match(text))


def asks_what_happened(text: str) -> bool:
    return asks_about_self(text) or bool(_WHAT_HAPPENED.search(text[:_LONGEST_CHARS]))


def asks_when(text: str) -> bool:
    return bool(_WHEN.search(text[:_LONGEST_CHARS]))


def is_about_assistant(text: str) -> bool:
    """In a long message, "you" only gives instructions."""
    return len(text) <= _LONGEST_CHARS and bool(_ABOUT_ASSISTANT.search(text))
