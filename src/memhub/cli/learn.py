"""`memhub learn`."""

import sys
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import typer

from memhub.api.errors import MemhubError
from memhub.cli import hubs, indexing
from memhub.cli.output import AsJson, Page, echo, print_json
from memhub.manage.learn import job
from memhub.manage.learn.job import Report


def learn(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Send without asking.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be sent, and to whom.")
    ] = False,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="Read no chat before this day."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    first_day = since.date() if since else None
    with hubs.loaded(context.obj) as hub:
        preview = job.preview(hub, first_day)
    if not as_json:
        _print_preview(preview)
    if dry_run or not preview["due"]:
        if as_json:
            print_json(vars(job.Report(preview["model"])) | preview)
        raise typer.Exit(bool(preview["problems"]))
    if not yes:
        if as_json or not sys.stdin.isatty():
            raise MemhubError("Nothing was sent. Add --yes to send it, or --dry-run to see it.")
        typer.confirm("Send it?", abort=True)
    with hubs.loaded(context.obj) as hub:
        with indexing.progress_bars("Learning") as progress:
            report = job.learn(hub, first_day, partial(progress, "requests"))
        if report.kept.total():
            indexing.index_running(hub, "indexed")
    if as_json:
        print_json(preview | vars(report))
    else:
        _print_report(report)
    raise typer.Exit(bool(report.failures or report.failed))


def _print_preview(preview: dict[str, Any]) -> None:
    page = Page()
    for problem in preview["problems"]:
        echo(problem, err=True)
    if not preview["due"]:
        page.line("Nothing is due.")
        return
    page.line(f"To be sent to {preview['model']}, with keys masked:")
    counts = ("documents", "messages", "requests", "chars")
    page.table(
        ["plugin", "to learn", "documents", "chat messages", "requests", "characters"],
        [
            [row["plugin"], row["kind"], *(f"{row[key]:,}" for key in counts)]
            for row in preview["due"]
        ],
    )
    if any(row["messages"] for row in preview["due"]):
        page.line("Each new fact is then sent again with the notes that it may repeat or replace.")


def _print_report(report: Report) -> None:
    page = Page()
    kept = ", ".join(f"{count:,} for {kind}" for kind, count in report.kept.items()) or "none"
    page.line(f"Requests: {report.requests:,}, with {report.tokens:,} tokens.")
    page.line(f"Entries that passed the checks: {kept}. Dropped: {report.dropped:,}.")
    if report.kept.keys() - {"cues"}:
        page.line("`memhub review` shows what was learned.")
    if report.failed:
        echo(f"Requests without a usable answer: {report.failed:,}.", err=True)
    for failure in report.failures:
        echo(f"memhub: {failure}", err=True)
