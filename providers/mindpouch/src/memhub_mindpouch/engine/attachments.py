"""The text of canvases and PDFs."""

import json
import logging
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import memhub
from memhub.search import Passage, passages

LARGEST_PDF = 100_000_000
INSTALL_PDF = "Add the extra `pdf`. In a clone, run `uv run --extra pdf memhub install`."
_LONGEST_PDF_S = 120
_MOST_PDF_CHARS = 5_000_000
_MOST_GROUPS = 200
_PASSAGE_CHARS = 600
_PASSWORD_FIELD = 1 << 13
_LEAVE_OUT = "or add it to `exclude`."

Node = dict[str, Any]

# Without a handler, pypdf's warnings about odd files would be printed into the conversation.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def is_pdf(path: str) -> bool:
    return path[-4:].lower() == ".pdf"


def is_attachment(path: str) -> bool:
    return path.lower().endswith((".canvas", ".pdf"))


@cache
def can_read_pdfs() -> bool:
    return find_spec("pypdf") is not None


def pdf_pages(file: Path) -> tuple[list[list[Passage]], str]:
    """Return the passages of each page, and a message if any text could not be read."""
    import pypdf

    pages: list[list[Passage]] = []
    until, chars, broken = time.monotonic() + _LONGEST_PDF_S, 0, 0
    with file.open("rb") as stream:
        try:
            reader = pypdf.PdfReader(stream)
            # Many open without a password, and only forbid printing or editing.
            if reader.is_encrypted and not reader.decrypt(""):
                raise pypdf.errors.FileNotDecryptedError
            listed = list(reader.pages)
        except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
            return [], f"It is encrypted. Save a copy without a password, {_LEAVE_OUT}"
        except Exception:  # A damaged file makes the parser raise almost anything.
            return [], f"It is broken, or not a PDF. Replace it, {_LEAVE_OUT}"
        for page in listed:
            if time.monotonic() > until or chars > _MOST_PDF_CHARS:
                return pages, f"It is too long: only {len(pages):,} pages were read. Split it."
            try:
                text = "\n\n".join([page.extract_text(), *_filled_in(page)])
            except Exception:
                text, broken = "", broken + 1
            chars += len(text)
            pages.append(_paragraphs(text))
    if broken:
        return pages, f"It is broken on {broken} of {len(pages)} pages. Replace it, {_LEAVE_OUT}"
    if not any(pages):
        return [], f"It has no text, so it is probably scanned. Run OCR on it, {_LEAVE_OUT}"
    return pages, ""


def _filled_in(page: Any) -> Iterator[str]:
    """Yield the values of a page's form fields with their names, and any text typed onto it."""
    for annotation in (each.get_object() for each in page.annotations or ()):
        if annotation.get("/Subtype") == "/FreeText" and "/Contents" in annotation:
            yield str(annotation["/Contents"])
        elif annotation.get("/Subtype") == "/Widget":
            name, value = (annotation.get_inherited(key, "") for key in ("/T", "/V"))
            is_password = annotation.get_inherited("/Ff", 0) & _PASSWORD_FIELD
            # A list has the chosen options, and a ticked box a name such as /Yes.
            values = value if isinstance(value, list) else [value]
            text = ", ".join(each.removeprefix("/") for each in values if isinstance(each, str))
            if text.strip() and value != "/Off" and not is_password:
                yield f"{annotation.get_inherited('/TU', '') or name}: {text}"


def _paragraphs(text: str) -> list[Passage]:
    """Return a page's text as passages, with its lines joined and nothing read as Markdown."""
    text = re.sub(r"(?<=[a-z])[-\xad]\n(?=[a-z])", "", text.replace("\0", ""))
    # Keys are masked before the lines are joined, since a private key is recognised by its lines.
    blocks = (" ".join(each.split()) for each in re.split(r"\n\s*\n", memhub.mask_secrets(text)))
    # After a backslash, a leading `#` or `<` is plain text.
    cut = (passages(f"\\{block}", _PASSAGE_CHARS, comments=True) for block in blocks if block)
    return [
        replace(each, text=each.text[not number :])
        for pieces in cut
        for number, each in enumerate(pieces)
    ]


class Canvas:
    """A JSON Canvas, as Obsidian writes it."""

    def __init__(self, text: str) -> None:
        try:
            canvas = json.loads(text.strip() or "{}")
            nodes, self._edges = (
                [each for each in canvas.get(key) or () if isinstance(each, dict)]
                for key in ("nodes", "edges")
            )
            self._nodes = sorted(nodes, key=lambda node: _box(node)[1::-1])
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise memhub.MemhubError(f"It is not a valid canvas. Repair it, {_LEAVE_OUT}") from None
        self.cards = [_text(node, "text") for node in self._nodes if _text(node, "text")]
        self.files = [_text(node, "file") for node in self._nodes if _text(node, "file")]

    def passages(self) -> Iterator[Passage]:
        """Yield the cards from the top down, under their groups' labels, then labelled arrows."""
        groups = [n for n in self._nodes if n.get("type") == "group" and _text(n, "label")]
        names = {}
        for node in self._nodes:
            around = (g for g in groups[:_MOST_GROUPS] if g is not node and _contains(g, node))
            labels = tuple(" ".join(_text(group, "label").split())[:200] for group in around)
            found = passages(_text(node, "text") or _text(node, "url"))
            yield from (replace(each, headings=labels + each.headings) for each in found)
            opening = (found[0].headings or found[0].text.splitlines())[0] if found else ""
            name = opening or _text(node, "label") or Path(_text(node, "file")).stem
            names[_text(node, "id")] = " ".join(name.split()[:12])
        for edge in self._edges:
            start, end = (names.get(_text(edge, key), "") for key in ("fromNode", "toNode"))
            if label := " ".join(_text(edge, "label").split()):
                yield from passages(f"{start} → {label} → {end}".strip(" →"))


def _text(node: Node, key: str) -> str:
    return value if isinstance(value := node.get(key), str) else ""


def _box(node: Node) -> tuple[float, ...]:
    """Return a node's left, top, right and bottom edges."""
    x, y, width, height = (float(node.get(key) or 0) for key in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def _contains(group: Node, node: Node) -> bool:
    (left, top, right, bottom), inner = _box(group), _box(node)
    return left <= inner[0] and top <= inner[1] and inner[2] <= right and inner[3] <= bottom
