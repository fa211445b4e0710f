"""The `memhub` command. It parses arguments, calls the other packages and prints results."""

import sys
from collections.abc import Sequence

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None, inside_hermes: bool = False) -> None:
    """Run the command. `inside_hermes` says that this is already Hermes's interpreter."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if "hook" not in arguments or not _run_hook(arguments):
        from memhub.cli.app import main as run_command

        run_command(arguments, inside_hermes)


def _run_hook(arguments: Sequence[str]) -> bool:
    """Run `memhub hook`, or return False if the arguments ask for something else.

    Typer is left out: it is slow to import, and its status 2 for bad usage blocks a prompt.
    """
    words: list[str] = []
    for word in arguments:
        words += word.split("=", 1) if word.startswith("--home=") else [word]
    words, home = [word for word in words if word != "--verbose"], ""
    if "--home" in words[:-1]:
        place = words.index("--home")
        home, words = words[place + 1], words[:place] + words[place + 2 :]
    is_hook = "hook" in words and (words[0] == "hook" or words[0].startswith("-"))
    if not is_hook or {"-h", "--help", "--worker"} & set(words):
        return False
    from memhub.agents import client

    client.run(home, " ".join(word for word in words if word != "hook").lower())
    return True
