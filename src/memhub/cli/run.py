"""`memhub run`."""

import sys
from typing import Annotated

import typer

from memhub.api.errors import MemhubError

# Everything after the program's name is the program's own, `--help` included.
SETTINGS = {"allow_extra_args": True, "allow_interspersed_args": False}


def run(
    context: typer.Context,
    program: Annotated[str, typer.Argument(help="The program's name, followed by its arguments.")],
) -> None:
    """Run a program that a plugin installs, in this home."""
    from memhub.api.commands import plugin_programs

    programs = plugin_programs()
    if program not in programs:
        known = ", ".join(programs) or "none"
        raise MemhubError(f"No plugin has a program called {program}. The programs are: {known}.")
    sys.argv = [program, *context.args]
    sys.exit(programs[program].load()())
