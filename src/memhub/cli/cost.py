"""`memhub cost`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from memhub.cli.output import AsJson, Page, print_json


def cost(
    context: typer.Context,
    days: Annotated[int, typer.Option(help="How many days to add up, today included.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show what each plugin added to requests, and the notes and skills that cost most."""
    from memhub.cli import hubs
    from memhub.manage import cost as costs

    with hubs.loaded(context.obj) as hub:
        report = costs.cost(hub, days)
    if as_json:
        print_json(report)
    else:
        show(Page(), report)


def show(page: Page, report: Mapping[str, Any]) -> None:
    from memhub.manage.cost import KINDS, summary

    page.line(summary(report), "bold")
    if not report["requests"]:
        return
    page.line()
    page.table(
        ("plugin", "spoke", "blocks", "replay", "prompt", "tools", "characters", "~tokens"),
        [
            (
                name,
                f"{plugin['spoke']} of {plugin['turns']}",
                *(f"{plugin[key]:,}" for key in (*KINDS, "chars", "tokens")),
            )
            for name, plugin in report["plugins"].items()
        ],
    )
    if report["sources"]:
        page.line()
        page.line("What cost most, with its replay:", "bold")
    # No table: it would fold the commands, which are there to be copied.
    for each in report["sources"]:
        size = f"{each['chars']:>9,} characters, ~{each['tokens']:,} tokens, {each['times']}×"
        action = f"{each['source']} (muted)" if each["muted"] else each["command"]
        is_obscure = each["title"].casefold() not in each["source"].casefold()
        page.line(f"{size:<44}{action}" + (f"  # {each['title']}" if is_obscure else ""))
