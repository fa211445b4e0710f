"""One turn's recall: the matching passages, and the relationships and questions around them."""

import calendar
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import memhub
from memhub import search
from memhub_mindpouch import labels, task_list
from memhub_mindpouch.engine import changes, profile, questions, relations, tasks
from memhub_mindpouch.engine.checkboxes import ANY_TASK
from memhub_mindpouch.engine.links import links_in, name_of
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.task_query import task_query
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.settings import NAME

_LEADING_NOTES = 3
_MOST_LINKED = 2
_LONGEST_STUB_CHARS = 120
_MOST_RELATIONSHIPS = 8
_MOST_GAPS = 3
_MOST_WEAK = 8

_NAME = re.compile(
    r"""\[\[([^][|#\n]{2,60})[]|#]|["“`]([^"“”`\n]{2,40})["”`]"""
    r"|(?<=[\w,] )([A-ZÀ-ÞА-Я][\w-]+(?: [A-ZÀ-ÞА-Я][\w-]+){0,3})"
)
_ONLY_EMBEDS = re.compile(r"(?:[-*\s]*+!\[(?:\[[^]\n]*+\]\]|[^]\n]*+\]\([^)\n]*+\)))++\s*")
_CLOSING_LINK = re.compile(
    r"(?<!!)(?:\[\[[^][|\n]+\]\]|\[[^][\n]*\]\([^)\n]+\))(?=\.?$)", re.MULTILINE
)
_CALENDAR = {*calendar.month_name, *calendar.day_name}

Offer = tuple[str, Any]
"""A key of the result, and something to list under it."""

_ITEM_MAKERS: dict[str, Callable[[Any], memhub.Item]] = {
    "taskLists": task_list.item,
    "blocks": labels.passage,
    "relationships": labels.relationship,
    "gaps": labels.gap,
    "openQuestions": labels.question,
}


def recall(
    vault: Vault,
    query: str,
    max_questions: int | None = None,
    eager: bool = False,
    *,
    earlier: Sequence[memhub.Turn] = (),
    muted: Callable[[str], bool] = lambda path: False,
    fitted: bool = True,
) -> Result:
    """Give the labelled context for a message, or nothing. --eager takes weak matches too."""
    settings = vault.settings
    if max_questions is None:
        max_questions = settings.inject_questions_max if settings.inject_questions else 0

    def answer(view: View) -> Result:
        def withheld(path: str) -> bool:
            (note,) = view.load([vault.layout.file(path)])
            if note.status == "captured" and muted(f"chat:{note.record.get('chat')}"):
                return True
            return muted(path) or (not eager and vault.layout.is_search_only(path))

        def keep(files: Collection[str]) -> set[str]:
            usable = list(view.usable(files, retired=False))
            # A merged note copies its originals.
            return {
                file
                for file, note in zip(usable, view.load(usable), strict=True)
                if not any(withheld(each.path) for each in (note, *view.originals(note)))
            }

        if profile.is_asked_for(query) and (known := profile.known(vault, view, withheld)):
            return {key: [] for key in _ITEM_MAKERS} | {"known": known, "explanation": []}
        today, limit = vault.host.now().date(), settings.recall_limit
        matches = search.score(
            view.reader,
            query,
            earlier,
            keep=keep,
            day_of=lambda row: view.note_of(row).updated or view.note_of(row).date,
            today=today,
            limit=limit,
        )
        asked = task_query(query, earlier, today)
        listed = tasks.answer(view, asked, keep, today, settings.recall_chars) if asked else None
        blocks = _with_conflicts(view, _blocks(view, matches, eager), keep)
        said = "" if search.is_small_talk(text := search.own_words(query)) else text
        raised = questions.raised_by(view, search.terms(said), max_questions)
        offers: list[Offer] = [("taskLists", listed)] if listed else []
        offers += (("blocks", block) for block in blocks[:1])
        offers += (
            ("openQuestions", question) for question in raised if not withheld(question["path"])
        )
        offers += _further_offers(view, text, blocks, withheld, limit)
        if listed:  # A passage would repeat its tasks, among finished ones.
            offers = [o for o in offers if o[0] != "blocks" or not ANY_TASK.search(o[1]["snippet"])]
        if fitted:
            offers = _fitting(offers, settings.recall_chars)
        lists = {key: [value for each, value in offers if each == key] for key in _ITEM_MAKERS}
        unfinished = [] if view.reader.updated else ["The first index is not finished."]
        return lists | {"explanation": unfinished}

    return vault.ask(answer)


