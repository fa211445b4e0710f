"""Splitting text into words without case or accents."""

import re
import unicodedata

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and invisible hyphens.
_ACCENT = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200d\ufe00-\ufe0f]")
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)
_CONTRACTION = re.compile(r"\b[a-z]{2,6}n't\b|(?<=\w)'(?:s|re|ve|ll|d|m)\b")
_LANGUAGE_NAME = re.compile(r"\b(?:c\+\+|[cf]#)")
_LANGUAGE_NAMES = {"c++": "cpp ", "c#": "csharp ", "f#": "fsharp "}
# A space does not end each word of these scripts. Lao, Burmese and Khmer are counted with Thai.
_UNSPACED = {
    "ja": "\u3041-\u30fa\u30fc-\u30ff",
    "ko": "\uac00-\ud7a3",
    "zh": "\u3400-\u9fff\U00020000-\U000323af",
    "th": "\u0e01-\u0edf\u1000-\u1049\u1780-\u17d3",
}
_SCRIPTS = {language: re.compile(f"[{letters}]") for language, letters in _UNSPACED.items()}
_ANY_UNSPACED = "".join(_UNSPACED.values())
# `\w` leaves out the vowel signs of the Indic scripts.
_WORD = re.compile(rf"[{_ANY_UNSPACED}]+|(?:[^\W_{_ANY_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_ASCII_WORD = re.compile("[a-z0-9]+")


def fold(text: str) -> str:
    """Return the text without case or accents, for comparing names."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)


def split_words(text: str) -> list[str]:
    """Return every folded word of a text. A run of a script without spaces counts as one."""
    text = fold(text)
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    if "#" in text or "++" in text:
        text = _LANGUAGE_NAME.sub(lambda name: _LANGUAGE_NAMES[name[0]], text)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def script_language(word: str) -> str:
    """Return the language of a word in a script without spaces, and "" for any other word."""
    if word.isascii():
        return ""
    return next((language for language, script in _SCRIPTS.items() if script.search(word)), "")


def is_latin(text: str) -> bool:
    """Return True if the text is mostly in Latin letters, which an English model needs."""
    letters = [letter for letter in fold(text[:300]) if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)
