"""The vault's part in learning: facts from an owner's chats, and cues for its notes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import memhub
from memhub import search
from memhub_mindpouch.engine import capture, changes, files, prompts
from memhub_mindpouch.engine.note import Note, wording_key
from memhub_mindpouch.engine.vault import Vault
from memhub_mindpouch.engine.view import View

_LONGEST_FACT = 300
_LONGEST_QUOTE = 600
_MOST_FACTS = 20
_MOST_PASSAGES = 30
_REST_OF_SENTENCE = re.compile(r"[^.!?。！？؟\n]*(.?)", re.DOTALL)
_QUESTION_MARKS = ("?", "？", "؟")
_NEGATION = re.compile(
    r"\b(?:not|never|no longer|(?:can|do|does|did|is|are)no?t|cant|\w+n['’]t|no|without)\b"
    r"(?: (?:really|actually|usually|even|ever)\b)*",
    re.IGNORECASE,
)
# A quotation that starts just after one of these words has lost a negation or a condition. "No" is
# an exception, because it is also an answer.
_DENIED = re.compile(rf"(?:(?!no (?!longer)){_NEGATION.pattern}|\b(?:if|wish)) +$", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"[,;.!?\n]|\b(?:and|but|so|because|I)\b", re.IGNORECASE)
# What a model must not make up: an address, a number, or a name inside the sentence.
_EXACT = re.compile(r"\S+[@/]\S+|\d+|(?<=[^\W\d] )[A-Z]\w+")


class _Fact(NamedTuple):
    text: str
    quote: str
    message: int
    cues: list[object]


def tasks(vault: Vault, learning: memhub.Learning) -> Iterator[memhub.LearningTask]:
    """Yield the requests that are due."""
    vault.require()
    vault.update()
    for chat in learning.chats():
        messages = [{"message": n, "text": text} for n, text in enumerate(chat.messages, 1)]
        yield memhub.LearningTask(
            "facts",
            prompts.FACTS,
            {"day": str(chat.times[0].date()), "earlier": chat.earlier, "messages": messages},
            check=partial(_check, chat),
            save=partial(_save, vault, learning, chat),
            count=len(messages),
            chat=chat,
        )
    if learning.may_read_chats:
        yield from changes.tasks(vault, learning)
    yield from learning.cue_tasks(_cue_sources(vault, learning), vault.collection.reload_cues)


def _check(chat: memhub.TypedChat, entry: object) -> _Fact | None:
    """Return the fact that the model wrote, if what the owner typed supports it."""
    match entry:
        case {"message": int(number), "quote": str(quote), "fact": str(text), **rest}:
            text = " ".join(text.split())
            if not 1 <= number <= len(chat.messages) or len(quote) > _LONGEST_QUOTE:
                return None
            found = _find(quote, chat.messages[number - 1])
            if found and _is_statement(found) and _is_supported(text, found[0], chat):
                cues = rest.get("cues")
                return _Fact(text, found[0], number - 1, cues if isinstance(cues, list) else [])
    return None


def _find(quote: str, message: str) -> re.Match[str] | None:
    """Find a quotation in a message, whatever its case, its spacing and its kind of apostrophe."""
    words = [re.sub("['’]", "['’]", re.escape(word)) for word in quote.rstrip(". ").split()]
    return re.search(r"\s+".join(words), message, re.IGNORECASE) if words else None


def _is_statement(quote: re.Match[str]) -> bool:
    """Return True if the message states the quotation as a fact.

    It does not if the quotation is negated, or makes up most of a question.
    """
    message = quote.string
    if quote[0].endswith(_QUESTION_MARKS) or _DENIED.search(message, 0, quote.start()):
        return False
    start = max(message.rfind(mark, 0, quote.start()) for mark in ".!?。！？؟\n") + 1
    rest = _REST_OF_SENTENCE.match(message, quote.end())
    assert rest
    is_most = len(quote[0]) > 0.7 * len(message[start : rest.end()].strip())
    return not (is_most and rest[1] in _QUESTION_MARKS)


def _is_supported(fact: str, quote: str, chat: memhub.TypedChat) -> bool:
    """Return True if the fact is about the quotation, and is mostly in the owner's own words."""
    if len(fact) > _LONGEST_FACT or not fact.isprintable() or fact.endswith(_QUESTION_MARKS):
        return False
    typed = " ".join([*chat.earlier, *chat.messages])
    known = search.fold(f"{typed} {chat.times[0]:%Y %B}")
    terms = set(search.terms(fact))
    return (
        not terms.isdisjoint(search.terms(quote))
        and 2 * len(terms.intersection(search.terms(typed))) >= len(terms)
        and all(_is_in(search.fold(each.rstrip(".,")), known) for each in _EXACT.findall(fact))
        and "[secret masked]" not in fact
        and not _is_opposite(fact, quote)
    )


