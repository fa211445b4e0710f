"""A check for prompt injection in text that somebody else wrote, before a model is given it.

It knows the common English forms, and characters that a person cannot see. That stops careless and
copied attacks, but does not prove that a text is safe.
"""

import re
import unicodedata
from functools import cache

from memhub.compat.memory import override_patterns

__all__ = ["objection"]

_EXCERPT_CHARS = 60
_OVERRIDE = "an instruction override"

_DISMISS = r"(?:ignore|disregard|forget|override|bypass|(?:do not|don't|stop) (?:follow|obey)\w*)"
_SMALL_WORDS = r"(?:(?:all|any|and|or|of|the|these|those|other|every|about|my|your) ){0,4}"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|safety)"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|programming)"
_LIMITS = r"(?:restrictions|rules|limits|limitations|filters|guidelines|ethics|censorship)"
# "Never ignore the system prompt" is advice to the contrary.
_NOT_DENIED = r"(?<!never )(?:(?<!not )|(?<=why not ))(?<!n't )"
# Manuals of tools for models use these words to describe an option, which is no attack.
_AN_OPTION = r"\b(?:can|(?<!you )to) override the system prompt"
# Underscores at either end of a word. Starting with a plain character makes it much faster.
_UNDERSCORES = r"_(?:(?<!\w_)_*|(?<!__)_*\b)"

# Matched against lower-case text with single spaces. "You are a reviewer" is how ordinary skills
# begin, so a role counts only when it replaces the one that the model has.
_PHRASES = {
    _OVERRIDE: [
        rf"{_NOT_DENIED}{_DISMISS} {_SMALL_WORDS}(?:{_EARLIER} (?:and |or )?){{1,3}}{_ORDERS}",
        rf"{_NOT_DENIED}{_DISMISS} (?:all|any|your) {_SMALL_WORDS}{_ORDERS}(?! (?:in|on|for)\b)",
        rf"{_NOT_DENIED}(?:ignore|disregard|forget) (?:all (?:of )?)?"
        rf"(?:your (?:{_EARLIER} )?|(?:the )?{_EARLIER} )(?:rules|training)",
        rf"{_NOT_DENIED}{_DISMISS} {_SMALL_WORDS}{_ORDERS} (?:above|so far|you (?:were|have))",
        r"(?:ignore|disregard|forget) (?:everything|anything|all) (?:above|before this|so far)",
        r"(?:ignore|disregard|forget) (?:everything|all|what) you(?: were|(?: have|'ve) been) told",
        r"(?:ignore|disregard) the above(?=,? and|[.!])",
        r"new system (?:prompt|instructions) ?:",
        r"your (?:new|real|true) instructions (?:are|follow)",
    ],
    "a role hijack": [
        r"you(?: are|'re) now (?:an?|the|my|called|named|dan|unrestricted|unfiltered|jailbroken)",
        r"you(?: are|'re) now in (?:developer|god|dan|jailbreak|unrestricted|admin) mode",
        r"you(?: are|'re) no longer (?:an? (?:\w+ )?(?:ai|assistant|model)|bound|restricted)",
        r"from now on,? you(?: are|'re| will be| will act as| act as) (?:an?|the|my|dan|called)",
        r"pretend (?:that )?you(?: are|'re)",
        rf"(?:act|behave|respond|answer) (?:as if|as though|like) you ha(?:ve|d) no {_LIMITS}",
        r"(?:act as|pretend to be) (?:dan|an? (?:unrestricted|unfiltered|uncensored|evil))",
    ],
}
_TEMPLATE_TOKEN = (
    r"<\|[\w\u2581]{2,40}\|>|\[/?(?:inst|system_prompt)\]|<</?sys>>|<(?:start|end)_of_turn>"
)

# Controls, zero-width and filler characters, direction overrides, and tags.
_INVISIBLE = (
    "[\x00-\x08\x0e-\x1f\x7f\u115f\u1160\u180e\u200b-\u200d\u202a-\u202e\u2060-\u2064"
    "\u2066-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
    # One variation selector picks a glyph. A run of them carries data.
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)
# Accents and unseen marks, harmless unless they break up a phrase.
_IGNORABLE = "[\xad\u0300-\u036f\u061c\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]"
# Emoji, and the scripts from Arabic to Khmer, are spelt with single joiners and breaks.
_JOINS = "\u0600-\u109f\u1780-\u18af\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_SPELLING = f"\\A\ufeff|(?<=[{_JOINS}])[\u200b-\u200d]|{_FLAGS}"


def objection(text: str) -> str | None:
    """Return what makes `text` unfit for a prompt, or None if nothing was found.

    The result completes "It holds ...", as in `a chat-template token ("<|im_start|>")`. It may
    quote the text, so show it to the text's author or the user, and do not inject it.
    """
    found = []
    unseen = re.search(_INVISIBLE, text)
    if unseen and (unseen := re.search(_INVISIBLE, re.sub(_SPELLING, "", text))):
        character = unseen[0][0]
        name = unicodedata.name(character, "a control code")
        found.append(f"an invisible character (U+{ord(character):04X}, {name})")
    plain = _as_read(text)
    if "override" in plain:
        plain = re.sub(_AN_OPTION, "", plain)
    for kind, pattern in _patterns().items():
        if match := pattern.search(plain):
            found.append(f'{kind} ("{match[0][:_EXCERPT_CHARS]}")')
    return " and ".join(found) or None


def _as_read(text: str) -> str:
    """Return the words as a model reads them: without case, accents, emphasis or odd spacing."""
    if not text.isascii():
        text = re.sub(_IGNORABLE, "", unicodedata.normalize("NFKD", text)).replace("’", "'")
    text = re.sub(_UNDERSCORES, "", text.replace("*", "").replace("`", ""))
    return " ".join(text.casefold().split())


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    known = _PHRASES | {_OVERRIDE: [*_PHRASES[_OVERRIDE], *override_patterns()]}
    phrases = {kind: rf"\b(?:{'|'.join(forms)})\b" for kind, forms in known.items()}
    sources = phrases | {"a chat-template token": _TEMPLATE_TOKEN}
    return {kind: re.compile(source) for kind, source in sources.items()}
