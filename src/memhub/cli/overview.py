"""What `memhub status` reports, and how it is printed."""

from collections.abc import Mapping
from typing import Any

from memhub.api.values import Problem
from memhub.cli.output import Page
from memhub.cli.turns import show_kept_out
from memhub.hermes.install.checks import install_problems
from memhub.hub import Hub
from memhub.manage.status import status


def report(hub: Hub) -> dict[str, Any]:
    return status(hub, install_problems(hub.home))


def show(page: Page, report: Mapping[str, Any]) -> None:
    hermes = f"Hermes {report['hermes']}" if report["hermes"] else "no Hermes"
    page.line(f"memhub {report['version']} in {report['home']}", "bold")
    page.line(f"{report['python']}, with {hermes}", "note")
    page.line()
    plugins = report["plugins"]
    page.table(
        ("plugin", "state", "from", "private", "tools", "prefetch", "waiting", "set aside"),
        [
            (
                name,
                plugin["state"],
                plugin["origin"],
                {True: "yes", False: "no", None: ""}[plugin["private"]],
                plugin["tools"],
                "" if plugin["median_ms"] is None else f"{plugin['median_ms']:.0f} ms",
                plugin["waiting"],
                plugin["set_aside"],
            )
            for name, plugin in plugins.items()
        ],
    )
    page.line("" if plugins else "No plugin is running.")
    for name, owner in [("memhub", report), *plugins.items()]:
        for problem in owner["problems"]:
            page.line(f"{name}: {Problem(**problem)}", problem["level"])
        if owner.get("state") == "disabled":
            page.line(f"{name}: Disabled in memhub.json. To undo: memhub enable {name}", "note")
    if report["could_enable"]:
        page.line(f"`memhub enable NAME` can add: {', '.join(report['could_enable'])}")
    show_kept_out(page, report["kept_out"])
