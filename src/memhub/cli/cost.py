"""`memhub cost`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from memhub.cli import hubs
from memhub.cli.output import AsJson, Page, print_json
from memhub.manage import cost as costs
from memhub.manage.cost import KINDS, summary


def cost(
    context: typer.Context,
    days: Annotated[int, typer.Option(help="How many days to add up, today included.")] = 30,
    as_json: AsJson = False,
) -> None:
    with hubs.loaded(context.obj) as hub:
        report = costs.cost(hub, days)
    if as_json:
        print_json(report)
    else:
        show(Page(), report)


def show(page: Page, report: Mapping[str, Any]) -> None:
    """Print the total, a table by plugin, a table by source, and what might be muted."""
    page.line(summary(report), "bold")
    if not report["requests"]:
        return
    page.line()
    page.table(
        ("plugin", "turns with recall", "recalled", "sent again", "prompt", "tools", "total"),
        [
            (
                name,
                f"{plugin['spoke']} of {plugin['turns']}",
                *(f"{plugin[key]:,}" for key in (*KINDS, "chars")),
            )
            for name, plugin in report["plugins"].items()
        ],
    )
    if report["sources"]:
        page.line()
        page.table(
            ("what cost most", "characters", "recalled", "looked useful"),
            [
                (
                    _name(each) + " (muted)" * each["muted"],
                    f"{each['chars']:,}",
                    f"{each['times']}×",
                    f"{each['used']} of {each['answers']}" if each["answers"] else "",
                )
                for each in report["sources"]
            ],
        )
    if report["wasted"]:
        page.line("\nThese were recalled often, and rarely looked useful:", "bold")
    for each in report["wasted"]:
        # A table would fold the commands, which are there to be copied.
        page.lines(
            [
                f"  {_name(each)}, {each['chars']:,} characters",
                f"    To stop that, run `{each['command']}`.",
            ]
        )


def _name(source: Mapping[str, Any]) -> str:
    """Return the source's name, with its title if the name says little, as a chat's id does."""
    name, title = source["source"], source["title"]
    return str(name) if title.casefold() in name.casefold() else f"{title} ({name})"
