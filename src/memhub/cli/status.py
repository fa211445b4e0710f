"""`memhub status`."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from typing import Any

import typer

from memhub.api.values import Problem
from memhub.cli.output import AsJson, Page, print_json
from memhub.cli.turns import show_kept_out
from memhub.hermes.exposure import exposure_problems
from memhub.hermes.install.checks import install_problems
from memhub.hub import Hub
from memhub.manage import status as health
from memhub.manage.hubs import require_home


def status(context: typer.Context, as_json: AsJson = False) -> None:
    require_home(context.obj)
    with redirect_stdout(sys.stderr):
        hub = Hub(context.obj)
        found = report(hub)
    if as_json:
        print_json(found)
    else:
        show(Page(), found)
    raise typer.Exit(int(bool(hub.refusal)))


def report(hub: Hub) -> dict[str, Any]:
    """Return the hub's status, with the problems of its installation."""
    return health.status(hub, [*install_problems(hub.home), *exposure_problems(hub.home)])


def show(page: Page, report: Mapping[str, Any]) -> None:
    """Print the versions, a table of the plugins, and each problem with its fix."""
    hermes = f"Hermes {report['hermes']}" if report["hermes"] else "no Hermes"
    page.line(f"memhub {report['version']} in {report['home']}", "bold")
    page.line(f"{report['python']}, with {hermes}", "note")
    page.line()
    plugins = report["plugins"]
    page.table(
        ("plugin", "state", "from", "open to", "tools", "recall takes", "waiting writes"),
        [
            (
                name,
                plugin["state"],
                plugin["origin"],
                {True: "owners", False: "everyone", None: ""}[plugin["private"]],
                plugin["tools"],
                "" if plugin["median_ms"] is None else f"{plugin['median_ms']:.0f} ms",
                plugin["waiting"] + plugin["set_aside"],
            )
            for name, plugin in plugins.items()
        ],
    )
    page.line("" if plugins else "No plugin is running.")
    for name, subject in [("memhub", report), *plugins.items()]:
        show_problems(page, name, subject["problems"])
    if report["could_enable"]:
        page.line(f"`memhub enable NAME` can add: {', '.join(report['could_enable'])}")
    show_kept_out(page, report["kept_out"])


def show_problems(page: Page, name: str, problems: Iterable[Mapping[str, Any]]) -> None:
    """Print each problem or note from a status report, after the name of its plugin."""
    for problem in problems:
        page.line(f"{name}: {Problem(**problem)}", problem["level"])
