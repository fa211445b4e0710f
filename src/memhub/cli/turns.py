"""`memhub prefetch` and `memhub why`."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any, get_args

import typer

from memhub.api.errors import MemhubError
from memhub.cli.muting import OfPlugin
from memhub.cli.output import AsJson, Page, echo, print_json


def prefetch(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="The message, or - to read standard input.")],
    explain: Annotated[bool, typer.Option("--explain", help="Say what each plugin did.")] = False,
    as_json: AsJson = False,
    platform: Annotated[str, typer.Option(help="Try the rules as on this platform.")] = "",
    chat_type: Annotated[str, typer.Option(help="... in a dm (the default) or group.")] = "",
    user_id: Annotated[str, typer.Option(help="... for this person.")] = "",
    chat_id: Annotated[str, typer.Option(help="... in this chat.")] = "",
) -> None:
    """Print what a new chat would be given for a message."""
    from memhub.api.hub_settings import ChatType
    from memhub.cli import hubs
    from memhub.cli.turn_tables import show_trial
    from memhub.hub.recall.prefetch import MAX_MESSAGE_CHARS
    from memhub.manage.trial import try_message

    if text == "-":
        # Enough bytes to be sure of passing the limit, without reading on for ever.
        text = sys.stdin.buffer.read(4 * MAX_MESSAGE_CHARS + 8).decode("utf-8-sig", "replace")
    chat_type = chat_type.strip().lower() or ("dm" if user_id else "")
    if chat_type not in get_args(ChatType):
        raise MemhubError(f"--chat-type is one of: {', '.join(filter(None, get_args(ChatType)))}.")
    asked = {"platform": platform, "chat_type": chat_type, "user_id": user_id, "chat_id": chat_id}
    who = {key: value for key, value in asked.items() if value}
    if who and not platform:
        raise MemhubError("Add --platform: at the terminal you are always the owner.")
    with hubs.loaded(context.obj) as hub:
        trial = try_message(hub, text, **who)
    if as_json:
        print_json(trial)
    elif explain:
        show_trial(Page(), trial)
    else:
        if trial["text"]:
            echo(trial["text"])
        for name, outcome in trial["plugins"].items():
            if outcome["status"] in ("late", "failed", "skipped"):
                echo(f"memhub: {name}: {outcome['detail']}", err=True)


def why(
    context: typer.Context,
    what: Annotated[str, typer.Argument(help="A note, skill or chat that did not come up.")] = "",
    last: Annotated[int, typer.Option(min=1, help="How many turns to show.")] = 5,
    detail: Annotated[
        bool, typer.Option("--detail", help="List every candidate, with its score.")
    ] = False,
    plugin: OfPlugin = "",
    as_json: AsJson = False,
) -> None:
    """Explain what was recalled, or why one note was not."""
    from memhub.cli import hubs
    from memhub.manage.why import about, recent_turns
    from memhub.manage.why_report import source_lines

    hubs.require_home(context.obj)
    if what:
        with hubs.loaded(context.obj) as hub:
            found = about(hub, what, plugin, last)
    else:
        found = recent_turns(context.obj, last)
    if as_json:
        print_json(found)
    elif what:
        Page().lines(source_lines(found))
    else:
        _show_turns(Page(), found, detail)


def _show_turns(page: Page, found: Mapping[str, Any], detail: bool) -> None:
    from memhub.cli.turn_tables import show_kept_out, show_tables
    from memhub.manage.why_report import heading, turn_lines, turn_summary

    if not (turns := found["turns"]):
        page.line("No turn is on record yet. To try one, run `memhub prefetch TEXT --explain`.")
    elif detail:
        for turn in turns:
            page.line(heading(turn), "bold")
            show_tables(page, turn)
            page.line()
    else:
        for turn in turns[:-1]:
            page.lines([heading(turn), f"  {turn_summary(turn)}"], "note")
        page.line(heading(turns[-1]), "bold")
        page.lines(turn_lines(turns[-1]))
        page.line("\nName a note to ask about it, or add --detail to see every score.", "note")
    show_kept_out(page, found["kept_out"])
