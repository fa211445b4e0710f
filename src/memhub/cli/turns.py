"""`memhub prefetch` and `memhub why`."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any, get_args

import typer

from memhub.api.errors import MemhubError
from memhub.cli.muting import OfPlugin
from memhub.cli.output import AsJson, Page, echo, print_json
from memhub.manage.why_report import clock, item_name, source_lines, turn_heading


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
    """Print exactly what Hermes would be given for a message."""
    from memhub.api.hub_settings import ChatType
    from memhub.cli import hubs
    from memhub.hub.recall.prefetch import MAX_MESSAGE_CHARS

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
    with hubs.running(context.obj, backlog=False, **who) as hub:
        recall = hub.prefetch(text)
        account = recall.as_json() | {"kept_out": hub.conversation and hub.conversation.kept_out()}
    if recall.refusal:
        raise MemhubError(recall.refusal)
    if as_json:
        print_json({"text": recall.text} | account)
    elif explain:
        show_explained(Page(), recall.text, account)
    else:
        if recall.text:
            echo(recall.text)
        for name, outcome in recall.outcomes.items():
            if outcome.status in ("late", "failed", "skipped"):
                echo(f"memhub: {name}: {outcome.detail}", err=True)


def why(
    context: typer.Context,
    what: Annotated[str, typer.Argument(help="A note, skill or chat that did not come up.")] = "",
    last: Annotated[int, typer.Option(min=1, help="How many turns to show.")] = 5,
    plugin: OfPlugin = "",
    as_json: AsJson = False,
) -> None:
    """Explain the last real turns, oldest first, or what became of one note in them."""
    from memhub.api.hub_settings import load_hub_settings
    from memhub.cli import hubs
    from memhub.manage import why as reasons

    hubs.require_home(context.obj)
    if what:
        with hubs.loaded(context.obj) as hub:
            found = reasons.about(hub, what, plugin, last)
    else:
        found = reasons.recent_turns(context.obj, last)
    if as_json:
        print_json(found)
    elif what:
        Page().line("\n".join(source_lines(found)))
    else:
        _show_turns(Page(), found)
    load_hub_settings(context.obj)  # Broken settings leave no record, and are the likeliest reason.


def _show_turns(page: Page, found: Mapping[str, Any]) -> None:
    for turn in found["turns"]:
        page.line(turn_heading(turn), "bold")
        show_account(page, turn)
        page.line()
    if not found["turns"]:
        page.line("No turn is on record yet. To try one: memhub prefetch TEXT --explain")
    show_kept_out(page, found["kept_out"])


def show_explained(page: Page, block: str, account: Mapping[str, Any]) -> None:
    page.line(block or "(nothing to inject)")
    page.line()
    show_account(page, account)
    show_kept_out(page, account["kept_out"])


def show_account(page: Page, turn: Mapping[str, Any]) -> None:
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
        for note in outcome["notes"]:
            page.line(f"{name}: {note}", "note")
    items = [
        (name, "in" if item["included"] else "out", _score(item), _title(item), _reason(item))
        for name, outcome in plugins.items()
        for item in outcome["items"]
    ]
    if items:
        page.line()
        page.table(("plugin", "", "score", "item", "why"), items)


def _score(item: Mapping[str, Any]) -> str:
    return "" if item.get("score") is None else f"{item['score']:.2f}"


def _reason(item: Mapping[str, Any]) -> str:
    return "; ".join(filter(None, (item["reason"], item.get("basis"))))


def _title(item: Mapping[str, Any]) -> str:
    """The name is never cut: it is what `memhub mute` takes."""
    name, excerpt = item_name(item), item["excerpt"]
    room = max(24, 60 - len(name))
    return f"{name}  {excerpt[:room].rstrip()}{'…' * (len(excerpt) > room)}".strip()


def show_kept_out(page: Page, kept_out: Mapping[str, Any] | None) -> None:
    if kept_out:
        when = f" at {clock(kept_out['time'])}" if "time" in kept_out else ""
        plugins = ", ".join(kept_out["plugins"])
        page.line(f"Kept out{when}: {kept_out['who']}, from {plugins}.", "warning")
        page.line(kept_out["cure"])
