"""The state of a vault and its index."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial

import memhub
from memhub.search import IndexDamaged, model_problem
from memhub_mindpouch.engine import inventory, relations
from memhub_mindpouch.engine.attachments import INSTALL_PDF
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.own_vault import OWN_VAULT, files_left

_MOST_FILES_NAMED = 20


def status(vault: Vault, hidden: bool = False, *, brief: bool = False) -> Result:
    """Show the counts, the search in use and any problems. --hidden adds what is hidden."""
    layout = vault.layout
    # It may walk the whole vault, which the start of a conversation should not wait for.
    unmatched = [] if brief else list(layout.unmatched())

    def report(view: View) -> Result:
        reader = view.reader
        semantic = reader.has_vectors and not model_problem(reader.model)
        # The file name of a note with an audience reveals its first words, and anyone may ask for
        # the status.
        withheld = reader.find(["has audience"]).get("has audience", ())
        problems = [
            f"{'A learned note' if file in withheld else view.path_of(file)}: {problem}"
            for file, problem in view.problems().items()
        ]
        problems += [
            f"{note.path}: It is not recalled, as a note that it merges has changed. "
            "Copy what you need from it, then delete it."
            for note in view.having("merged")
            if view.is_outdated(note)
        ]
        if more := problems[_MOST_FILES_NAMED:]:
            problems[_MOST_FILES_NAMED:] = [f"{len(more):,} more files have a problem."]
        further = {label[:-2]: str(root) for label, root in layout.roots.items() if label}
        return {
            "vault": str(vault.root),
            **({"vaults": further} if further else {}),
            "index": str(vault.collection.index.path),
            "indexed": reader.updated is not None,
            "search": "keywords and embeddings" if semantic else "keywords",
            "notes": reader.count("note"),
            "passages": reader.size,
            "unreviewed": reader.count("standing:captured"),
            "private": reader.count("private"),
            "relationships": reader.count("relationship:accepted"),
            "openProposals": len(relations.resolved(view, view.having("proposal:open"))),
            "openQuestions": reader.count("question:open"),
            "warnings": [*_settings_warnings(view, unmatched), *problems],
        }

    result = vault.ask(report)
    if hidden:
        listed = (each for each in inventory.sources(vault)["sources"] if each["state"] == "hidden")
        result["hidden"] = [{"path": each["path"], "why": each["detail"]} for each in listed]
    return result


def _settings_warnings(view: View, unmatched: list[tuple[str, str]]) -> Iterator[str]:
    for key, entry in unmatched:
        if not (key == "exclude" and view.reader.count(f"excluded:{entry}")):
            yield (
                f"`{entry}` in `{key}` matches nothing. If that folder or note was renamed, it is "
                "now recalled: correct the entry."
            )
    for settings in view.layout.apps.values():
        yield from settings.warnings


def doctor(vault: Vault) -> Result:
    """Check the settings, the vault and the index, and say how to fix what is wrong."""
    report: Result = {}
    problems = []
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
    is_ok = not any(problem.level == "error" for problem in problems)
    return {"ok": is_ok, **report, "problems": list(map(asdict, problems))}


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
    """Return the notes and warnings that `doctor` adds to those of `status`."""
    remarks = []
    if vault.settings.scope and report["indexed"] and not report["notes"]:
        fix = 'Name folders, such as "Work", or tags, such as "#garden".'
        remarks.append(memhub.Problem("No note is in `scope`.", fix, "warning"))
    if left := len(files_left(vault.settings, vault.host)):
        own, count = vault.host.path(OWN_VAULT), f"{left:,} file" + "s" * (left != 1)
        message = f"{own} is no longer the vault, but it still holds {count}."
        remarks.append(memhub.Problem(message, f"Move what you need to {vault.root}.", "warning"))
    if unread := vault.ask(lambda view: view.reader.count("unread pdf")):
        pdfs = "1 PDF is" if unread == 1 else f"{unread:,} PDFs are"
        remarks.append(memhub.Problem(f"{pdfs} not read.", INSTALL_PDF, "note"))
    if report["private"] or vault.settings.exclude or vault.settings.scope:
        fix = "`mindpouch status --hidden` lists them, and says why."
        remarks.append(memhub.Problem("Notes that you hide are left out.", fix, "note"))
    roots = ", ".join(map(str, vault.layout.roots.values()))
    notes = f"{report['notes']:,} note" + "s" * (report["notes"] != 1)
    search = vault.collection.status()
    return [
        *remarks,
        replace(search, message=f"Searching {notes} in {roots}. {search.message}"),
    ]
