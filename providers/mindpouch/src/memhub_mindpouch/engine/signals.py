"""Finding what to propose: unlinked mentions, and notes that say nearly the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise

from memhub.search import fold, is_common, terms, words
from memhub_mindpouch.engine.dates import ISO_DAY
from memhub_mindpouch.engine.links import without_links
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.relations import linked_from
from memhub_mindpouch.engine.view import View

Signal = tuple[Note, Note, str]
"""Two notes, and the evidence."""

_ALIKE = 0.7
_RAREST_TERMS = 6
_LARGEST_GROUP = 40


def mentions(view: View) -> Iterator[Signal]:
    """Yield each note that names another without linking to it."""
    notes, language = _candidates(view), view.reader.language
    owners: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        for name in {fold(name) for name in note.names}:
            owners[name].append(note)
    # Names are looked up by their first terms, so that each passage is read only once.
    names: dict[str, list[tuple[str, str, Note]]] = defaultdict(list)
    for name, (owner, *others) in owners.items():
        spelt = [word for word in words(name) if not word.isdigit()]
        is_distinctive = len(spelt) > 1 or (spelt and not is_common(spelt[0]))
        if is_distinctive and not others and (len(name) > 3 or not name.isascii()):
            stems = terms(name, language)
            names[" ".join(stems[:2])].append((f" {' '.join(stems)} ", name, owner))
    for note in notes:
        done = {note.path}
        for row in view.rows(note):
            said = f"{row.terms['lead']} {row.terms['text']}".split()
            line = f" {' '.join(said)} "
            starts = dict.fromkeys([*said, *map(" ".join, pairwise(said))])
            for phrase, name, target in (each for key in starts for each in names.get(key, ())):
                if target.path in done or phrase not in line or not _names(row.text, name):
                    continue
                done.add(target.path)
                if target not in linked_from(view, note):
                    quote = _around(row.text, name)
                    yield note, target, f"It mentions “{name}” without a link:\n\n> {quote}"


def near_duplicates(view: View) -> Iterator[Signal]:
    """Yield the pairs of notes that share most of their key words, the most alike first."""
    # A mirrored entry is left out: merged, it could no longer be retracted.
    notes = [note for note in _candidates(view) if note.kind == "note"]
    bags = [
        frozenset(term for row in view.rows(note) for term in row.terms["text"].split())
        for note in notes
    ]
    spread = Counter(term for bag in bags for term in bag)
    # Two notes that are nearly the same share their rarest terms, so only those are compared.
    groups: dict[str, list[int]] = defaultdict(list)
    for number, bag in enumerate(bags):
        shared = sorted((spread[term], term) for term in bag if spread[term] > 1)
        if len(shared) >= max(3, _ALIKE * len(bag)):
            for _, term in shared[:_RAREST_TERMS]:
                groups[term].append(number)
    pairs = {pair for each in groups.values() for pair in combinations(each[:_LARGEST_GROUP], 2)}
    overlaps = {(a, b): len(bags[a] & bags[b]) / len(bags[a] | bags[b]) for a, b in pairs}
    for (a, b), share in sorted(overlaps.items(), key=lambda pair: (-pair[1], pair[0])):
        if share < _ALIKE:
            return
        if ISO_DAY.findall(notes[a].path) != ISO_DAY.findall(notes[b].path):
            continue  # A journal's entries share a template, but each is about its own day.
        openings = (_around(view.rows(notes[number], 1)[0].text, "") for number in (a, b))
        quotes = "\n\n".join(f"> {opening}" for opening in openings)
        yield (
            notes[a],
            notes[b],
            f"They share {share:.0%} of their key words, and begin:\n\n{quotes}",
        )


def _candidates(view: View) -> list[Note]:
    """Return the current Markdown notes of the main vault that a proposal may quote."""
    return [
        note
        for note in view.having("standing:yours", "standing:captured")
        if note.path.lower().endswith(".md")
        and not view.layout.split(note.path)[0]
        and not note.audience
        and view.is_current(note)
    ]


def _names(text: str, name: str) -> bool:
    """Return True if the text has the name as whole words, outside code and links."""
    if text.lstrip().startswith(("```", "~~~")):
        return False
    edge = name.isascii()
    pattern = r"(?<![\w/.-])" * edge + r"\s+".join(map(re.escape, name.split())) + r"(?!\w)" * edge
    return bool(re.search(pattern, fold(without_links(text))))


def _around(text: str, name: str) -> str:
    """Return an excerpt of the text around the name."""
    text = " ".join(text.split())
    start = max(0, fold(text).find(name) - 100)
    return "…" * bool(start) + text[start : start + 240] + "…" * (start + 240 < len(text))
