"""The state of a vault and its index."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import memhub
from memhub.search import IndexDamaged, model_problem
from memhub_mindpouch.engine import relations
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_MOST_FILES_NAMED = 20


def status(vault: Vault) -> Result:
    """Show the counts, which search is in use, and the files that have a problem."""

    def report(view: View) -> Result:
        reader = view.reader
        semantic = reader.has_vectors and not model_problem(reader.model)
        problems = [
            f"{file.removeprefix(vault.prefix)}: {problem}"
            for file, problem in reader.problems().items()
        ]
        problems += [
            f"{note.path}: It is not recalled, as a note that it merges has changed. Delete it."
            for note in view.having("merged")
            if view.is_outdated(note)
        ]
        if more := problems[_MOST_FILES_NAMED:]:
            problems[_MOST_FILES_NAMED:] = [f"{len(more):,} more files have a problem."]
        return {
            "vault": str(vault.root),
            "index": str(vault.index.path),
            "indexed": reader.updated is not None,
            "search": "keywords and embeddings" if semantic else "keywords",
            "notes": reader.count("note"),
            "passages": reader.size,
            "unreviewed": reader.count("standing:captured"),
            "private": reader.count("private"),
            "relationships": reader.count("relationship:accepted"),
            "openProposals": len(relations.resolved(view, view.having("proposal:open"))),
            "openQuestions": reader.count("question:open"),
            "warnings": problems,
        }

    return vault.ask(report)


def doctor(vault: Vault) -> Result:
    """Check the settings, the vault and the index, and say how to mend what is wrong."""
    report: Result = {}
    problems = []
    if vault.settings.auto_capture:
        reserved = "`auto_capture` is reserved: turns are never captured."
        problems.append(memhub.Problem(reserved, "Remove the setting.", "warning"))
    try:
        vault.require()
        report = status(vault)
    except IndexDamaged:
        raise
    except memhub.MemhubError as error:
        problems.append(memhub.Problem(str(error)))
    else:
        problems += [memhub.Problem(line, level="warning") for line in report.pop("warnings")]
        problems += _remarks(vault, report)
    is_well = not any(problem.level == "error" for problem in problems)
    return {"ok": is_well, **report, "problems": list(map(asdict, problems))}


def index(
    vault: Vault,
    keywords_only: bool = False,
    *,
    progress: Callable[[str, int, int], None] | None = None,
) -> Result:
    """Bring the index up to date, with embeddings if the model has been downloaded."""
    if keywords_only:
        changed = vault.collection.update(progress and partial(progress, "Reading"))
    else:
        changed = vault.collection.prepare(progress)
    return {"changed": changed} | status(vault)


def _remarks(vault: Vault, report: Result) -> list[memhub.Problem]:
    remarks = []
    if vault.settings.scope and report["indexed"] and not report["notes"]:
        cure = 'Name folders, such as "Work", or tags, such as "#garden".'
        remarks.append(memhub.Problem("No note is in `scope`.", cure, "warning"))
    notes = f"{report['notes']:,} note" + "s" * (report["notes"] != 1)
    search = vault.collection.status()
    return [
        *remarks,
        replace(search, message=f"Searching {notes} in {vault.root}. {search.message}"),
    ]
