"""`memhub install` and `memhub uninstall`."""

import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer


def install(
    context: typer.Context,
    plugins: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PLUGIN_PATH]...", help="More plugins: folders, wheels or URLs."),
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Hermes's interpreter, if it is not found.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, and take the cautious answers.")
    ] = False,
) -> None:
    """Put memhub into Hermes and activate it. Repeat it to upgrade."""
    from memhub._hub_settings import load_hub_settings
    from memhub.hermes import slot
    from memhub.hermes.install import packages
    from memhub.hermes.install.interpreter import find_interpreter
    from memhub.hermes.install.record import InstallRecord

    home: Path = context.obj
    references = [packages.plugin_reference(given) for given in plugins or ()]
    # Both raise for a broken file, and it is better to hear that before anything has changed.
    slot.holder(home)
    load_hub_settings(home)
    record = InstallRecord.load(home)
    target = find_interpreter(home, python, record.python)
    if target.is_running and not references:
        from memhub.cli.activation import activate

        activate(home, target, ask=not yes)
        if record.python and not python:
            typer.echo(f"This is Hermes's own copy of memhub. To upgrade, run {record.reinstall}.")
        return
    typer.echo(f"Installing into {target.prefix}")
    packages.install(target, references)
    still_there = [each for each in record.plugins if "://" in each or Path(each).exists()]
    added = list(dict.fromkeys([*still_there, *references]))
    replace(record, plugins=added, reinstall=packages.reinstall_command(home, added)).save(home)
    # The rest is done by what was just installed, which sees the plugins that Hermes will.
    again = ["--home", str(home), "install", "--python", str(target.python), *["--yes"] * yes]
    raise typer.Exit(subprocess.call([target.python, "-P", "-m", "memhub", *again]))


def uninstall(context: typer.Context) -> None:
    """Give the slot back to the earlier provider. No data is deleted."""
    from memhub.cli.hubs import require_home
    from memhub.hermes import slot
    from memhub.hermes.install.record import InstallRecord
    from memhub.hub.writes.journal import Journal

    home: Path = context.obj
    require_home(home)
    record = InstallRecord.load(home)
    if slot.holder(home) == slot.NAME:
        slot.give_to(home, record.previous_provider)
    slot.unlist_plugins(home, "enabled", [slot.NAME])
    slot.remove_shim(home)
    InstallRecord.path(home).unlink(missing_ok=True)
    typer.echo(f"Hermes's memory provider is now {slot.holder(home) or 'the built-in one alone'}.")
    typer.echo("Your notes and settings stay, and so do memhub's packages.")
    if waiting := len(Journal.of(home).rows()):
        command = f"{record.python} -m memhub" if record.python else "memhub"
        typer.echo(f"Writes still waiting: {waiting}. `{command} retry` delivers them.")
