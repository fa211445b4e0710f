"""Finding keys, tokens and private keys in text, and masking them.

A secret is recognised by its format, by the name that it is assigned to (`SMTP_PASSWORD=...`), or
as a random string that the sentence calls a key or a token. Door codes, wifi passwords and
passwords in prose are left, because people ask for those.

Mask a text before clipping it, because a part of a key no longer looks like one.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

MASK = "[secret masked]"

Span = tuple[int, int]
Mask = Callable[[str], str]

_SHORTEST_KEY = 12
_CONTEXT_CHARS = 80

# The patterns are compiled on first use, and `re` caches them.
_LONG_RUN = r"(?a)[\w.+/=~:|-]{16,}"
_WORD = r"(?a)[A-Za-z0-9][\w+/-]{15,}+=*"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Where a string changes between letters and digits, or changes case without starting a word.
_SWITCH = r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z](?=[A-Z][a-z])"

_KEY_WORD = (
    r"(?i)(?<![a-z])(?:(?:api|access|secret|private|auth)?(?:key|token)s?|secrets?|credentials?"
    r"|bearer|ssws|(?-i:PAT)|twilio|datadog|heroku|okta|confluent|new ?relic|travis|akia\w{16}"
    r"|clé|clave|chave|chiave|schlüssel)(?![a-z])"
    r"|ключ|токен|密钥|令牌|トークン"
)
_KEY_WORD_AFTER = r"(?i)\W{1,3}(?:is|as|was) (?:\w+ ){0,4}(?:key|token|secret)\b"
_WIFI = r"(?i)wi-?fi|wlan|wpa|ssid|(?<![a-z])(?:network|hotspot)(?![a-z])"
# People ask for these keys and codes, unless the name says that one is for a program.
_ASKED_FOR = _WIFI + r"|(?<![a-z])(?:door|gate|alarm|lock|locker|product|licen[cs]e)(?![a-z])"
_FOR_A_PROGRAM = r"(?i)token|secret|(?<![a-z])(?:api|access|auth)[ _-]?key"
_NOT_SECRET = r"(?i)(?<![a-z])(?:next|page|continuation|public)[ _-]?(?:key|token)"
# The words between a name and its value, as in "the key for the shop is".
_LINK = r"(?i)\W*(?:(?:for|to|of|in|from|on) [^,;:]*?(?:\b(?:is|was)\b|[:=])|is|was)?(?: now)?\W*"
_OTHER_LABEL = (
    r"(?i)(?<![a-z])(?:commit|sha|md5|hash|checksum|fingerprint|id|serial|number|reference"
    r"|address|password|code|file|ssh-\w+)(?![a-z])"
)

_ASSIGNMENT = (
    r"(?i)(?P<kind>pass(?:word|wd|phrase)?|pwd?|secret|key|token|credentials?|auth)"
    r"(?:_(?:key|base|prod|dev|test|\d+)){0,2}(?P<sign>[\"']?[ \t]{0,20}[=:][ \t]{0,20})"
    r"(?:\"(?P<double>[^\"\n]{4,512})\"|'(?P<single>[^'\n]{4,512})'|(?P<bare>[^\s\"'`=]\S{3,511}))"
)
# Variables whose value is a secret even if a person made it up.
_SECRET_VARIABLE = r"(PASS|PWD?|SECRET|TOKEN|(API|ACCESS|PRIVATE|ENCRYPTION|MASTER)_?KEY)(_|$)"
_PLACEHOLDER = (
    r"(?i)\$(?:[a-z_]+|(?-i:[A-Z\d_]+))|<[a-z_ -]+|<.*>|%\w+%|\{\w*\}|[x*]+|\.\.\..*"
    r"|(?:\$[{(]|\{\{|\[|[~.]+/|/[a-z_.-]+(?:/|$)|\w+://|[a-z_.]+[(\[]).*"
    r"|true|false|none|null|(?:[a-z_.-]*[_.-])?(?:your|here|example|password|secret)(?:[_.-][a-z_.-]*)?"
)
# In each of these, the first group is the secret.
_CREDENTIALS = (
    r"://[^\s/:@]{0,128}:([^\s/@]{3,256})@",
    r"(?i)authorization[\"']?: ?[\"']?(?:basic|bearer|token) ([\w.+/=~-]{12,})",
    r"(?:--password[ =]|\bcurl\b.{0,200}? (?:-u|--user) [\"']?[^\s:]{1,128}:)([^\s\"']{8,256})",
    r'"(?:d|p|q|dp|dq|qi|k)": ?"([\w-]{22,})"',  # The private parts of a JSON Web Key.
)

# A passage may hold any few lines of a private key, without its header.
_FULL_LINE = r"(?<![^\s>\"'`])[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6}){0,2}(?![\w+/=-])"
_HEADER = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_NEXT_LINE = r"[\s>]{1,16}([A-Za-z0-9+/=]{4,}+)(?=$|\s|…|\.\.\.|-----END)"
_LAST_LINE = r"([A-Za-z0-9+/=]{4,76})[\s>]{1,16}-----END [A-Z0-9 ]{0,20}PRIVATE KEY"
_WHOLE_KEY = _HEADER + r"[A-Za-z0-9+/=\s]{16,}+-----END [A-Z0-9 ]{0,40}-----"

_ELIDED = r"(?a)(?<![\w-])[\w-]{12,}+(?=…|\.\.\.(?!\w))|(?<=…)[\w-]{12,}"

_known_keys: set[str] = set()


def mask_secrets(text: str) -> str:
    """Return the text with `[secret masked]` in place of each key, token and private key."""
    return _replace(text, _secret_spans(text)) if len(text) >= _SHORTEST_KEY else text


def mask_pieces(text: str, whole: str) -> str:
    """Mask the secrets in `text`, and any word of it that is a piece of a secret in `whole`."""
    found = "\n".join({whole[start:end] for start, end in _secret_spans(whole)})
    pieces = (
        word.span()
        for word in re.finditer(rf"(?a)[\w+/=-]{{{_SHORTEST_KEY},}}", text)
        if word[0][-_SHORTEST_KEY:] in found or word[0][:_SHORTEST_KEY] in found
    )
    return _replace(text, [*_secret_spans(text), *pieces])


def mask_values(value: Any, mask: Mask, name: str = "") -> Any:
    """Return JSON data with every string masked. `name` is the key that the value is under."""
    if isinstance(value, dict):
        return {mask(str(key)): mask_values(each, mask, str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [mask_values(each, mask, name) for each in value]
    if not isinstance(value, str):
        return value
    is_key = name.lower().endswith(("key", "token", "secret"))
    return MASK if is_key and mask(f"{name}: {value}") == f"{name}: {MASK}" else mask(value)


def mask_json(text: str, mask: Mask) -> str:
    """Return a tool's result with its secrets masked. If it is JSON, it stays JSON."""
    try:
        value = json.loads(text)
        masked = mask_values(value, mask)
        return text if masked == value else json.dumps(masked, ensure_ascii=False)
    except (ValueError, RecursionError):
        return mask(text)


