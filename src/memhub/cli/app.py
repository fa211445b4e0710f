"""The `memhub` command: its options, its subcommands, and which interpreter runs them."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand
from typer.main import get_command

from memhub.api.errors import MemhubError
from memhub.cli.output import echo
from memhub.manage.failures import describe_failure

# Each command's module and function, with its line in `--help`.
_COMMANDS = {
    "install:install": "Put memhub into Hermes and activate it. Repeat it to upgrade.",
    "install:uninstall": "Switch Hermes back to its earlier memory provider. No data is deleted.",
    "install:bundle": "Write a plugin folder for `hermes plugins install`.",
    "status:status": "Show each plugin's state and problems.",
    "plugins:enable": "Switch a plugin on, or mount a Hermes memory provider.",
    "plugins:disable": "Switch a plugin off. Its data stays.",
    "plugins:setup": "Ask for a plugin's settings, or for every plugin's.",
    "indexing:index": "Fetch the embedding model, and bring every index up to date.",
    "plugins:retry": "Send or delete the writes that are still waiting.",
    "turns:prefetch": "Print what a new chat would be given for a message.",
    "turns:why": "Explain what was recalled, or why one note was not.",
    "cost:cost": "Show what memhub adds to requests, and what looks wasted.",
    "steering:mute": "Stop injecting a note, folder, skill or chat. With no name, list the mutes.",
    "steering:unmute": "Let a muted note, folder, skill or chat be injected again.",
    "steering:pin": "Give a note or a section to every conversation. With no name, list the pins.",
    "steering:unpin": "Remove a pin. The note is still recalled when it is relevant.",
    "learn:learn": "Have your model write cues, and learn facts from your chats.",
    "review:review": "Go through captured notes, proposals and questions. --json only lists them.",
    "forget:forget": "List everything that holds a text, and erase what you choose.",
    "tools:tools": "List the plugins' tools.",
    "tools:call": "Call a tool and print its JSON result. Exits 1 if that is an error.",
    "agents:connect": "Give another agent your memory, by a prompt hook and MCP.",
    "agents:disconnect": "Remove what `connect` added to another agent's settings.",
    "run:hook": "Recall for another agent's prompt. `memhub connect` sets it up.",
    "mcp:mcp": "Serve the plugins' tools to an MCP client over stdio.",
    "new:new": "Write a working plugin, with tests.",
    "run:run": "Run a program that a plugin installs, in this home.",
}
_PLACES = {place.partition(":")[2]: place for place in _COMMANDS}
# These must work when memhub has gone from Hermes's environment, and need nothing from it.
_RUN_ANYWHERE = ("install", "uninstall", "bundle", "disconnect", "new")
_PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}


class _LazyCommand(TyperCommand):
    """Imports a command's module only when it runs, so that `memhub --help` starts quickly."""

    def make_context(self, info_name: Any, args: list[str], parent: Any = None, **more: Any) -> Any:
        command = typer.Typer(**_PLAIN)
        command.command(help=self.help)(resolve_name(f"memhub.cli.{_PLACES[info_name]}"))
        if info_name == "run":  # Everything after the program's name is its own, `--help` included.
            more |= {"allow_extra_args": True, "allow_interspersed_args": False}
        return get_command(command).make_context(info_name, args, parent, **more)


app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    **_PLAIN,
)
for name, place in _PLACES.items():
    app.command(name, cls=_LazyCommand, help=_COMMANDS[place])(lambda: None)


def main(arguments: Sequence[str], inside_hermes: bool) -> None:
    """Run a subcommand, and turn an expected failure into one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Programs expect UTF-8, whatever the system's code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(arguments, prog_name="memhub", obj=None if inside_hermes else list(arguments))
    except (MemhubError, OSError) as error:
        echo(f"memhub: {describe_failure(error)}", err=True)
        raise SystemExit(1) from None


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        echo(f"memhub {version('memhub')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The Hermes home. [default: Hermes's]")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log plugins' tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Notes, skills and any memory provider, all in Hermes Agent's one memory slot."""
    from memhub.compat.config_file import env_file
    from memhub.compat.profiles import default_home, select_home
    from memhub.hermes.install import clones, launch, ownership

    home = Path(os.path.abspath(home.expanduser() if home else default_home()))
    arguments, context.obj = context.obj, home
    # Hermes's own code, and providers mounted from it, find the profile through this.
    select_home(home)
    if arguments is not None and context.invoked_subcommand not in _RUN_ANYWHERE:
        launch.hand_over(home, arguments)
    os.environ.update(env_file(home) | {"HERMES_HOME": str(home)})
    context.with_resource(ownership.as_owner_of(home))
    if context.invoked_subcommand not in _RUN_ANYWHERE:
        clones.adopt_if_copied(home)
    if verbose:
        import logging

        logging.getLogger("memhub").addHandler(logging.StreamHandler())
        logging.getLogger("memhub").setLevel(logging.INFO)
