"""The terminal door.

Command modules import only Typer at the top, so that `memhub --help` starts quickly.
"""

from memhub.cli.app import main

__all__ = ["main"]