def remember_keys(values: Iterable[str]) -> None:
    """From now on, mask those of these values that look like keys, wherever they appear."""
    looks_generated = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\w[\w.+/=-]{19,}").fullmatch
    _known_keys.update(filter(looks_generated, values))


class SecretTracker:
    """Masks secrets, and goes on masking each one where later text repeats it without its name."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        # By the text's hash, because every turn brings the whole conversation again.
        self._spans: dict[int, list[Span]] = {}

    def mask(self, text: str) -> str:
        if re.match(r"data:\w+/\S+;base64,", text):
            return text
        if (spans := self._spans.get(hash(text))) is None:
            spans = self._spans[hash(text)] = _secret_spans(text)
        found = (text[start:end] for start, end in spans)
        # A password such as "summer" must not be masked in every later sentence.
        self._seen.update(each for each in found if len(each) >= 8 and not each.isalpha())
        return _replace(text, [*spans, *_occurrences(self._seen, text)])


def _secret_spans(text: str) -> list[Span]:
    if len(text) < _SHORTEST_KEY:
        return []
    # Escaped line ends, and the underscores of Markdown's italics, are not part of a key.
    plain = re.sub(r"\\[nrt]", "  ", text)
    plain = re.sub(r"_(?<![\w.:-]_)([\w.:-]{12,1024})_(?![\w-])", r"*\1*", plain)
    spans = [*_assigned_spans(plain), *_elided_spans(plain), *_private_key_spans(plain)]
    for run in re.finditer(_LONG_RUN, plain):
        spans += _key_spans(plain, *run.span())
    repeated = {text[start:end] for start, end in spans[:100] if end - start >= _SHORTEST_KEY}
    return [*spans, *_occurrences(repeated | _known_keys, text)]


def _occurrences(secrets: set[str], text: str) -> Iterator[Span]:
    for secret in filter(text.__contains__, tuple(secrets)):
        yield from (match.span() for match in re.finditer(re.escape(secret), text))


def _key_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the keys in one long run of characters: by their format, or by the words around."""
    from memhub.api.key_formats import PREFIXED_KEY, SHAPED_KEY

    yield from (key.span() for key in SHAPED_KEY.finditer(text, start, end))
    for key in PREFIXED_KEY.finditer(text, start, end):
        if _is_random(key[1]) or re.search(r"[A-Za-z0-9]{20}", key[1]):
            yield key.span()
    if "://" not in text[start:end]:
        for word in re.compile(_WORD).finditer(text, start, end):
            if _is_random(word[0]) and _is_called_a_key(text, *word.span()):
                yield word.span()


def _is_random(word: str) -> bool:
    """Return True if the word looks generated, unlike a name, a path or a date."""
    switches = len(re.findall(_SWITCH, word))
    longest = max(re.findall(r"[A-Za-z0-9]+", word), key=len, default="")
    is_readable = longest.isalpha() and not re.search(r"(?i)[^aeiouy]{6}", longest)
    if len(longest) >= 20 and not is_readable and not longest.isdigit():
        return True
    is_dense = switches >= 3 and (len(longest) >= 16 or switches >= len(word) / 4)
    return is_dense or bool(re.fullmatch(_UUID, word))


