"""Mindpouch's tools. The model reads their docstrings, so keep those short."""

import re
from collections.abc import Callable
from typing import Any

import memhub
from memhub_mindpouch import labels
from memhub_mindpouch.settings import NAME
from memhub_mindpouch.transport import Result

_reads = memhub.tool(read_only=True)
# In Hermes, these are reached through memhub_tool.
_reads_rarely = memhub.tool(read_only=True, everyday=False)
_writes_rarely = memhub.tool(everyday=False)


# Matches a phone number, a password or a key after Hermes has masked it.
_MASKED = re.compile(
    r"\+\d+\*{4}\d+|[\w-]{4,6}\.{3}[\w-]{4}\b|[\w\"]*[:=] ?\"?\*{3}(?![\w*])|[\[«]redacted[^]»]*.",
    re.IGNORECASE,
)


class Tools:
    """Each method whose name starts with `mindpouch_` is a tool."""

    def __init__(
        self, host: memhub.Host, call: Callable[[memhub.Session, str, dict[str, Any]], Result]
    ) -> None:
        self._host, self._call = host, call

    def all(self) -> list[Callable[..., Result]]:
        return [getattr(self, name) for name in vars(Tools) if name.startswith(f"{NAME}_")]

    def _write(self, session: memhub.Session, op: str, **params: Any) -> Result:
        """Run an operation that changes the vault, which only the primary agent may do."""
        if session.agent_context != "primary":
            raise memhub.ToolError("Only the primary agent writes to the vault. Report it instead.")
        result = self._call(session, op, params)
        if session.door == "hermes" and (masked := _masked_by_hermes(self._host, params)):
            result["warning"] = (
                f"Hermes masked part of the text before Mindpouch got it, so `{masked}` was saved "
                "in place of the real value. Tell the user. They can put it in with "
                f"`memhub review`. {result.get('warning', '')}"
            ).strip()
        for key in result.keys() & {"warning", "note"}:
            result[key] = memhub.qualify_commands(result[key], session.home)
        return result

    @_reads
    def mindpouch_recall(self, session: memhub.Session, query: str) -> Result:
        """Search the user's notes and tasks for passages that answer a question."""
        found = labels.items(self._call(session, "recall", {"query": query, "eager": True}))
        return {"found": bool(found), "text": memhub.render(NAME, found)}

    @_reads_rarely
    def mindpouch_search(self, session: memhub.Session, query: str, limit: int = 10) -> Result:
        """List the best matching notes, with one passage each. Includes retracted notes."""
        return self._call(session, "search", {"query": query, "limit": limit})

    @_reads
    def mindpouch_list_notes(
        self,
        session: memhub.Session,
        tag: str = "",
        folder: str = "",
        where: list[str] | None = None,
        date: str = "",
        start: int = 0,
    ) -> Result:
        """List or count notes by tag, folder, date ("last month") or properties (where:
        ["rating>=4", "author~le guin"]).
        """
        filters = {"tag": tag, "folder": folder, "where": where or [], "date": date}
        return self._call(session, "list_notes", filters | {"start": start})

    @_reads
    def mindpouch_open_note(self, session: memhub.Session, note: str, start: int = 0) -> Result:
        """Read one note or section in full, by its label as shown, its path or its title."""
        return self._call(session, "open_note", {"note": note, "start": start})

    def mindpouch_remember(
        self,
        session: memhub.Session,
        content: str,
        title: str = "",
        tags: list[str] | None = None,
        dry_run: bool = False,
    ) -> Result:
        """Save a lasting fact as a new note, for the user to review."""
        options = {"title": title, "tags": tags or [], "dry_run": dry_run}
        return self._write(session, "remember", content=content, **options)

    @_writes_rarely
    def mindpouch_correct(self, session: memhub.Session, note: str, content: str) -> Result:
        """Replace a captured note that the user corrected with its whole new text."""
        return self._write(_owners_only(session), "correct", note=note, content=content)

    @_writes_rarely
    def mindpouch_retract(self, session: memhub.Session, note: str, undo: bool = False) -> Result:
        """Stop recalling a captured note that the user wants forgotten."""
        return self._write(_owners_only(session), "retract", note=note, undo=undo)

    @_reads_rarely
    def mindpouch_probe(self, session: memhub.Session, topic: str) -> Result:
        """See which notes cover a topic and what is missing, without passages."""
        return self._call(session, "probe", {"topic": topic})

    @_reads_rarely
    def mindpouch_relationships(self, session: memhub.Session, note: str) -> Result:
        """List the links and relationships of a note, named by path or title."""
        return self._call(session, "relationships", {"note": note})

    @_writes_rarely
    def mindpouch_relate(
        self, session: memhub.Session, source: str, target: str, type: str
    ) -> Result:
        """Record a relationship between two notes that the user confirmed, such as depends_on."""
        return self._write(session, "relate", source=source, target=target, type=type)

    @_writes_rarely
    def mindpouch_propose_relationships(self, session: memhub.Session) -> Result:
        """Propose relationships where one note mentions another without linking to it."""
        return self._write(session, "propose_relationships")

    @_writes_rarely
    def mindpouch_propose_consolidation(self, session: memhub.Session) -> Result:
        """Propose merging notes that say nearly the same."""
        return self._write(session, "propose_consolidation")

    @_reads_rarely
    def mindpouch_list_proposals(self, session: memhub.Session) -> Result:
        """List the open proposals, with their evidence."""
        return self._call(session, "list_proposals", {})

    @_writes_rarely
    def mindpouch_accept_proposal(self, session: memhub.Session, id: str) -> Result:
        """Accept a proposal that the user agreed to."""
        return self._write(session, "accept_proposal", id=id)

    @_writes_rarely
    def mindpouch_reject_proposal(
        self, session: memhub.Session, id: str, confirm_false: bool = False
    ) -> Result:
        """Reject a proposal for good. confirm_false also records the relationship as false."""
        return self._write(session, "reject_proposal", id=id, confirm_false=confirm_false)

    @_writes_rarely
    def mindpouch_ask(self, session: memhub.Session, question: str) -> Result:
        """Keep something the user wants to find out. It comes back when the subject does."""
        return self._write(session, "ask", question=question)

    @_reads_rarely
    def mindpouch_questions(self, session: memhub.Session) -> Result:
        """List the open questions."""
        return self._call(session, "questions", {})

    @_writes_rarely
    def mindpouch_answer_question(self, session: memhub.Session, id: str, answer: str) -> Result:
        """Close a question and save its answer as a note."""
        return self._write(session, "answer_question", id=id, answer=answer)

    @_writes_rarely
    def mindpouch_drop_question(self, session: memhub.Session, id: str) -> Result:
        """Close a question that no longer matters."""
        return self._write(session, "drop_question", id=id)

    @_reads_rarely
    def mindpouch_status(self, session: memhub.Session) -> Result:
        """Show the vault's counts, which search is in use, and any problems."""
        return self._call(session, "status", {})


def _masked_by_hermes(host: memhub.Host, params: dict[str, Any]) -> str:
    """Return the first value in a tool's arguments that Hermes has masked, or ""."""
    found = _MASKED.search("\n".join(value for value in params.values() if isinstance(value, str)))
    # Before 0.22, Hermes masks nothing, and such a text is what the model wrote.
    return found[0] if found and host.redact(number := "+447700900123") != number else ""


def _owners_only(session: memhub.Session) -> memhub.Session:
    """Return the session, or raise if it is not an owner's."""
    if not session.owner:
        raise memhub.ToolError("Only the vault's owner can have a note corrected or retracted.")
    return session
