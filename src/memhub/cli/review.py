"""`memhub review`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from memhub.api.errors import MemhubError
from memhub.api.files import read_text, write_text
from memhub.api.values import Question
from memhub.cli import hubs
from memhub.cli.interview import ask, confirm
from memhub.cli.output import AsJson, Page, print_json
from memhub.hub import Hub
from memhub.manage.review import decide, decide_all, pending

Json = dict[str, Any]

All = Annotated[
    str,
    typer.Option(
        "--all", metavar="CHOICE", help="Show every entry with this choice, then ask just once."
    ),
]
Undo = Annotated[bool, typer.Option("--undo", help="Go through the last week's decisions.")]


def review(
    context: typer.Context, all_at_once: All = "", undo: Undo = False, as_json: AsJson = False
) -> None:
    with hubs.loaded(context.obj) as hub:
        found = pending(hub)
    if as_json:
        print_json(found)
        return
    page, entries = Page(), found["decided" if undo else "entries"]
    for problem in found["problems"]:
        page.line(problem, "error")
    for remark in found["inactive"]:
        page.line(remark, "note")
    if not entries:
        page.line("Nothing to undo." if undo else "Nothing to review.")
    else:
        count = _decide_all(hub, entries, all_at_once) if all_at_once else _ask_each(hub, entries)
        page.line(f"Decided: {count}. Left: {len(entries) - count}.")
    raise typer.Exit(int(bool(found["problems"])))


def _ask_each(hub: Hub, entries: Sequence[Json]) -> int:
    """Ask about one entry after another, and return how many were decided."""
    count = 0
    for entry in entries:
        to_show = [entry]
        while to_show:
            shown = to_show.pop()
            _show(shown)
            choices = [each for each in shown["choices"] if each != "follow-up"]
            if (choice := _choose([*choices, "skip", "quit"])) == "quit":
                return count
            try:
                if choice != "skip":
                    _decide(hub, shown, choice, _text_for(shown, choice))
                    count += 1
            except MemhubError as error:
                Page().line(str(error), "error")
                to_show = _if_changed(hub, shown)
    return count


def _decide_all(hub: Hub, entries: Sequence[Json], choice: str) -> int:
    """Show the entries that have this choice, ask once, and return how many were decided."""
    if not (fitting := [entry for entry in entries if choice in entry["choices"]]):
        choices = dict.fromkeys(each for entry in entries for each in entry["choices"])
        raise MemhubError(f"No entry has the choice `{choice}`. There are: {', '.join(choices)}.")
    for entry in fitting:
        _show(entry)
    if not confirm(f"\n{choice.capitalize()} all {len(fitting)}?"):
        return 0
    result = decide_all(hub, choice, fitting)
    for problem in result["problems"]:
        Page().line(problem, "error")
    ids = {entry["id"] for entry in fitting}
    for entry in pending(hub)["decided"]:
        if entry["id"] in ids and entry["follow_up"]:
            _show(entry)
            _offer_follow_up(hub, entry)
    return int(result["count"])


def _decide(hub: Hub, entry: Json, choice: str, text: str = "") -> None:
    after = decide(hub, entry["plugin"], entry["id"], choice, text, digest=entry["digest"])
    if after and after["follow_up"] and choice != "follow-up":
        _offer_follow_up(hub, after)


def _offer_follow_up(hub: Hub, entry: Json) -> None:
    try:
        if confirm(entry["follow_up"]):
            _decide(hub, entry, "follow-up")
    except MemhubError as error:
        Page().line(str(error), "error")


def _if_changed(hub: Hub, entry: Json) -> list[Json]:
    """Return the entry as it is now, in a list, if it still waits but has changed."""
    same = (e for e in pending(hub)["entries"] if e["id"] == entry["id"])
    return [e for e in same if e["plugin"] == entry["plugin"] and e["digest"] != entry["digest"]]


def _show(entry: Json) -> None:
    page = Page()
    page.line()
    page.line(" ".join(f"{entry['kind']}: {entry['title']}".split()), "bold")
    for line in entry["text"].splitlines():
        page.quote(f"> {line}")
    said = entry["quotation"] and f"You said: “{entry['quotation']}”"
    chat = entry["chat"] and f"chat {entry['chat']}"
    if remarks := ", ".join(filter(None, [said, entry["day"], chat, entry["decision"]])):
        page.line(" ".join(remarks.split()), "dim")


def _text_for(entry: Json, choice: str) -> str:
    """Ask for the text that an answer or an edit needs. A text of several lines opens $EDITOR."""
    if choice == "edit" and "\n" in entry["text"] and sys.stdin.isatty():
        return _in_editor(entry["text"])
    prompt = {"answer": "Your answer", "edit": "The new text"}.get(choice)
    return str(ask(Question(choice, prompt))) if prompt else ""


def _in_editor(text: str) -> str:
    """Open the text in the person's editor, and return what they saved."""
    default = "notepad" if os.name == "nt" else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default
    with tempfile.TemporaryDirectory() as folder:
        write_text(file := Path(folder, "note.md"), text)
        if subprocess.call(f'{editor} "{file}"', shell=True):
            raise MemhubError(f"`{editor}` failed, so nothing was changed. Set $EDITOR.")
        return read_text(file)


def _choose(choices: Sequence[str]) -> str:
    """Ask for a choice, of which any unambiguous start will do. No answer means "skip"."""
    while True:
        typed = str(ask(Question("choice", ", ".join(choices), "skip"))).lower() or "skip"
        fitting = [choice for choice in choices if choice.lower().startswith(typed)]
        if typed in choices or len(fitting) == 1:
            return typed if typed in choices else fitting[0]
