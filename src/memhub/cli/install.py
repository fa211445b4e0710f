"""`memhub install` and `memhub uninstall`."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import load_hub_settings
from memhub.cli.output import Yes, echo
from memhub.hermes import slot
from memhub.hermes.install import bundle as bundles
from memhub.hermes.install import launch, packages
from memhub.hermes.install.bundle import export
from memhub.hermes.install.interpreter import Interpreter, find_interpreter
from memhub.hermes.install.ownership import kept_for_owner
from memhub.hermes.install.record import InstallRecord
from memhub.hermes.install.switching import switch_back
from memhub.hub.writes.journal import Journal
from memhub.manage.hubs import require_home

Plugins = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PLUGIN_PATH]...", help="More plugins: folders, wheels or URLs."),
]
_ALL_BUT_EMBEDDINGS = ("mcp", "pdf")


def install(
    context: typer.Context,
    plugins: Plugins = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Hermes's interpreter, if it is not found.")
    ] = None,
    yes: Yes = False,
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Install into the home, which outlives updates.")
    ] = False,
) -> None:
    home: Path = context.obj
    references = [packages.plugin_reference(given) for given in plugins or ()]
    # These raise for a broken file, and it is better to hear that before anything has changed.
    slot.check_config(home)
    load_hub_settings(home)
    record = InstallRecord.load(home)
    target = find_interpreter(home, python)
    to_home = bundle or _needs_bundle(home, target, record)
    is_own_copy = launch.runs_from_bundle(home) if to_home else target.is_running
    if is_own_copy and record.package and not (python or references):
        echo(f"This is Hermes's own copy of memhub. To upgrade, run {record.reinstall_in(home)}.")
    # A bundle reinstalls its libraries, unless this is the last step below, which passes --python.
    is_in_place = is_own_copy and (not to_home or (python and not bundle))
    if target.is_running and is_in_place and not references:
        from memhub.cli.activation import activate  # It needs libraries that `uninstall` does not.

        activate(home, target, ask=not yes)
        return
    if to_home:
        echo(f"Installing into {slot.shim_dir(home)}")
        _with_extras(
            lambda extras: bundles.install(home, target, references, record.plugins, extras), home
        )
        # `hermes pm` has just built another environment.
        target = find_interpreter(home, target.checkout) if target.is_managed else target
    else:
        echo(f"Installing into {target.prefix}")
        with kept_for_owner(Path(target.prefix)):
            _with_extras(lambda extras: packages.install(target, references, extras), home)
    still_there = [each for each in record.plugins if "://" in each or Path(each).exists()]
    added = list(dict.fromkeys([*still_there, *references]))
    reinstall = packages.reinstall_command(home, added)
    replace(target.recorded_in(record), plugins=added, reinstall=reinstall).save(home)
    # The newly installed memhub does the rest, since it sees the same plugins as Hermes.
    again = ["--home", str(home), "install", "--python", str(target.python), *["--yes"] * yes]
    raise typer.Exit(subprocess.call([*launch.command(home, target.python), *again]))


def _needs_bundle(home: Path, target: Interpreter, record: InstallRecord) -> bool:
    is_sealed = not (target.is_running or os.access(target.site_packages, os.W_OK))
    was_bundled = launch.is_bundled(home) or Path(record.package).parent == launch.bundle_dir(home)
    return target.is_managed or is_sealed or was_bundled or launch.runs_from_bundle()


def _with_extras(install: Callable[[list[str]], None], home: Path) -> None:
    """Install with the libraries for embeddings if they are available, and else without."""
    extras = [extra for extra, module in (("mcp", "mcp"), ("pdf", "pypdf")) if find_spec(module)]
    if slot.is_cloned_by_hermes(home):
        extras = list(_ALL_BUT_EMBEDDINGS)  # The committed declaration must stay as it is.
    if not (load_hub_settings(home)[0].embedding_model or find_spec("tokenizers")):
        install(extras)
        return
    try:
        install([*extras, "semantic"])
    except MemhubError as error:
        install(extras)
        reason = str(error).rpartition("\n")[0]
        echo(f"{reason}\nEmbeddings cannot be installed. Search uses keywords only.", err=True)


def bundle(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")],
    plugins: Plugins = None,
) -> None:
    folder = Path(os.path.abspath(folder.expanduser()))
    references = [packages.plugin_reference(given) for given in plugins or ()]
    semantic = ["semantic"] if load_hub_settings(context.obj)[0].embedding_model else []
    export(folder, references, [*_ALL_BUT_EMBEDDINGS, *semantic])
    echo(f"Wrote {folder}. Commit it to a git repository, and then install it with:")
    echo(f"  hermes plugins install {folder.as_uri()}")


def uninstall(context: typer.Context) -> None:
    home: Path = context.obj
    require_home(home)
    record, was_bundled = InstallRecord.load(home), launch.is_bundled(home)
    waiting = len(Journal.of(home).rows())
    provider = switch_back(home, record)
    echo(f"Hermes's memory provider is now {provider or 'the built-in one alone'}.")
    packages = "" if was_bundled else ", and so do memhub's packages"
    echo(f"Your notes and settings stay{packages}.")
    if slot.is_cloned_by_hermes(home):
        echo("To delete memhub's code too, run `hermes plugins remove memhub`.")
    if waiting:
        command = f"{record.python} -m memhub" if record.python and not was_bundled else "memhub"
        echo(f"Writes still waiting: {waiting}. `{command} retry` delivers them.")
