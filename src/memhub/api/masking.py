"""Masking keys, tokens and private keys in text.

The patterns are those of the redact-secret library. Mask a text before clipping it, because a part
of a key no longer looks like one.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator

MASK = "[secret masked]"

Span = tuple[int, int]

_SHORTEST_SECRET = 12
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

_ELIDED = re.compile(r"(?a)(?<![\w-])[\w-]{12,}+(?=…|\.\.\.(?!\w))|(?<=…)[\w-]{12,}")
_DIGIT_THEN_LETTER = re.compile(r"\d[A-Za-z]")

# Unlike a placeholder, a path or a password that someone thought of.
_LOOKS_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\w[\w.+/=-]{19,}")

_known_keys: frozenset[str] = frozenset()
_remembering = threading.Lock()


def mask_secrets(text: str) -> str:
    """The text with `[secret masked]` in place of each key, token and private key."""
    return _without(text, _spans(text))


def mask_pieces(text: str, whole: str) -> str:
    """Mask the words of `text` that are pieces of the secrets in `whole`, and its own secrets."""
    found = "\n".join({whole[start:end] for start, end in _spans(whole)})
    pieces = (
        word.span()
        for word in re.finditer(rf"(?a)[\w+/=-]{{{_SHORTEST_SECRET},}}", text)
        if word[0][-_SHORTEST_SECRET:] in found or word[0][:_SHORTEST_SECRET] in found
    )
    return _without(text, [*_spans(text), *pieces])


def remember_keys(values: Iterable[str]) -> None:
    """From now on, mask those of these values that look like keys, whatever their format."""
    global _known_keys
    keys = set(filter(_LOOKS_GENERATED.fullmatch, values))
    with _remembering:
        _known_keys |= keys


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
    for key in _known_keys:
        if key in text:
            yield from (match.span() for match in re.finditer(re.escape(key), text))


def _elided_spans(text: str) -> Iterator[Span]:
    """Random-looking words at an ellipsis, where a plugin may have cut a key in two."""
    if "…" in text or "..." in text:
        for word in _ELIDED.finditer(text):
            if _mixed_case(word[0]) >= 4 or len(_DIGIT_THEN_LETTER.findall(word[0])) >= 2:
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
