"""Proposing relationships and merges, and accepting or rejecting them."""

from collections.abc import Callable, Iterator

import memhub
from memhub_mindpouch.engine import capture, files, merging, relations, signals
from memhub_mindpouch.engine.note import Note, digest
from memhub_mindpouch.engine.relations import Relation
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_MOST_LISTED = 50


def propose_relationships(vault: Vault, limit: int = 10) -> Result:
    """Propose a relationship wherever a note mentions another without linking to it."""
    return _propose(vault, "relationship", "mentions", signals.mentions, limit)


def propose_consolidation(vault: Vault, limit: int = 10) -> Result:
    """Propose merging notes that say nearly the same."""
    return _propose(vault, "consolidation", "duplicates", signals.near_duplicates, limit)


def list_proposals(vault: Vault, limit: int = _MOST_LISTED) -> Result:
    """List the open proposals, with their evidence."""

    def listing(view: View) -> Result:
        found = relations.resolved(view, view.having("proposal:open"))
        shown = [each.described(view, evidence=True) for each in found[: max(limit, 0)]]
        return {"proposals": shown, "open": len(found)}

    vault.sync_captured()
    return vault.ask(listing)


def accept_proposal(vault: Vault, id: str) -> Result:
    """Accept a relationship, or write the merged note of a consolidation."""
    with vault.writing():
        proposal, result = _find(vault, id, settled_as=("accepted",))
        accepted = {"status": "accepted"}
        if proposal.is_merge:
            accepted["result"], result["note"] = _merge(vault, proposal)
        files.decide(vault, proposal.file.path, accepted)
    return result | {"status": "accepted"}


def reject_proposal(vault: Vault, id: str, confirm_false: bool = False) -> Result:
    """Reject a proposal for good, and optionally confirm its relationship false."""
    with vault.writing():
        proposal, result = _find(vault, id, settled_as=("rejected", "false"))
        if confirm_false and proposal.is_merge:
            raise memhub.MemhubError("Only a relationship can be false. Reject this one plainly.")
        status = "false" if confirm_false or proposal.file.status == "false" else "rejected"
        files.decide(vault, proposal.file.path, {"status": status})
    return result | {"status": status}


def _propose(
    vault: Vault, kind: str, type: str, find: Callable[[View], Iterator[signals.Signal]], limit: int
) -> Result:
    """Write a proposal for each pair of notes that `find` yields and that has had none."""

    def id_of(source: Note, target: Note) -> str:
        return f"p-{digest('|'.join([kind, *sorted([source.path, target.path])]))[:8]}"

    def new_signals(view: View) -> list[signals.Signal]:
        found: dict[str, signals.Signal] = {}
        refused = view.having("proposal:rejected", "proposal:false")
        # After a rename outside Obsidian, only its evidence identifies a rejected proposal.
        unlinked = {n.record["evidence"] for n in refused if not relations.resolved(view, [n])}
        for source, target, evidence in find(view):
            if len(found) >= limit:
                break
            id = id_of(source, target)
            # The id finds an old proposal after a note is marked private, and the links find it
            # after a rename.
            if (
                id not in found
                and evidence not in unlinked
                and not view.having(f"id:{id}")
                and not any(
                    target in (each.source, each.target) and each.file.record["kind"] == kind
                    for each in relations.touching(view, [source])
                )
            ):
                found[id] = view.cite(source), view.cite(target), evidence
        return list(found.values())

    # The search can take seconds in a large vault, so it does not hold the lock.
    vault.update()
    found, made = vault.ask(new_signals), []
    with vault.writing():
        for source, target, evidence in found:
            if capture.with_id(vault, id := id_of(source, target)):
                continue
            ends = {"source": files.link_to(source), "type": type, "target": files.link_to(target)}
            properties = {"kind": kind, **ends, "status": "open"}
            title = f"{source.title} {type} {target.title}"
            path = files.create(vault, "proposal", id, title, properties, evidence)
            described = {"source": source.path, "target": target.path, "path": path}
            made.append({"id": id, **properties, **described, "evidence": evidence})
    return {"proposals": made}


def _find(vault: Vault, id: str, settled_as: tuple[str, ...]) -> tuple[Relation, Result]:
    """Return the proposal with this id. Raises unless it is open or has one of these statuses."""

    def look(view: View) -> tuple[Relation, Result]:
        known = [
            each for each in view.having(f"id:{id.strip().lower()}") if each.kind == "proposal"
        ]
        if not known:
            raise memhub.MemhubError(f"There is no proposal {id[:40]!r}. List them to see the ids.")
        if not (found := relations.resolved(view, known)):
            raise memhub.MemhubError(f"A note in proposal {id} is gone. Delete {known[0].path}.")
        return found[0], found[0].described(view)

    proposal, described = vault.ask(look)
    if (status := proposal.file.status) not in ("open", *settled_as):
        path = proposal.file.path
        raise memhub.MemhubError(f"Proposal {id} is already {status}. To undo that, edit {path}.")
    return proposal, described


def _merge(vault: Vault, proposal: Relation) -> tuple[str, str]:
    """Return the id and the path of the merged note, which is written unless it exists."""
    originals = [proposal.source, proposal.target]
    first, second = vault.ask(lambda view: list(map(view.successor, originals)))
    if first and first == second:
        return files.page_of(vault, first.path).text("id"), first.path
    if not vault.ask(lambda view: all(map(view.is_current, originals))) or any(
        note.status == "false" for note in originals
    ):
        raise memhub.MemhubError(
            "One of the notes has since been merged or retracted. Reject this."
        )
    return merging.merge(vault, originals)
