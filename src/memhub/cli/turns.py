"""`memhub prefetch` and `memhub why`."""

import sys
from typing import Annotated, get_args

import typer

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import ChatType
from memhub.cli import hubs
from memhub.cli.output import AsJson, OfPlugin, Page, echo, print_json
from memhub.hub.recall.prefetch import MAX_MESSAGE_CHARS
from memhub.manage.hubs import require_home
from memhub.manage.trial import try_message
from memhub.manage.why import about, recent_turns
from memhub.manage.why_report import (
    Json,
    clock,
    heading,
    item_name,
    shortened,
    source_lines,
    turn_lines,
    turn_summary,
)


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
        elif sys.stdout.isatty():
            echo("Nothing is recalled for this message. Add --explain to see why.")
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
    require_home(context.obj)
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


def _show_turns(page: Page, found: Json, detail: bool) -> None:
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


def show_trial(page: Page, trial: Json) -> None:
    """Print a trial's block, and then how it came about."""
    page.quote(trial["text"] or "(nothing to inject)")
    page.line()
    show_tables(page, trial)
    page.lines(trial["inactive"].values(), "note")
    show_kept_out(page, trial["kept_out"])


def show_tables(page: Page, turn: Json) -> None:
    """Print one table of the turn's plugins, and one of the items that they offered."""
    budget, plugins = turn["budget_chars"], turn["plugins"]
    page.line(turn["refusal"] or f"{turn['chars']:,} of {budget:,} characters, {turn['ms']:.0f} ms")
    page.table(
        ("plugin", "outcome", "time", "characters", "of budget", "items in"),
        [
            (
                name,
                outcome["status"],
                f"{outcome['ms']:.0f} ms",
                f"{outcome['chars']:,}",
                f"{outcome['chars'] / (budget or 1):.0%}",
                f"{sum(item['included'] for item in outcome['items'])} of {len(outcome['items'])}",
            )
            for name, outcome in plugins.items()
        ],
    )
    for name, outcome in plugins.items():
        if outcome["detail"]:
            page.line(f"{name}: {outcome['detail']}", outcome["status"])
        page.lines((f"{name}: {note}" for note in outcome["notes"]), "note")
    if rows := [_item_row(name, item) for name in plugins for item in plugins[name]["items"]]:
        page.line()
        page.table(("plugin", "", "score", "item", "why"), rows)


def _item_row(plugin: str, item: Json) -> tuple[str, ...]:
    name = item_name(item)
    # Only the excerpt is cut, because the name is what `memhub mute` takes.
    excerpt = shortened(item["excerpt"], max(24, 60 - len(name))) if item.get("source") else ""
    return (
        plugin,
        "in" if item["included"] else "out",
        "" if item.get("score") is None else f"{item['score']:.2f}",
        f"{name}  {excerpt}".strip(),
        "; ".join(filter(None, (item["reason"], item.get("basis")))),
    )


def show_kept_out(page: Page, kept_out: Json | None) -> None:
    """Print who was refused the private plugins, and how to let them in."""
    if kept_out:
        when = f" at {clock(kept_out['time'])}" if "time" in kept_out else ""
        plugins = ", ".join(kept_out["plugins"])
        page.line(f"Kept out{when}: {kept_out['who']}, from {plugins}.", "warning")
        page.line(kept_out["cure"])
