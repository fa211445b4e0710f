"""`memhub mute`, `unmute`, `pin` and `unpin`."""

from dataclasses import asdict
from typing import Annotated

import typer

from memhub.cli import hubs
from memhub.cli.output import AsJson, OfPlugin, Page, print_json
from memhub.manage import muting, pinning
from memhub.manage.hubs import require_home

What = Annotated[str, typer.Argument(help="A note, folder, skill or chat, by name or path.")]
Note = Annotated[str, typer.Argument(help="A note by name or path, or a section as NOTE#HEADING.")]


def mute(
    context: typer.Context, what: What = "", plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    require_home(context.obj)
    if what:
        with hubs.loaded(context.obj) as hub:
            mutes = [muting.mute(hub, what, plugin)]
    else:
        mutes = [each for each in muting.muted(context.obj) if plugin in ("", each.plugin)]
    if as_json:
        print_json({"muted": list(map(asdict, mutes))})
    elif what:
        Page().line(f"Muted {mutes[0].source} in {mutes[0].plugin}. Tools still find it.")
        Page().line(f"To undo that, run `{mutes[0].command('unmute')}`.", "note")
    elif mutes:
        Page().table(("plugin", "muted"), [(each.plugin, each.source) for each in mutes])
    else:
        Page().line("Nothing is muted. `memhub cost` shows what is injected most.")


def unmute(
    context: typer.Context, what: What, plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    with hubs.loaded(context.obj) as hub:
        mutes = muting.unmute(hub, what, plugin)
    if as_json:
        print_json({"unmuted": list(map(asdict, mutes))})
    else:
        Page().lines(f"Unmuted {each.source} in {each.plugin}." for each in mutes)


def pin(
    context: typer.Context, what: Note = "", plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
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
    context: typer.Context, what: Note, plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    with hubs.loaded(context.obj) as hub:
        pins = pinning.unpin(hub, what, plugin)
    if as_json:
        print_json({"unpinned": list(map(asdict, pins))})
    else:
        Page().lines(f"Unpinned {each.name}." for each in pins)