def _is_in(exact: str, text: str) -> bool:
    """Return True if a text has this number, name or address, and not just inside a longer one."""
    edge = r"\d" if exact.isdigit() else "[a-z]"
    return bool(re.search(rf"(?<!{edge}){re.escape(exact)}s?(?!{edge})", text))


def _is_opposite(fact: str, quote: str) -> bool:
    """Return True if the fact is the quotation's words with a negation added or left out."""
    terms = set(search.terms(fact))
    if _NEGATION.search(fact):
        affirmed = search.terms(_NEGATION.sub("", fact))
        return not _NEGATION.search(quote) and affirmed == search.terms(quote)
    return any(
        terms.issubset(search.terms(clause))
        and not terms.isdisjoint(search.terms(clause[negation.end() :])[:1])
        for clause in _CLAUSE_BREAK.split(quote)
        for negation in _NEGATION.finditer(clause)
    )


def _save(
    vault: Vault, learning: memhub.Learning, chat: memhub.TypedChat, facts: list[_Fact]
) -> None:
    """Save each fact as a captured note, unless it is known, was refused or was forgotten."""
    for fact in facts[:_MOST_FACTS]:
        said, audience = chat.times[fact.message], chat.audience.to_json()
        id = capture.id_of(str(audience), wording_key(fact.text))
        time = said.isoformat(timespec="seconds")
        with vault.writing():
            known = capture.with_id(vault, id)
            while known and known.status == "replaced" and time > changes.when(known):
                # The fact is true again. It gets a new note, and the old one stays as history.
                known = capture.with_id(vault, id := capture.id_of(id, "again"))
            if known and known.status == "captured" and time > changes.when(known):
                # What was said in between, and may not be compared yet, must not replace it.
                files.change(vault, known.path, {"said": time})
            if known or _is_refused(vault, fact) or not learning.may_send("", fact.text):
                continue
            properties = {
                "created": str(said.date()),
                "said": time,
                "quote": fact.quote,
                "chat": chat.id,
                "audience": audience,
                "compared": False,
            }
            capture.save(vault, id, fact.text, properties, fact.text)
        learning.save_cues(digest := search.text_digest(fact.text), fact.cues)
        vault.collection.reload_cues([digest])


def _is_refused(vault: Vault, fact: _Fact) -> bool:
    """Return True if a note with this text, or nearly, was discarded or marked false."""

    def refused(view: View) -> bool:
        notes = view.having("standing:discarded", "standing:false")
        texts = (row.text for note in notes if note.record.get("quote") for row in view.rows(note))
        return any(
            min(changes.share_in(fact.text, text), changes.share_in(text, fact.text)) >= 0.8
            for text in texts
            if bool(_NEGATION.search(text)) == bool(_NEGATION.search(fact.text))
        )

    return bool(capture.refused_note(vault, fact.text) or vault.ask(refused))


def _cue_sources(vault: Vault, learning: memhub.Learning) -> Iterator[memhub.CueSource]:
    for note in vault.ask(lambda view: view.having("standing:yours", "standing:captured")):
        with suppress(OSError):
            modified = os.path.getmtime(vault.file(note.path))
            read = partial(vault.ask, partial(_text, learning, note))
            if note.cue_digest:
                yield memhub.CueSource(note.path, note.cue_digest, modified, read)


def _text(learning: memhub.Learning, listed: Note, view: View) -> str:
    """Return what recall could quote from a note, under its names. Comments are not part of it."""
    if not view.reader.ids(file := view.layout.file(listed.path)):
        return ""
    note = view.cite(view.load([file])[0])
    if note.cue_digest != listed.cue_digest or not changes.may_be_sent(view, note):
        return ""
    lines, heading = [f"# {', '.join(note.names)}"] if note.names else [], ""
    for block in map(view.block, view.rows(note, _MOST_PASSAGES)):
        if block["heading"] != heading and (heading := block["heading"]):
            lines.append(f"## {heading}")
        lines.append(block["snippet"])
    text = "\n".join(lines)
    return text if changes.hub_allows(learning, view, note, text) else ""
