"""The `memhub` command: its options, its subcommands, and which interpreter runs them."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from memhub.api.errors import MemhubError
from memhub.cli import (
    agents,
    cost,
    forget,
    install,
    learn,
    mcp,
    muting,
    new,
    pinning,
    plugins,
    review,
    run,
    tools,
    turns,
)
from memhub.cli.output import echo
from memhub.manage.failures import describe_failure

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    install.install,
    install.uninstall,
    install.bundle,
    plugins.status,
    plugins.enable,
    plugins.disable,
    plugins.setup,
    plugins.index,
    plugins.retry,
    turns.prefetch,
    turns.why,
    cost.cost,
    muting.mute,
    muting.unmute,
    pinning.pin,
    pinning.unpin,
    learn.learn,
    review.review,
    forget.forget,
    tools.tools,
    tools.call,
    agents.connect,
    agents.disconnect,
    agents.hook,
    mcp.mcp,
    new.new,
):
    app.command()(command)
app.command(context_settings=run.SETTINGS)(run.run)

# These must work when memhub has gone from Hermes's environment, and need nothing from it.
_RUN_ANYWHERE = ("install", "uninstall", "bundle", "disconnect", "new")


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
