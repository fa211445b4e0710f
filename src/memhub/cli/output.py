"""Printing results: tables at a terminal, plain text in a pipe, and JSON for programs."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from memhub.api.commands import qualify_commands, qualify_hints
from memhub.compat.profiles import default_home
from memhub.manage.escaping import escaped, printable

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
OfPlugin = Annotated[str, typer.Option(metavar="NAME", help="The plugin that it belongs to.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and use the safe defaults.")]

_STYLES = {
    **dict.fromkeys(("on", "ok", "in"), "green"),
    **dict.fromkeys(("broken", "failed", "error"), "red"),
    **dict.fromkeys(("late", "skipped", "unavailable", "warning", "out"), "yellow"),
    **dict.fromkeys(("disabled", "off", "silent", "note"), "dim"),
}


def echo(message: object = "", *, err: bool = False) -> None:
    """Print text with its control characters escaped. Commands print through this or `Page`.

    Standard error carries messages, whose commands are qualified. Standard output carries data.
    """
    text = qualify_commands(str(message), default_home()) if err else str(message)
    typer.echo(escaped(text), err=err)  # noqa: TID251


def print_json(value: object) -> None:
    echo(json.dumps(qualify_hints(value, default_home()), indent=2, ensure_ascii=False))


class Page:
    """Prints lines and tables. Nothing in their text is read as markup or as a terminal's codes."""

    def __init__(self, console: "Console | None" = None) -> None:
        if console is None and sys.stdout.isatty():
            from rich.console import Console

            console = Console()
        self._console = console

    def line(self, text: str = "", style: str = "") -> None:
        """Print a message, with its commands spelt as the person must type them."""
        self.quote(qualify_commands(text, default_home()), style)

    def quote(self, text: str, style: str = "") -> None:
        """Print the person's own text."""
        text = "\n".join(map(printable, text.split("\n")))
        if self._console:
            self._console.print(
                text, style=_STYLES.get(style, style), markup=False, highlight=False
            )
        else:
            echo(text)

    def lines(self, lines: Iterable[str], style: str = "") -> None:
        """Print each text on one line, so that a name in it cannot pass for a line of its own."""
        for line in lines:
            self.line(printable(line), style)

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        cells = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
        if not cells:
            return
        if not self._console:
            widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
            for row in (headings, *cells):
                echo("  ".join(map(str.ljust, row, widths)).rstrip())
            return
        from rich import box
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in cells:
            table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
        self._console.print(table)
