"""What the page can ask for. Each function takes a home, and hands its work to `manage`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, ValidationError, validate_call

from memhub.api.commands import qualify_commands
from memhub.api.errors import MemhubError
from memhub.hermes.exposure import exposure_problems
from memhub.hermes.install.checks import install_problems
from memhub.hermes.install.clones import adopt_if_copied
from memhub.hub import Hub
from memhub.manage import cost as costs
from memhub.manage import forget as forgetting
from memhub.manage import maintenance, muting, pinning
from memhub.manage import retry as writes
from memhub.manage import review as reviewing
from memhub.manage import status as health
from memhub.manage import why as reasons
from memhub.manage.failures import describe_failure
from memhub.manage.hubs import load_hub, terminal_session
from memhub.manage.trial import try_message

Json = dict[str, Any]


def status(home: Path) -> Json:
    return health.status(Hub(home), [*install_problems(home), *exposure_problems(home)])


def inactive(home: Path) -> Json:
    return {"inactive": [{"hint": hint} for hint in maintenance.inactive(load_hub(home)).values()]}


def switch(home: Path, plugin: str, enabled: bool) -> Json:
    maintenance.switch(home, plugin, enabled)
    return {}


def retry(home: Path, plugin: str = "") -> Json:
    return asdict(writes.retry(home, plugin))


def turns(home: Path, last: PositiveInt = 20) -> Json:
    return reasons.recent_turns(home, last)


def why(home: Path, what: str) -> Json:
    found = reasons.about(load_hub(home), what, last=3)
    return found | {"detail": qualify_commands(found["detail"], home)}


def prefetch(home: Path, text: str) -> Json:
    return try_message(load_hub(home), text)


def muted(home: Path) -> Json:
    return {"muted": list(map(asdict, muting.muted(home)))}


def mute(home: Path, plugin: str, source: str) -> Json:
    muting.mute(load_hub(home), source, plugin)
    return muted(home)


def unmute(home: Path, plugin: str, source: str) -> Json:
    muting.unmute(load_hub(home), source, plugin)
    return muted(home)


def pinned(home: Path) -> Json:
    return {"pinned": list(map(asdict, pinning.pinned(load_hub(home)))), "limit": pinning.MAX_CHARS}


def pin(home: Path, what: str) -> Json:
    return asdict(pinning.pin(load_hub(home), what))


def unpin(home: Path, plugin: str, what: str) -> Json:
    return {"unpinned": list(map(asdict, pinning.unpin(load_hub(home), what, plugin)))}


def cost(home: Path, days: int = 30) -> Json:
    report = costs.cost(load_hub(home), days)
    return report | {"summary": costs.summary(report)}


def review(home: Path) -> Json:
    return reviewing.pending(load_hub(home))


def decide(home: Path, plugin: str, id: str, choice: str, digest: str, answer: str = "") -> Json:
    return {"entry": reviewing.decide(load_hub(home), plugin, id, choice, answer, digest=digest)}


def decide_all(home: Path, choice: str, shown: list[dict[str, str]]) -> Json:
    return reviewing.decide_all(load_hub(home), choice, shown)


def forget(home: Path, text: str, search: Sequence[str] = (), ids: list[str] | None = None) -> Json:
    """List what holds the text, or with `ids` from that list, erase those things."""
    hub, session, skipped = load_hub(home), terminal_session(home), 0
    if ids is None:
        traces = forgetting.plan(hub, session, text, search)
    else:
        outcome = forgetting.apply(hub, session, text, ids)
        traces, skipped = outcome.traces, outcome.skipped
    listed = [
        forgetting.as_json(trace, text) | {"advice": qualify_commands(trace.advice, home)}
        for trace in traces
    ]
    return {"erased": ids is not None, "traces": listed, "skipped": skipped}


READS = (status, inactive, turns, muted, pinned, cost, review)
# These change something, or take text that must stay out of URLs and access logs.
POSTS = (switch, retry, why, prefetch, mute, unmute, pin, unpin, decide, decide_all, forget)
_CHECKED: Mapping[str, Callable[..., Json]] = {
    each.__name__: validate_call(each) for each in (*READS, *POSTS)
}


def run(home: Path, name: str, arguments: Mapping[str, Any]) -> Json:
    """Return the operation's result, or `{"error": "..."}` if it failed in an expected way."""
    # A cloned profile is set up at its first chat. Do it now, so that the page shows those
    # settings.
    adopt_if_copied(home)
    try:
        return _CHECKED[name](home, **arguments)
    except ValidationError as error:
        faults = (f"`{fault['loc'][0]}`: {fault['msg']}." for fault in error.errors())
        return {"error": " ".join(faults)}
    except (MemhubError, OSError) as error:
        return {"error": describe_failure(error)}