def _blocks(view: View, matches: Sequence[search.Match], eager: bool) -> list[Result]:
    """Return the passages that may be injected, and a few weaker ones for `memhub why`."""
    blocks: list[Result] = []
    weak = 0
    for match in matches:
        if eager and match.score < matches[0].score / 2:
            break
        if blocks and _ONLY_EMBEDS.fullmatch(match.excerpt):
            continue
        note = view.cite(view.note_of(match.row))
        scored = {} if eager else {"score": match.score, "basis": match.basis}
        scored |= {"precedence": match.precedence, "earlierThan": match.earlier_than}
        scored["snippet"] = match.row.text if eager else match.excerpt
        blocks.append(block := view.block(match.row) | {"lane": note.status} | scored)
        if (weak := weak + (not _is_quoted(block))) == _MOST_WEAK:
            break
    return blocks


def _with_conflicts(
    view: View, blocks: list[Result], keep: Callable[[Collection[str]], set[str]]
) -> list[Result]:
    """Add each passage or learned fact that contradicts a match, the later of the two first."""
    top = max((block.get("precedence", 0) for block in blocks), default=0)
    by_row: dict[int, Result] = {}
    for block in blocks:
        pairs = changes.conflicts(view, view.cited[block["path"]], block["position"])
        for pair in pairs if _is_quoted(block) else ():
            if len(keep({row.path for row in pair})) < 2:
                continue
            scored = {key: block[key] for key in ("score", "basis") if key in block}
            rows = sorted(pair, key=lambda row: changes.when(view.note_of(row)), reverse=True)
            for rank, row in enumerate(rows):
                own = block if row.id == block["position"] else view.block(row)
                marks = {
                    "lane": own["standing"],
                    "precedence": top + 2 - rank,
                    "contradicted": rank,
                }
                by_row.setdefault(row.id, own | scored | marks)
        by_row.setdefault(block["position"], block)
    return list(by_row.values())


def _is_quoted(block: Result) -> bool:
    return memhub.Item(block["snippet"], score=block.get("score")).decision == "quote"


def _further_offers(
    view: View, text: str, blocks: Sequence[Result], muted: Callable[[str], bool], limit: int
) -> Iterator[Offer]:
    """Yield what may be injected after the best passage, the most important first."""
    quoted = list(filter(_is_quoted, blocks))
    paths = list(dict.fromkeys(block["path"] for block in quoted))
    leading = [view.cited[path] for path in paths[:_LEADING_NOTES]]
    related = sorted(_related(view, leading), key=lambda each: each.file.status == "open")
    related = [r for r in related if not any(muted(n.path) for n in (r.file, r.source, r.target))]
    yield from (("blocks", block) for block in blocks[1:_LEADING_NOTES])
    yield from (("relationships", each.described(view)) for each in related[:_MOST_RELATIONSHIPS])
    if leading and (gaps := _unknown_names(view, text)[:_MOST_GAPS]):
        yield "gaps", ", ".join(gaps)
    yield from (("blocks", block) for block in blocks[_LEADING_NOTES:])
    linked = _linked(view, quoted, related, muted)
    yield from (("blocks", block) for block in linked[: limit - len(quoted)])


