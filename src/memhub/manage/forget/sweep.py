"""Searching every name and byte under a folder for a phrase."""

import json
import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.phrases import Phrase, words_of

_CHUNK_BYTES = 8_000_000
# A character takes up to 12 bytes in JSON.
_BYTES_PER_CHAR = 12
_GAP_CHARS = 30
_MIN_CHARS_IN_BINARY = 8
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
_BINARY = re.compile("[\0-\x08]")
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt])+")
_PROGRAMS = ("node_modules", "hermes-agent")
_CHILD = "import runpy, sys; sys.path.append(sys.argv[1]); runpy.run_path(sys.argv[2])['main']()"


def sweep(folder: Path, phrase: Phrase) -> dict[str, str]:
    """Map each path that holds the phrase to "", and each path that was not searched to the reason.

    It runs in a child process, because closing a database file here would drop our locks on it.
    """
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _CHILD, str(Path(__file__).parents[3]), __file__],
        input=json.dumps([str(folder), phrase.text]).encode(),
        capture_output=True,
    )
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MemhubError(f"{folder} could not be searched: {error or done.returncode}")
    return dict(json.loads(done.stdout))


def main() -> None:
    """Run the search in the child process."""
    folder, text = json.load(sys.stdin)
    json.dump(list(_search(Path(folder), Phrase(text))), sys.stdout)


def _search(path: Path, phrase: Phrase, is_root: bool = True) -> Iterator[tuple[str, str]]:
    try:
        if not is_root and phrase.is_in(path.name):
            yield str(path), ""
        if path.is_file():
            if _holds(path, phrase):
                yield str(path), ""
        elif not path.is_dir():
            return
        elif not is_root and path.is_symlink():
            yield str(path), "It is a link to another folder."
        elif not is_root and (path.name in _PROGRAMS or (path / "pyvenv.cfg").exists()):
            yield str(path), "It holds a program."
        else:
            for child in sorted(path.iterdir()):
                yield from _search(child, phrase, is_root=False)
    except FileNotFoundError:
        pass
    except OSError as error:
        yield str(path), f"It cannot be read: {error.strerror}."


def _holds(path: Path, phrase: Phrase) -> bool:
    """Return True if the file holds the phrase. Only the text near its longest word is decoded."""
    longest_match = len(phrase.text) + _GAP_CHARS * len(phrase.words)
    margin, anchors = longest_match * _BYTES_PER_CHAR, _anchors(phrase)
    with path.open("rb") as file:
        data = b""
        while chunk := file.read(_CHUNK_BYTES):
            data = data[-2 * margin :] + chunk
            lowered = data.lower()
            for anchor, encoding in anchors:
                at = lowered.find(anchor)
                while at >= 0:
                    # Keep the offset's parity, or UTF-16 would be decoded one byte off.
                    start, end = max(at - margin, at % 2), at + 2 * margin
                    text = data[start:end].decode(encoding, errors="replace")
                    # A word that the window cuts must not pass for a shorter one.
                    if _is_in("x" * (start > 1) + text + "x" * (end < len(data)), phrase):
                        return True
                    at = lowered.find(anchor, at + margin)
    return False


def _is_in(text: str, phrase: Phrase) -> bool:
    if phrase.is_in(text) or ("\\" in text and phrase.is_in(_unescaped(text))):
        return True
    # A database stores its columns side by side, so there a word may touch the next.
    words = " ".join(words_of(phrase.text))
    is_distinctive = len(words) >= _MIN_CHARS_IN_BINARY
    return bool(is_distinctive and _BINARY.search(text)) and words in " ".join(words_of(text))


def _anchors(phrase: Phrase) -> set[tuple[bytes, str]]:
    """Return the byte strings that the phrase's longest word may be stored as.

    Each has its ASCII letters in lower case, and comes with its encoding.
    """
    word = max(phrase.words, key=len)
    cases = (word, word.lower(), word.upper(), word.title())
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    anchors = {(json.dumps(form)[1:-1].encode().lower(), "utf-8") for form in forms}
    for form in forms:
        for encoding in _ENCODINGS:
            with suppress(UnicodeEncodeError):
                anchors.add((form.encode(encoding).lower(), encoding))
    return anchors


def _unescaped(text: str) -> str:
    return _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