def _is_called_a_key(text: str, start: int, end: int) -> bool:
    """Return True if the sentence around this word says that it is a key, a token or a secret."""
    before = text[max(0, start - _CONTEXT_CHARS) : start]
    # A label on the line above still names it.
    sentence = re.split(r"[.!?] |(?<![:\s])\s*\n", before)[-1]
    if not (names := list(re.finditer(_KEY_WORD, sentence))):
        after = re.match(_KEY_WORD_AFTER, text[end : end + _CONTEXT_CHARS])
        return bool(after and not _may_be_shown(after[0]))
    name = names[-1]
    qualifier = re.split(r"[,;]| and ", sentence[: name.start()])[-1][-30:]
    if not re.search(r"\w", qualifier) and name[0].lower() == "key" and re.search(_WIFI, before):
        return False  # A bare "Key:" under the name of a network.
    between = sentence[name.end() :]
    if _may_be_shown(qualifier + name[0] + between):
        return False
    # Account, parcel and serial numbers are written in capitals, and keys rarely are.
    is_labelled = re.search(_OTHER_LABEL, between) or text[start:end].isupper()
    return bool(re.fullmatch(_LINK, between) or not is_labelled)


def _may_be_shown(name: str) -> bool:
    """Return True for the name of a key that is public, or that people ask for."""
    is_asked_for = re.search(_ASKED_FOR, name) and not re.search(_FOR_A_PROGRAM, name)
    return bool(is_asked_for or re.search(_NOT_SECRET, name))


def _assigned_spans(text: str) -> Iterator[Span]:
    """Yield the values of `NAME=value` whose name says secret, and those in URLs and headers."""
    if "=" not in text and ":" not in text and "--" not in text:
        return
    for pattern in _CREDENTIALS:
        for found in re.finditer(pattern, text):
            if not re.fullmatch(_PLACEHOLDER, found[1]):
                yield found.span(1)
    for found in re.finditer(_ASSIGNMENT, text):
        group = str(found.lastgroup)
        value = found[group]
        if group == "bare":
            value = re.split(r"[&;,]\w+=|[\"'`]", value)[0].rstrip(".,;)")
        if _is_secret_assignment(found, value):
            yield found.start(group), found.start(group) + len(value)


def _is_secret_assignment(found: re.Match[str], value: str) -> bool:
    before = found.string[max(0, found.start() - _CONTEXT_CHARS) : found.start()]
    prefix, kind = re.split(r"[^\w.-]", before)[-1], found["kind"]
    if len(value) < 4 or re.fullmatch(_PLACEHOLDER, value) or _may_be_shown(prefix + kind):
        return False
    if prefix.isalpha() and kind in ("key", "pass") and ":" in found["sign"]:
        return False  # It is the end of a word, as in "Turkey: ...".
    if not prefix and (found["sign"].strip() == ":" or re.search(_WIFI, before)):
        return False  # "Password: ..." is prose, and under a network's name it is the wifi's.
    if re.fullmatch(r"(?i)pass(?:word|wd|phrase)|secret", kind):
        return "=" in found["sign"] or "_" in prefix or _is_random(value)
    is_variable = kind.isupper() and re.search(_SECRET_VARIABLE, prefix + kind)
    return bool(is_variable) or (len(value) >= _SHORTEST_KEY and _is_random(value))


def _private_key_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the lines that belong to a private key.

    Those are full lines of random Base64, and shorter ones next to such a line or to a key's BEGIN
    or END line.
    """
    lines = [line for line in re.finditer(_FULL_LINE, text) if _rarer_case_count(line[0]) >= 10]
    yield from (line.span() for line in lines)
    short: list[re.Match[str] | None] = []
    if "PRIVATE KEY" in text:
        yield from (key.span() for key in re.finditer(_WHOLE_KEY, text))
        lines += re.finditer(_HEADER, text)
        short += re.finditer(_LAST_LINE, text)
    short += (re.compile(_NEXT_LINE).match(text, line.end()) for line in lines)
    yield from (line.span(1) for line in short if line and _rarer_case_count(line[1][1:]))


def _rarer_case_count(word: str) -> int:
    return min(sum(map(str.isupper, word)), sum(map(str.islower, word)))


def _elided_spans(text: str) -> Iterator[Span]:
    """Yield random-looking words at an ellipsis, where a plugin may have cut a key in two."""
    if "…" in text or "..." in text:
        for word in re.finditer(_ELIDED, text):
            if _rarer_case_count(word[0]) >= 4 or len(re.findall(r"\d[A-Za-z]", word[0])) >= 2:
                yield word.span()


def _replace(text: str, spans: list[Span]) -> str:
    """Put a mask in place of each span. Spans that overlap or adjoin share one mask.

    Spans with only white space between them count as adjoining.
    """
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if not parts or text[position:start].strip():
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]]) if parts else text
