"""What `memhub status` reports, and how it is printed."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.values import Problem
from memhub.cli.hubs import terminal_session
from memhub.cli.output import Page
from memhub.cli.turns import show_kept_out
from memhub.hermes import slot
from memhub.hermes.install import clones
from memhub.hub import Hub
from memhub.manage.status import status


def report(hub: Hub) -> dict[str, Any]:
    found = status(hub, terminal_session(hub.home))
    found["problems"] += map(asdict, _slot_problems(hub.home))
    where = {"version": version("memhub"), "home": str(hub.home), "python": sys.executable}
    return where | {"hermes": _hermes_version()} | found


def _hermes_version() -> str | None:
    try:
        return version("hermes-agent")
    except PackageNotFoundError:
        return None


def _slot_problems(home: Path) -> Iterator[Problem]:
    cure = "Run `memhub install`."
    try:
        holder, disabled = slot.holder(home), slot.listed_plugins(home, "disabled")
    except SettingsError as error:
        yield Problem(str(error))
        return
    if holder != slot.NAME:
        uses = f"uses {holder}" if holder else "has no memory provider"
        yield Problem(f"In this home, Hermes {uses}.", cure, "warning")
    elif not (slot.shim_dir(home) / "__init__.py").exists():
        yield Problem(f"{slot.shim_dir(home)} is missing, so Hermes may not find memhub.", cure)
    elif slot.NAME in disabled:
        yield Problem("config.yaml lists memhub under `plugins.disabled`.", cure)
    for profile in clones.left_without_memhub(home):
        command = shlex.join(["memhub", "--home", str(profile), "install"])
        yield Problem(f"The profile {profile.name} has no memory.", f"Run `{command}`.", "warning")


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
