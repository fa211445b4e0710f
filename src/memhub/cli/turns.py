"""`memhub prefetch` and `memhub why`."""

import sys
import time
from collections.abc import Mapping
from typing import Annotated, Any, get_args

import typer

from memhub._errors import MemhubError
from memhub.cli.output import AsJson, Page, print_json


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
    from memhub._hub_settings import ChatType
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
    with hubs.running(context.obj, **who) as hub:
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
            typer.echo(recall.text)
        for name, outcome in recall.outcomes.items():
            if outcome.status in ("late", "failed", "skipped"):
                typer.echo(f"memhub: {name}: {outcome.detail}", err=True)


def why(
    context: typer.Context,
    last: Annotated[int, typer.Option(min=1, help="How many turns to show.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Explain the last real turns, oldest first."""
    from memhub._hub_settings import load_hub_settings
    from memhub.cli import hubs
    from memhub.hub.admin.records import Records
    from memhub.hub.admin.status import last_kept_out

    hubs.require_home(context.obj)
    records = list(Records(context.obj).newest_first())
    turns = [each for each in records if each["kind"] == "turn" and each["door"] != "cli"]
    turns, kept_out = turns[:last][::-1], last_kept_out(context.obj, records)
    page = Page()
    if as_json:
        print_json({"turns": turns, "kept_out": kept_out})
    else:
        for turn in turns:
            page.line(f"{_clock(turn['time'])}  {turn['who']}: {turn['query'][:100]!r}", "bold")
            show_account(page, turn)
            page.line()
        if not turns:
            page.line("No turn is on record yet. To try one: memhub prefetch TEXT --explain")
        show_kept_out(page, kept_out)
    load_hub_settings(context.obj)  # Broken settings leave no record, and are the likeliest reason.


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
    label = _clipped(item["label"].lstrip("# "), 32)
    return _clipped(f"{label}  {item['excerpt']}".strip(), 62)


def _clipped(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"


def show_kept_out(page: Page, kept_out: Mapping[str, Any] | None) -> None:
    if kept_out:
        when = f" at {_clock(kept_out['time'])}" if "time" in kept_out else ""
        plugins = ", ".join(kept_out["plugins"])
        page.line(f"Kept out{when}: {kept_out['who']}, from {plugins}.", "warning")
        page.line(kept_out["cure"])


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
