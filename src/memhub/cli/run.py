"""`memhub run` and `memhub hook`, which hand the process over to other code."""

import sys
from typing import Annotated

import typer

from memhub.api.commands import plugin_programs
from memhub.api.errors import MemhubError


def run(
    context: typer.Context,
    program: Annotated[str, typer.Argument(help="The program's name, followed by its arguments.")],
) -> None:
    programs = plugin_programs()
    if program not in programs:
        known = ", ".join(programs) or "none"
        raise MemhubError(f"No plugin has a program called {program}. The programs are: {known}.")
    sys.argv = [program, *context.args]
    sys.exit(programs[program].load()())


def hook(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help="claude-code, codex or gemini.")],
    worker: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    # `memhub.cli.main` answers an agent's call itself, and starts this command as its worker.
    from memhub.agents.worker import serve

    serve(context.obj, address=worker)
