"""Things that the person wants to find out, kept until their subject comes up."""

from collections import Counter
from collections.abc import Collection

import memhub
from memhub.search import fold, terms
from memhub_mindpouch.engine import capture, files
from memhub_mindpouch.engine.note import Note, digest
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View


def ask(vault: Vault, question: str) -> Result:
    """Keep an open question."""
    question = " ".join(vault.host.mask(files.checked("question", question, 500)).split())
    if not terms(question):
        raise memhub.MemhubError("The question has no key word to come back on. Name its subject.")
    id = f"q-{digest(fold(question).rstrip('?. '))[:8]}"
    with vault.writing():
        if not (known := capture.with_id(vault, id)):
            path = files.create(vault, "question", id, question, {"status": "open"}, question)
        elif (path := known.path) and known.status != "open":
            files.change(vault, path, {"status": "open", "decided": "", "result": ""})
    title = known.title if known and known.kind else question  # It may have been edited.
    return {"id": id, "title": title, "status": "open", "path": path, "created": not known}


def questions(vault: Vault) -> Result:
    """List the open questions."""

    def listing(view: View) -> list[Result]:
        return [_described(view.cite(note)) for note in view.having("question:open") if note.kind]

    vault.sync_captured()
    return {"openQuestions": vault.ask(listing)}


def answer_question(vault: Vault, id: str, answer: str, reviewed: bool = False) -> Result:
    """Close a question, and save its answer as a note. Add --reviewed if the answer is yours."""
    answer = files.checked("answer", answer)
    with vault.writing():
        question = _open(vault, id)
        # The note comes first: after a crash, answering again finds it and closes the question.
        note_id, about = capture.id_of(question.title, answer), {"title": question.title}
        properties = about | {"answers": question.record["id"], "reviewed": reviewed}
        body = f"Q: {question.title}\nA: {answer}"  # "Yes." alone would say nothing.
        note = capture.save(vault, note_id, question.title, properties, body)
        closed = {"status": "answered", "answer": files.link_to(Note(note["path"]))}
        files.decide(vault, question.path, closed | {"result": note_id})
    return _described(question) | {"status": "answered", "note": note["path"]}


def drop_question(vault: Vault, id: str) -> Result:
    """Close a question without an answer."""
    with vault.writing():
        question = _open(vault, id)
        files.decide(vault, question.path, {"status": "dropped"})
    return _described(question) | {"status": "dropped"}


def raised_by(view: View, said: Collection[str], limit: int) -> list[Result]:
    """Return the open questions that share most of their key words with these terms."""
    if limit <= 0 or not view.reader.count("question:open"):
        return []
    found = view.reader.find(f"asks:{term}" for term in said)
    shared = Counter(file for each in found.values() for file in each)
    shares = [
        (count / (len(set(terms(note.title))) or 1), note)
        for note, count in zip(view.load(shared), shared.values(), strict=True)
        if note.kind
    ]
    best = sorted(shares, key=lambda pair: (-pair[0], pair[1].path))[:limit]
    return [_described(view.cite(note)) for share, note in best if share > 0.5]


def _open(vault: Vault, id: str) -> Note:
    """Return the question with this id. Raises unless it is open."""
    question = capture.with_id(vault, id)
    if not question or question.kind != "question":
        raise memhub.MemhubError(f"There is no question {id[:40]!r}. List the questions for ids.")
    if question.status != "open":
        raise memhub.MemhubError(f"Question {id} is already {question.status}. Ask it again first.")
    return question


def _described(note: Note) -> Result:
    return {"id": note.record["id"], "title": note.title, "date": note.date, "path": note.path}
