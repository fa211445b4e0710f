"""The list that answers "What do you know about me?"."""

import re
from collections.abc import Callable

from memhub import search
from memhub_mindpouch.engine import changes
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_LONGEST_LINE = 300
_ASKS = re.compile(
    r"\b(?:what|everything|all)\b.{0,30}\b(?:know|remember|learn(?:ed|t)|got|have|stored|saved)"
    r"(?: \w+){0,2} (?:about|on|of) me\b(?! (?:and|being|\w+ing)\b)"
    r"|\bwas (?:weiss?t|weißt) du (?:\w+ )?uber mich|\bque sais.tu (?:de|sur) moi"
    r"|\bque sabes (?:de|sobre) mi\W*$|\b(?:cosa|che) sai (?:di|su di) me\b"
    r"|\bo que (?:voce )?sabe sobre mim|\bчто ты (?:знаешь обо мне|обо мне знаешь)"
)


def is_asked_for(message: str) -> bool:
    """Return True if a message asks for all that is known about the person."""
    text = search.own_words(message)
    return len(text) < 200 and bool(_ASKS.search(search.fold(text)))


def known(vault: Vault, view: View, withheld: Callable[[str], bool]) -> list[Result]:
    """Return a line for each current note that was captured or learned, newest first."""
    notes = [
        note
        for note in view.having("written by Mindpouch")
        if note.status in ("yours", "captured") and changes.may_be_sent(view, note)
        if not any(withheld(each.path) for each in (note, *view.originals(note)))
    ]
    lines = []
    for note in sorted(notes, key=changes.when, reverse=True):
        text = vault.host.mask(" ".join(" ".join(row.text for row in view.rows(note)).split()))
        line = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
        about = {"date": note.date, "standing": note.status, "audience": note.audience}
        lines.append({"path": view.cite(note).path, "text": line, **about})
    return lines
