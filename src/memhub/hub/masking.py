"""Masking keys, tokens and private keys in what goes to a model or into the records.

The patterns are those of the redact-secret library. Mask a text before clipping it, because a part
of a key no longer looks like one.
"""

import json
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from memhub._hub_settings import HubSettings
from memhub._values import Item
from memhub.hub import secrets

MASK = "[secret masked]"

Mask = Callable[[str], str]
Span = tuple[int, int]

_SHORTEST_SECRET = 12
_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.:"
# Scanning in windows keeps the time linear, whatever the library's patterns do.
_WINDOW, _OVERLAP = 32_768, 8_192

# The library is written for code. These respell prose for it, each keeping every offset.
_RESPELLINGS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (re.compile(r"[\ud800-\udfff]|\\[nrt]"), lambda match: " " * len(match[0])),
    (re.compile(r"_(?<![\w.:-]_)([\w.:-]{12,1024})_(?![\w-])"), lambda match: f"*{match[1]}*"),
    (re.compile(r" (?=(?:[Kk]ey|[Tt]oken) ?[:=])"), lambda _: "_"),
    # It looks for the end of a JWT from every "eyJ", even from those inside a word.
    (re.compile(r"eyJ(?<=[A-Za-z0-9_-]eyJ)"), lambda _: "eyj"),
)
# A value that is known only by its name is masked under these names, but never as a password.
_KEY_NAME = re.compile(r"(?i)(?:key|token|secret)\W{1,8}\Z")
_HARMLESS_NAME = re.compile(
    r"(?i)wi-?fi|wlan|wpa|(?<![a-z])(?:network|door|gate|next|page|continuation)(?![a-z])"
)

# The library knows a private key only whole, but a passage may hold any few lines of one.
_FULL_LINE = re.compile(r"(?<![^\s>\"'`])[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6}){0,2}(?![\w+/=-])")
_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_NEXT_LINE = re.compile(r"[\s>]{1,16}([A-Za-z0-9+/=]{4,76})(?=$|\s|…|\.\.\.)")
_LAST_LINE = re.compile(r"([A-Za-z0-9+/=]{4,76})[\s>]{1,16}-----END [A-Z0-9 ]{0,20}PRIVATE KEY")

_ELIDED = re.compile(r"(?a)(?<![\w-])[\w-]{12,}+(?=…|\.\.\.)|(?<=…)[\w-]{12,}")
_DIGIT_THEN_LETTER = re.compile(r"\d[A-Za-z]")


def mask_secrets(text: str) -> str:
    """The text with `MASK` in place of each key, token and private key."""
    return _without(text, _spans(text))


def mask_for(settings: HubSettings) -> Mask:
    return mask_secrets if settings.mask_secrets else str


def mask_item(item: Item, mask: Mask, budget: int) -> Item:
    """Mask all that is shown of an item, and drop what lies far beyond the budget.

    Its `source` stays as it is, because mutes go by it.
    """
    if max(len(item.text), len(item.short)) > (most := budget + _WINDOW):
        item = replace(item, text=_head(item.text, most), short=_head(item.short, most))
    text, short = mask(item.text), mask(item.short)
    if short and text != item.text:  # The plugin may have cut the short form inside a key.
        short = _without(item.short, [*_spans(item.short), *_cut_secrets(item.short, item.text)])
    lines = ("label", "section", "standing", "hint", "basis")
    shown: dict[str, Any] = {name: mask(getattr(item, name)) for name in lines}
    return replace(item, text=text, short=short, **shown)


def mask_json(text: str, mask: Mask) -> str:
    """Mask a tool's result. If it is JSON, it stays JSON."""
    try:
        value = json.loads(text)
        masked = mask_values(value, mask)
        return text if masked == value else json.dumps(masked, ensure_ascii=False)
    except (ValueError, RecursionError):
        return mask(text)


def mask_values(value: Any, mask: Mask, name: str = "") -> Any:
    """Mask every string in JSON data. `name` is the key under which the value stands."""
    if isinstance(value, dict):
        return {mask(str(key)): mask_values(each, mask, str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [mask_values(each, mask, name) for each in value]
    if not isinstance(value, str):
        return value
    if _KEY_NAME.search(f"{name}: ") and mask(f"{name}: {value}") == f"{name}: {MASK}":
        return MASK
    return mask(value)


def _head(text: str, chars: int) -> str:
    """The last word is left out, as it may be a part of a key."""
    if len(text) <= chars:
        return text
    return text[: chars - _OVERLAP] + text[chars - _OVERLAP : chars].rstrip(_KEY_CHARACTERS)


def _spans(text: str) -> list[Span]:
    if len(text) < _SHORTEST_SECRET:
        return []
    respelt = text
    for pattern, respell in _RESPELLINGS:
        respelt = pattern.sub(respell, respelt)
    found = [*_library_spans(respelt), *_private_key_spans(respelt)]
    return [*found, *_known_spans(text), *_elided_spans(respelt)]


def _library_spans(text: str) -> Iterator[Span]:
    import redact_secret

    for offset in range(0, max(len(text) - _OVERLAP, 1), _WINDOW - _OVERLAP):
        for finding in redact_secret.scan(text[offset : offset + _WINDOW]):
            start, end = offset + finding.start, offset + finding.end
            if finding.type != "contextual_secret" or (
                finding.confidence == "high" and _is_key_name(text[max(start - 60, 0) : start])
            ):
                yield start, end


def _is_key_name(before: str) -> bool:
    name = re.split(r"[\n,;.]", before)[-1]
    return bool(_KEY_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _private_key_spans(text: str) -> Iterator[Span]:
    """Full lines of random Base64, and a shorter one beside those or beside a key's frame."""
    full = [line for line in _FULL_LINE.finditer(text) if _mixed_case(line[0]) >= 10]
    yield from (line.span() for line in full)
    short = [_NEXT_LINE.match(text, each.end()) for each in (*full, *_HEADER.finditer(text))]
    short += _LAST_LINE.finditer(text) if "-----END " in text else ()
    yield from (line.span(1) for line in short if line and _mixed_case(line[1][1:]))


def _mixed_case(word: str) -> int:
    """How many letters of the rarer case it has."""
    return min(sum(map(str.isupper, word)), sum(map(str.islower, word)))


def _known_spans(text: str) -> Iterator[Span]:
    for key in secrets.known_keys():
        if key in text:
            yield from (match.span() for match in re.finditer(re.escape(key), text))


def _elided_spans(text: str) -> Iterator[Span]:
    """Random-looking words at an ellipsis, where a plugin may have cut a key in two."""
    if "…" in text or "..." in text:
        for word in _ELIDED.finditer(text):
            if _mixed_case(word[0]) >= 4 or len(_DIGIT_THEN_LETTER.findall(word[0])) >= 2:
                yield word.span()


def _cut_secrets(short: str, text: str) -> Iterator[Span]:
    """Where `short` has the beginning or the end of a secret that `text` has whole."""
    found = "\n".join({text[start:end] for start, end in _spans(text)})
    for word in re.finditer(rf"[\w+/=-]{{{_SHORTEST_SECRET},}}", short):
        if word[0][-_SHORTEST_SECRET:] in found or word[0][:_SHORTEST_SECRET] in found:
            yield word.span()


def _without(text: str, spans: list[Span]) -> str:
    """Spans that overlap, or have only white space between them, become one mask."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if not parts or text[position:start].strip():
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]]) if parts else text
