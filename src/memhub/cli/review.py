"""`memhub review`."""

from collections.abc import Sequence

import typer

from memhub.api.errors import MemhubError
from memhub.cli.output import AsJson, Page, print_json


def review(context: typer.Context, as_json: AsJson = False) -> None:
    """Go through captured notes, proposals and open questions. --json only lists them."""
    from memhub.api.values import Question
    from memhub.cli import hubs
    from memhub.cli.interview import ask
    from memhub.manage import review as reviewing

    with hubs.loaded(context.obj) as hub:
        found = reviewing.pending(hub)
    if as_json:
        print_json(found)
        return
    page, decided = Page(), 0
    for problem in found["problems"]:
        page.line(problem, "error")
    for entry in found["entries"]:
        page.line()
        page.line(" ".join(f"{entry['kind']}: {entry['title']}".split()), "bold")
        for line in entry["text"].splitlines():
            page.quote(f"> {line}")
        if (choice := _choose([*entry["choices"], "skip", "quit"])) == "quit":
            break
        if choice == "skip":
            continue
        answer = ask(Question("answer", "Your answer")) if choice == reviewing.ANSWER else ""
        try:
            reviewing.decide(hub, entry["plugin"], entry["id"], choice, str(answer))
            decided += 1
        except MemhubError as error:
            page.line(str(error), "error")
    left = len(found["entries"]) - decided
    page.line(f"Decided: {decided}. Left: {left}." if found["entries"] else "Nothing to review.")
    raise typer.Exit(int(bool(found["problems"])))


def _choose(choices: Sequence[str]) -> str:
    """Any unambiguous start of a choice will do. With nobody there to answer, it is "skip"."""
    from memhub.api.values import Question
    from memhub.cli.interview import ask

    while True:
        typed = str(ask(Question("choice", ", ".join(choices), "skip"))).lower() or "skip"
        fitting = [choice for choice in choices if choice.lower().startswith(typed)]
        if typed in choices or len(fitting) == 1:
            return typed if typed in choices else fitting[0]