def _unknown_names(view: View, text: str) -> list[str]:
    """Return the names in a message, marked by a capital, quotes or a link, that no note has."""
    # In German, every noun has a capital.
    groups = 2 if view.reader.language == "de" else 3
    names = (name.strip() for each in _NAME.findall(text[:1000]) for name in each[:groups] if name)
    unknown = []
    for name in {search.fold(name): name for name in names}.values():
        rare = " ".join(word for word in search.words(name) if not search.is_common(word))
        if (
            name not in _CALENDAR
            and view.unknown_terms(search.terms(rare, view.reader.language))
            and not view.having(f"name:{name_of(name)}", f"alias:{search.fold(name)}")
        ):
            unknown.append(name)
    return unknown


def _related(view: View, leading: Sequence[Note]) -> Iterator[relations.Relation]:
    """Yield the relationships of these notes, and of the originals of a merged one."""
    originals = [original for note in leading for original in view.originals(note)]
    for each in relations.touching(view, [*leading, *originals]):
        source, target = (view.successor(end) or end for end in (each.source, each.target))
        shown = ("open",) if each.is_merge else ("open", "accepted", "false")
        is_live = source != target and view.is_current(source) and view.is_current(target)
        if is_live and each.file.status in shown:
            yield replace(each, source=source, target=target)


def _pointed_to(
    view: View, block: Result, related: Sequence[relations.Relation]
) -> Iterator[Note | None]:
    """Yield the notes that a passage's note is related to, and those that the passage points to.

    A link points to a note if it ends a line, as in "The doses are in [[Tablets]]", or if its own
    note is too short to say much else. Any other link only mentions a note.
    """
    note = view.cited[block["path"]]
    ends = [(each.source, each.target) for each in related if each.file.status == "accepted"]
    yield from (end for pair in ends if note in pair for end in pair)
    is_stub = sum(len(row.text) for row in view.rows(note, 10)) <= _LONGEST_STUB_CHARS
    links = note.links if is_stub else links_in(" ".join(_CLOSING_LINK.findall(block["snippet"])))
    # A relative link in a merged note leads somewhere only from its original.
    for origin in (note, *view.originals(note)):
        yield from (view.resolve(link, origin.path) for link in links[: 4 * _MOST_LINKED])


def _linked(
    view: View,
    quoted: Sequence[Result],
    related: Sequence[relations.Relation],
    muted: Callable[[str], bool],
) -> list[Result]:
    """Return the opening passages of the notes that the best passages point to."""
    shown = {block["path"] for block in quoted}
    best = [b for b in quoted[:_LEADING_NOTES] if b.get("score") == quoted[0].get("score")]
    partners = [
        (block["title"], view.successor(each) or each)
        for block in best
        for each in _pointed_to(view, block, related)
        if each and block["standing"] != "false"
    ]
    blocks: list[Result] = []
    for title, other in partners:
        if other.path in shown or len(blocks) >= _MOST_LINKED or not view.is_current(other):
            continue
        shown.add(other.path)
        if any(muted(each.path) for each in (other, *view.originals(other))):
            continue
        # The first may be only the properties, or a line of tags.
        rows = [r for r in view.rows(view.cite(other), 3) if not _ONLY_EMBEDS.fullmatch(r.text)]
        if row := next((row for row in rows if len(row.text) >= 40), rows[0] if rows else None):
            category = "false" if other.status == "false" else "linked"
            blocks.append(view.block(row) | {"lane": category, "via": title})
    return blocks


def _fitting(offers: Sequence[Offer], chars: int) -> list[Offer]:
    """Return the offers that fit into this many characters."""
    # `fit` would serve the asides last, but here the order of the offers is what counts.
    worded = [
        replace(_ITEM_MAKERS[key](value), aside=False, key=str(number))
        for number, (key, value) in enumerate(offers)
    ]
    kept = [offers[int(item.key)] for item in memhub.fit(NAME, worded, chars)]
    if any(key == "blocks" and "via" not in value for key, value in kept):
        return kept
    return [offer for offer in kept if offer[0] in ("taskLists", "openQuestions")]
