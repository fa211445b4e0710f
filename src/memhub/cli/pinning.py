"""`memhub pin` and `memhub unpin`."""

from dataclasses import asdict
from typing import Annotated

import typer

from memhub.cli.muting import OfPlugin
from memhub.cli.output import AsJson, Page, print_json

What = Annotated[str, typer.Argument(help="A note by name or path, or a section as NOTE#HEADING.")]


def pin(
    context: typer.Context, what: What = "", plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    """Give a note or a section to every conversation. With no name, list the pins."""
    from memhub.cli import hubs
    from memhub.manage import pinning

    with hubs.loaded(context.obj) as hub:
        new = pinning.pin(hub, what, plugin) if what else None
        pins = pinning.pinned(hub)
    if as_json:
        print_json({"pinned": list(map(asdict, pins)), "limit": pinning.MAX_CHARS})
    elif new:
        Page().lines([f"Pinned {new.name}. {pinning.summary(pins)}"])
    elif pins:
        rows = [(each.name, each.problem or each.chars) for each in pins]
        Page().table(("pinned", "characters"), rows)
        Page().line(pinning.summary(pins))
    else:
        Page().line("Nothing is pinned. `memhub pin NOTE` gives a note to every conversation.")


def unpin(
    context: typer.Context, what: What, plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    """Remove a pin. The note is still recalled when it is relevant."""
    from memhub.cli import hubs
    from memhub.manage import pinning

    with hubs.loaded(context.obj) as hub:
        pins = pinning.unpin(hub, what, plugin)
    if as_json:
        print_json({"unpinned": list(map(asdict, pins))})
    else:
        Page().lines(f"Unpinned {each.name}." for each in pins)
