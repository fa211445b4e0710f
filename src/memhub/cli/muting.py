"""`memhub mute` and `memhub unmute`."""

from dataclasses import asdict
from typing import Annotated

import typer

from memhub.cli.output import AsJson, Page, print_json

What = Annotated[str, typer.Argument(help="A note, folder, skill or chat, by name or path.")]
OfPlugin = Annotated[str, typer.Option(metavar="NAME", help="The plugin that it belongs to.")]


def mute(
    context: typer.Context, what: What = "", plugin: OfPlugin = "", as_json: AsJson = False
) -> None:
    """Stop injecting a note, folder, skill or chat. With no name, list what is muted."""
    from memhub.cli import hubs
    from memhub.manage import muting

    hubs.require_home(context.obj)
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
    """Let a muted note, folder, skill or chat be injected again."""
    from memhub.cli import hubs
    from memhub.manage import muting

    with hubs.loaded(context.obj) as hub:
        mutes = muting.unmute(hub, what, plugin)
    if as_json:
        print_json({"unmuted": list(map(asdict, mutes))})
    else:
        Page().lines(f"Unmuted {each.source} in {each.plugin}." for each in mutes)
