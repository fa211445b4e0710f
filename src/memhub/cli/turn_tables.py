"""The full account of a turn, for `why --detail` and `prefetch --explain`."""

from memhub.cli.output import Page
from memhub.manage.why_report import Json, clock, item_name, shortened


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
