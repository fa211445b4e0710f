"""Makes every memhub command work as `hermes memhub ...`."""

import argparse
import runpy
from pathlib import Path


def register_cli(parser: argparse.ArgumentParser) -> None:
    # With no prefix for options, argparse leaves `--json` and `--help` to memhub.
    parser.prefix_chars = "\0"
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    parser.set_defaults(func=memhub_command)


def memhub_command(args: argparse.Namespace) -> None:
    shim = runpy.run_path(str(Path(__file__).with_name("__init__.py")))
    shim["run_command"](args.arguments, inside_hermes=True)
