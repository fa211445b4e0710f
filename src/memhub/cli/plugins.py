"""`memhub enable`, `disable`, `setup` and `retry`."""

import sys
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from memhub.api.errors import MemhubError
from memhub.cli import hubs, interview
from memhub.cli.output import AsJson, Page, echo, print_json
from memhub.cli.status import show_problems
from memhub.hermes import slot
from memhub.hermes.install.switching import keep_mounted_packages
from memhub.manage import maintenance
from memhub.manage import retry as writes
from memhub.manage import status as health
from memhub.manage.hubs import require_home

Name = Annotated[str, typer.Argument(help="A plugin's name, as in `memhub status`.")]


def enable(context: typer.Context, name: Name) -> None:
    _switch(context.obj, name, enabled=True)
    if slot.shim_dir(context.obj).exists() and keep_mounted_packages(context.obj):
        echo(f"{name} is now in Hermes's `plugins.enabled`, so that it keeps its packages.")
    plugin = hubs.load(context.obj).plugins[name]
    Page().line(f"{name} is enabled{'' if plugin.state == 'on' else f', but {plugin.state}'}.")
    Page().lines(f"{name}: {problem}" for problem in plugin.problems)


def disable(context: typer.Context, name: Name) -> None:
    _switch(context.obj, name, enabled=False)
    echo(f"{name} is disabled.")


def _switch(home: Path, name: str, enabled: bool) -> None:
    require_home(home)
    with redirect_stdout(sys.stderr):
        maintenance.switch(home, name, enabled)


def setup(context: typer.Context, name: Name = "") -> None:
    hub = hubs.load(context.obj)
    chosen = [maintenance.find(hub, name)] if name else list(hub.plugins.values())
    if name and chosen[0].state in ("broken", "disabled"):
        raise MemhubError(maintenance.inactive(hub)[name])
    if not (chosen := list(filter(maintenance.can_set_up, chosen))):
        echo("There is nothing to set up.")
    for plugin in chosen:
        interview.set_up(hub, plugin, maintenance.questions(hub, plugin))
    if not name:
        interview.ask_about_learning(hub.home, again=True)
    if chosen:
        echo("\nSaved. It applies from the next Hermes session.")
        states = health.status(hubs.load(hub.home), [])["plugins"]
        for plugin in chosen:
            show_problems(Page(), plugin.name, states[plugin.name]["problems"])


def retry(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Only this plugin's writes.")] = "",
    discard: Annotated[bool, typer.Option("--discard", help="Delete them instead.")] = False,
    as_json: AsJson = False,
) -> None:
    home = context.obj
    require_home(home)
    with redirect_stdout(sys.stderr):
        done = (writes.discard if discard else writes.retry)(home, name)
    if name and done == writes.Retried():
        maintenance.find(hubs.load(home), name)  # A misspelt name must not look like success.
    if as_json:
        print_json(asdict(done))
    elif discard:
        echo(f"Discarded: {done.discarded}.")
    else:
        echo(f"Delivered: {done.delivered}. Superseded by a later write: {done.superseded}.")
        Page().lines(f"Still waiting: {n}, for {why}" for why, n in Counter(done.left).items())
    raise typer.Exit(int(bool(done.left)))
