"""What memhub added to the model's requests, and how much of that looks wasted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.forgotten import Forgotten
from memhub.api.session import Session
from memhub.api.stores import digest
from memhub.compat.config import now
from memhub.hub.core import Hub
from memhub.hub.cost_store import KEPT_DAYS, open_store
from memhub.hub.meter import HUB
from memhub.hub.recall.mutes import Muted
from memhub.manage import sources
from memhub.manage.learn.status import usage
from memhub.manage.muting import Mute

KINDS = ("blocks", "replay", "system_prompt", "tool_schemas")
CHARS_PER_TOKEN = 4
_MOST_SOURCES = 10
# A source looks wasted once it was recalled for this many answers, and helped hardly any of them.
_LEAST_ANSWERS = 5
_MOST_USED_SHARE = 0.1


def cost(hub: Hub, days: int = 30, viewer: Session | None = None) -> dict[str, Any]:
    """Return the characters added in the last `days` days: in all, by plugin, day and source."""
    if not 1 <= days <= KEPT_DAYS:
        raise MemhubError(f"Cost is kept for {KEPT_DAYS} days. Ask for 1 to {KEPT_DAYS}.")
    today = now(hub.home).date()
    with open_store(hub.home, today) as store:
        counts, by_source, answers = store.counts(days), store.sources(days), store.answers(days)
        order = list(dict.fromkeys(plugin for _, plugin in store.counts(KEPT_DAYS)))
    named = list(_named(hub, viewer, by_source, answers)) if by_source else []
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    daily: dict[str, dict[str, int]] = {str(today - timedelta(n)): {} for n in range(days)[::-1]}
    for (day, plugin), counted in counts.items():
        totals[plugin].update(counted)
        daily.setdefault(day, {})[plugin] = _chars(counted)
    plugins = {
        plugin: {key: counted[key] for key in ("turns", "spoke", *KINDS)} | _size(_chars(counted))
        for plugin, counted in sorted(totals.items(), key=lambda pair: -_chars(pair[1]))
        if counted["turns"] or _chars(counted)
    }
    return {
        "days": days,
        "turns": totals[HUB]["turns"],
        "requests": totals[HUB]["requests"],
        **_size(sum(plugin["chars"] for plugin in plugins.values())),
        "plugins": plugins,
        # The plugins by first appearance in any period, so that a chart keeps its colours.
        "order": order,
        "daily": daily,
        "learning": usage(hub.home, today - timedelta(days - 1)),
        "sources": named[:_MOST_SOURCES],
        "wasted": [each for each in named if _looks_wasted(each)][:_MOST_SOURCES],
    }


def _chars(counted: Counter[str]) -> int:
    return sum(counted[kind] for kind in KINDS)


def _size(chars: int) -> dict[str, int]:
    return {"chars": chars, "tokens": round(chars / CHARS_PER_TOKEN)}


def _named(
    hub: Hub,
    viewer: Session | None,
    rows: Sequence[tuple[str, str, int, int]],
    answers: Mapping[tuple[str, str], tuple[int, int]],
) -> Iterator[dict[str, Any]]:
    """Yield a row of costs for each source that still exists and is not hidden.

    The record holds only hashes of the names, so they are matched against the plugins' sources.
    """
    forgotten = Forgotten.read(hub.home)
    known = {
        (plugin, digest(source.name)): source
        for plugin, listed in sources.catalog(hub, viewer)[0].items()
        for source in listed
        if source.state != "hidden" and not forgotten.hides(plugin, source.name)
    }
    for plugin, hashed, times, chars in rows:
        if source := known.get((plugin, hashed)):
            given, used = answers.get((plugin, hashed), (0, 0))
            yield {
                "plugin": plugin,
                "source": source.name,
                "title": source.title,
                "times": times,
                "answers": given,
                "used": used,
                **_size(chars),
                "muted": Muted(hub.settings.muted.get(plugin, ()))(source.name),
                "command": Mute(plugin, source.name).command(),
            }


def _looks_wasted(source: Mapping[str, Any]) -> bool:
    is_unused = source["used"] <= _MOST_USED_SHARE * source["answers"]
    return bool(source["answers"] >= _LEAST_ANSWERS and is_unused and not source["muted"])


def summary(report: Mapping[str, Any]) -> str:
    """Return the report in one sentence, and a second one if learning used anything."""
    requests, tokens = (
        sum(row[key] for row in report["learning"]) for key in ("requests", "tokens")
    )
    learning = f" Learning used {tokens:,} tokens in {requests:,} request{'s' * (requests != 1)}."
    return _added(report) + learning * bool(requests)


def _added(report: Mapping[str, Any]) -> str:
    period = "Today" if report["days"] == 1 else f"In the last {report['days']} days"
    if not (requests := report["requests"]):
        return f"{period} no request was counted. Chat with your agent, then look again."
    return (
        f"{period} memhub added {report['chars']:,} characters (about {report['tokens']:,} tokens) "
        f"to {requests:,} request{'s' * (requests != 1)}: {report['chars'] // requests:,} to each."
    )
