"""`memhub forget`."""

import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from memhub.api.errors import MemhubError
from memhub.api.forgetting import Trace
from memhub.cli import hubs
from memhub.cli.output import AsJson, Page, echo, print_json
from memhub.manage import forget as forgetting
from memhub.manage import muting
from memhub.manage.escaping import printable
from memhub.manage.forget import report
from memhub.manage.hubs import terminal_session

_QUESTION = "\nErase for good? Type y, n, or the numbers of what to keep"


def forget(
    context: typer.Context,
    text: Annotated[
        str, typer.Argument(help="The words to forget. `-` reads standard input.")
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase all without asking.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Erase only this thing from `--json`.")
    ] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Send the text to this provider, to list what it has."),
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Restore a text that was hidden in a chat, or all.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    home, can_ask = context.obj, sys.stdin.isatty() and not (as_json or yes)
    text, session = sys.stdin.read() if text == "-" else text, terminal_session(home)
    if undo:
        with hubs.loaded(home) as hub:
            count = forgetting.undo(hub, session, text)
        return print_json({"restored": count}) if as_json else echo(f"Texts restored: {count}.")

    with hubs.loaded(home) as hub:
        traces = [] if yes else forgetting.plan(hub, session, text, search or ())
    if ids := only or None:
        traces = [each for each in traces if each.id in ids or not each.can_be_chosen]
    if not yes:
        _show(traces, text, as_json, numbered=can_ask)
        if not any(trace.can_be_chosen or trace.is_copy for trace in traces) or as_json:
            return _offer_to_mute(home, traces) if can_ask else None
        if not can_ask:
            return echo("\nNothing was changed. Add --yes to erase.")
        if (ids := _ask(traces)) is None:
            return _offer_to_mute(home, traces)
        hub = hubs.load(home) if search else hub
    with redirect_stdout(sys.stderr):
        outcome = forgetting.apply(hub, session, text, ids)
    _show(outcome.traces, text, as_json, skipped=outcome.skipped)
    if outcome.skipped and not as_json:
        echo(report.skipped_line(outcome.skipped))
    if can_ask:
        _offer_to_mute(home, outcome.traces)
    if any(trace.state == "failed" for trace in outcome.traces):
        raise typer.Exit(1)
    return None


def _show(
    traces: Sequence[Trace],
    text: str,
    as_json: bool,
    *,
    numbered: bool = False,
    skipped: int | None = None,
) -> None:
    """Print a plan or, if `skipped` is given, the outcome of erasing."""
    if as_json:
        listed = [forgetting.as_json(trace, text) for trace in traces]
        print_json({"erased": skipped is not None, "traces": listed, "skipped": skipped or 0})
        return
    page = Page()
    for line in report.lines(traces, numbered=numbered):
        (page.quote if report.QUOTE in line else page.line)(printable(line))


def _ask(traces: Sequence[Trace]) -> list[str] | None:
    """Return the ids of what the person wants erased, or None if they decline."""
    while True:
        answer = typer.prompt(_QUESTION, "n").strip().lower()
        if answer in ("n", "no"):
            return None
        try:
            return report.ticked(
                traces, [] if answer in ("y", "yes") else re.split("[, ]+", answer)
            )
        except MemhubError as error:
            echo(error)


def _offer_to_mute(home: Path, traces: Sequence[Trace]) -> None:
    mutes = [each for each in report.mutes(traces) if each not in muting.muted(home)]
    if mutes and typer.confirm(f"\nMute the {len(mutes)} that can still be recalled?"):
        for mute in mutes:
            muting.add(home, mute)
