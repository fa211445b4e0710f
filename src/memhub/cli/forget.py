"""`memhub forget`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memhub.cli.output import AsJson, Page, echo, print_json

if TYPE_CHECKING:
    from memhub.api.forgetting import ForgetAction, Trace


def forget(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="The words to forget. `-` reads standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """List everything that holds a text, and erase what is memhub's to erase."""
    from memhub.cli import hubs
    from memhub.manage import forget as forgetting
    from memhub.manage.forget.report import lines

    home, can_ask = context.obj, sys.stdin.isatty() and not (as_json or yes)
    text = sys.stdin.read() if text == "-" else text

    def run(action: "ForgetAction | None") -> list["Trace"]:
        with redirect_stdout(sys.stderr):
            session = hubs.terminal_session(home)
            traces = forgetting.forget(lambda: hubs.load(home), session, text, action)
        if as_json:
            print_json({"erased": bool(action), "traces": list(map(asdict, traces))})
        else:
            Page().line("\n".join(lines(traces)))
        return traces

    traces = run("erase" if yes else None)
    if not (yes or as_json) and any(trace.state != "unchecked" for trace in traces):
        if not can_ask:
            echo("\nNothing was changed. Add --yes to erase.")
        elif typer.confirm("\nErase for good? Entries and captured notes go whole"):
            traces = run("erase")
    if can_ask:
        _offer_to_mute(home, traces)
    if any(trace.state == "failed" for trace in traces):
        raise typer.Exit(1)


def _offer_to_mute(home: Path, traces: Sequence["Trace"]) -> None:
    from memhub.manage import muting

    mutes = {muting.Mute(trace.plugin, trace.source) for trace in traces if trace.source}
    mutes -= set(muting.muted(home))
    if mutes and typer.confirm(f"\nMute the {len(mutes)} that can still be recalled?"):
        for mute in sorted(mutes, key=lambda mute: mute.source):
            muting.add(home, mute)
