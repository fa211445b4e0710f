"""Writing files to the vault, which happens only under `capture_dir`."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

import memhub
from memhub.search import Page, parse_page
from memhub_mindpouch.engine import note
from memhub_mindpouch.engine.attachments import is_attachment
from memhub_mindpouch.engine.links import without_suffix
from memhub_mindpouch.engine.note import FOLDERS, FORMAT, Note
from memhub_mindpouch.engine.vault import Vault

Properties = Mapping[str, object]

_LONGEST_NAME_BYTES = 60
_LONGEST_TEXT = 100_000
_ID = "(?:[nm]-[0-9a-f]{12}|[pqr]-[0-9a-f]{8})"


def today(vault: Vault) -> str:
    return vault.host.now().date().isoformat()


def checked(what: str, text: str, longest: int = _LONGEST_TEXT) -> str:
    """Return a caller's text, cleaned for storing. Raises if it is empty or too long."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
    if not text:
        raise memhub.MemhubError(f"`{what}` is empty. Give some text.")
    if len(text) > longest:
        raise memhub.MemhubError(f"`{what}` is over {longest:,} characters long. Shorten it.")
    return text.encode(errors="replace").decode()


def link_to(target: Note) -> str:
    """Return a wikilink to the note, which Obsidian updates when the note is renamed."""
    path = without_suffix(target.path)
    return target.path if re.search(r"[][|#`]|\{\{", path) else f"[[{path}]]"


def compose(
    vault: Vault, kind: str, id: str, properties: Properties, body: str, header: str = ""
) -> str:
    """Return the text of a new file. `header` is further frontmatter, as it should be written."""
    head = {"mindpouch": kind, "version": FORMAT, "id": id, "created": today(vault), **properties}
    lines = [_line(key, value) for key, value in head.items() if value not in ("", [])]
    return "---\n" + "\n".join(lines) + f"\n{header}---\n\n{body}\n"


def path_for(vault: Vault, kind: str, id: str, title: str) -> str:
    """Return a free path for a new file, made of the title's first words and the id."""
    name = " ".join(re.findall(r"[^\W_]+", memhub.mask_secrets(title)[:200]))
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").rsplit(" ", 1)[0]
    path = f"{vault.settings.capture_dir}/{FOLDERS[kind]}/{f'{name} {id}'.strip()}"
    while os.path.lexists(vault.root / f"{path}.md"):
        path += " again"
    return f"{path}.md"


def create(
    vault: Vault,
    kind: str,
    id: str,
    title: str,
    properties: Properties,
    body: str,
    header: str = "",
) -> str:
    """Write a new file, index it and return its path. Call it inside `Vault.writing`."""
    path = path_for(vault, kind, id, title)
    if not vault.is_note(path):
        raise memhub.MemhubError(f"`exclude` covers {path}, so it would never be found. Narrow it.")
    memhub.write_text(writable(vault, path), compose(vault, kind, id, properties, body, header))
    vault.put([path])
    return path


def change(vault: Vault, path: str, properties: Properties) -> None:
    """Set some properties, delete those given as "", and keep every other line as it is."""
    file = writable(vault, path)
    text = memhub.read_text(file)
    header = parse_page(text).header
    start = text.index(header) if header else 0
    lines = header
    for key, value in properties.items():
        # The key, with any lines that continue its value.
        old = re.compile(rf"""^["']?{key}["']?[ \t]*:.*\n?(?:[ \t-].*\n?)*""", re.I | re.M)
        place = found.start() if (found := old.search(lines)) else len(lines)
        before = lines[:place].rstrip("\n")
        new = f"{_line(key, value)}\n" * (value != "")
        lines = f"{before}\n" * bool(before) + new + old.sub("", lines[place:])
    lines = lines if header else f"---\n{lines}---\n\n"
    memhub.write_text(file, text[:start] + lines + text[start + len(header) :])
    vault.put([path])


def decide(vault: Vault, path: str, properties: Properties) -> None:
    """Set the properties that record a decision, and its day, so that review can undo it."""
    change(vault, path, {**properties, "decided": today(vault)})


def page_of(vault: Vault, path: str) -> Page:
    """Return a file's properties and body, or an empty page if it cannot be read."""
    try:
        return parse_page(memhub.read_text(vault.file(path)))
    except OSError:
        return Page()


def was_written_by_mindpouch(vault: Vault, path: str) -> bool:
    """Return True if Mindpouch created this file, which only then may be deleted.

    The file must lie under `capture_dir` and carry an id of the form that Mindpouch gives, in its
    properties or at the end of its name. A person may rename it or strip its properties.
    """
    if not is_writable(vault, path):
        return False
    page = parse_page(memhub.read_text(vault.root / path))
    has_id = page.text("mindpouch").lower() in FOLDERS and re.fullmatch(_ID, page.text("id"))
    return bool(has_id or re.search(rf"[/ ]{_ID}(?: again)*\.md$", path))


def kind_of(vault: Vault, path: str) -> str:
    """Return the kind of a captured file, or "" for any other note."""
    return note.kind_of(page_of(vault, path), path, vault.settings.capture_dir)


def is_writable(vault: Vault, path: str) -> bool:
    """Return True if the path is a Markdown file that really lies under `capture_dir`."""
    folder = os.path.realpath(vault.root / vault.settings.capture_dir)
    is_inside = Path(os.path.realpath(vault.file(path))).is_relative_to(folder)
    return is_inside and not vault.layout.split(path)[0] and not is_attachment(path)


def writable(vault: Vault, path: str) -> Path:
    """Return the file at this path. Raises unless Mindpouch may write there."""
    if not is_writable(vault, path):
        raise memhub.MemhubError(
            f"{path} leads outside {vault.settings.capture_dir}, the only folder that Mindpouch "
            "writes in. Move it there, or edit it by hand."
        )
    return vault.root / path


def _line(key: str, value: object) -> str:
    """Return a property as one line of YAML."""
    if isinstance(value, str) and re.fullmatch(r"[a-z0-9][a-z0-9_-]*", value):
        return f"{key}: {value}"
    # JSON is YAML, once the characters that YAML forbids or takes for line ends are escaped.
    quoted = json.dumps(value, ensure_ascii=False)
    odd = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return f"{key}: " + re.sub(odd, lambda found: f"\\u{ord(found[0]):04x}", quoted)
