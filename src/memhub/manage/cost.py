"""What memhub added to requests, as plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.host import Host
from memhub.hub.core import Hub
from memhub.hub.cost_store import KEPT_DAYS, digest, open_store
from memhub.hub.meter import HUB
from memhub.hub.recall.mutes import Muted
from memhub.manage import sources
from memhub.manage.muting import Mute

KINDS = ("blocks", "replay", "system_prompt", "tool_schemas")
CHARS_PER_TOKEN = 4
_MOST_SOURCES = 10


def cost(hub: Hub, days: int = 30) -> dict[str, Any]:
    """The characters of the last `days` days: in all, by plugin, by day and by source."""
    if not 1 <= days <= KEPT_DAYS:
        raise MemhubError(f"Cost is kept for {KEPT_DAYS} days. Ask for 1 to {KEPT_DAYS}.")
    today = Host(hub.home, hub.home).now().date()
    with open_store(hub.home, today) as store:
        counts, by_source = store.counts(days), store.sources(days)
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
        "daily": daily,
        "sources": list(islice(_named(hub, by_source), _MOST_SOURCES)) if by_source else [],
    }


def _chars(counted: Counter[str]) -> int:
    return sum(counted[kind] for kind in KINDS)


def _size(chars: int) -> dict[str, int]:
    return {"chars": chars, "tokens": round(chars / CHARS_PER_TOKEN)}


def _named(hub: Hub, rows: Sequence[tuple[str, str, int, int]]) -> Iterator[dict[str, Any]]:
    """Those whose names can still be found. The record has only their hashes."""
    known = {
        (plugin, digest(source.name)): source
        for plugin, listed in sources.catalog(hub)[0].items()
        for source in listed
        if source.state != "hidden"
    }
    for plugin, hashed, times, chars in rows:
        if source := known.get((plugin, hashed)):
            yield {
                "plugin": plugin,
                "source": source.name,
                "title": source.title,
                "times": times,
                **_size(chars),
                "muted": Muted(hub.settings.muted.get(plugin, ()))(source.name),
                "command": Mute(plugin, source.name).command(),
            }


def summary(report: Mapping[str, Any]) -> str:
    """The report in one sentence."""
    period = "Today" if report["days"] == 1 else f"In the last {report['days']} days"
    if not (requests := report["requests"]):
        return f"{period} no request was counted. Chat with your agent, then look again."
    return (
        f"{period} memhub added {report['chars']:,} characters (about {report['tokens']:,} tokens) "
        f"to {requests:,} request{'s' * (requests != 1)}: {report['chars'] // requests:,} to each."
    )
