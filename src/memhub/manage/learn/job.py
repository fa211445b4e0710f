"""The learning job: it sends the requests that are due, checks the answers and stores them."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import partial
from itertools import chain
from typing import Any

import filelock

from memhub.api.errors import MemhubError
from memhub.compat.config import now
from memhub.hub import Hub
from memhub.manage import maintenance
from memhub.manage.learn.chats import message_keys
from memhub.manage.learn.ledger import Ledger, ledger_file, open_ledger
from memhub.manage.learn.model import LearningModel, model_of
from memhub.manage.learn.planning import BACKGROUND_TASKS, Planner, Request
from memhub.web import Refused, answer_in, pause_asked

_MOST_FAILURES = 3
_JUDGED_ANSWERS = 10
_MOST_ENTRIES = 200
_LONGEST_WAIT_S = 60
_LONGEST_PAUSE_S = 86_400
_PAUSE_AFTER_FAILURES_S = 900
# An answer can make more work due, as when a new fact must be compared with the notes.
_ROUNDS = 3
_BYTES_PER_TOKEN = 4
# The person may hide something during a long run, so a plan expires. A large vault's plan lasts
# longer, so that planning takes at most a tenth of the time.
_PLAN_LIFE_S = 10
_PLAN_LIFE_PER_PLANNING_S = 10


@dataclass
class Report:
    """What a run did."""

    model: str
    requests: int = 0
    tokens: int = 0
    kept: Counter[str] = field(default_factory=Counter)
    """How many entries of the answers passed the checks, by kind."""
    dropped: int = 0
    failed: int = 0
    """The requests that got no usable answer."""
    error: str = ""
    """Why the last call to the model failed, if one did."""
    stopped: str = ""
    """Why the run ended while work was left."""
    problems: list[str] = field(default_factory=list)
    """A line for each plugin that could not say what is due."""

    @property
    def failures(self) -> list[str]:
        """All that went wrong, in words for the person."""
        return list(filter(None, [*self.problems, self.stopped or self.error]))


class _Stop(Exception):
    """The run must end. The message says why."""


def preview(hub: Hub, since: date | None = None) -> dict[str, Any]:
    """Return what `learn` would send and to whom, without sending anything."""
    model = _require_model(hub)
    with open_ledger(hub.home) as ledger:
        requests, problems = Planner(hub, ledger, model.name, False, _start_of(hub, since)).due()
    due: dict[tuple[str, str], Counter[str]] = {}
    for request in requests:
        task = request.task
        sums = due.setdefault((request.plugin.name, task.kind), Counter(documents=0, messages=0))
        sums["messages" if task.chat else "documents"] += task.count
        sums.update(requests=1, chars=request.chars)
    rows = [{"plugin": plugin, "kind": kind, **sums} for (plugin, kind), sums in due.items()]
    return {"model": model.name, "due": rows, "problems": problems}


def learn(
    hub: Hub, since: date | None = None, progress: Callable[[int, int], None] | None = None
) -> Report:
    """Learn all that is due, at the person's request. `progress` gets requests done and total."""
    with _run(hub, False, _start_of(hub, since)) as run:
        tried: list[str] = []
        for _ in range(_ROUNDS):
            if not (requests := run.due(tried)):
                break
            total = len(tried) + len(requests)
            while requests and len(tried) < total:
                if progress:
                    progress(len(tried), total)
                tried.append(requests[0].key)
                run.send(requests.pop(0))
                if requests and run.is_plan_old():
                    requests = run.due(tried)
            if progress:
                progress(total, total)
    return run.report


def learn_in_background(hub: Hub, active: Collection[str], give_way: Callable[[], bool]) -> Report:
    """Send a few of the requests that the person has agreed to, leaving out `active` sessions.

    `give_way` blocks while a turn runs, and returns True if there was one. The run then ends,
    because the turn may have hidden something that was about to be sent.
    """
    with _run(hub, True, active=active) as run:
        run.check_not_paused()
        for request in run.due()[:BACKGROUND_TASKS]:
            if give_way():
                break
            run.check_daily_cap(request)
            run.send(request, before_saving=give_way)
            if run.is_plan_old():
                break
    return run.report


@contextmanager
def _run(
    hub: Hub, background: bool, since: datetime | None = None, active: Collection[str] = ()
) -> Iterator["_Run"]:
    """Yield a run that holds the home's lock. The system frees the lock if the process dies."""
    model = _require_model(hub)
    try:
        with (
            open_ledger(hub.home, write=True) as ledger,
            filelock.FileLock(ledger_file(hub.home).with_suffix(".lock"), timeout=0),
        ):
            run = _Run(
                hub, ledger, model, Planner(hub, ledger, model.name, background, since, active)
            )
            try:
                yield run
            except _Stop as stop:
                run.report.stopped = str(stop)
            ledger.set("stopped", " ".join(run.report.failures))
    except filelock.Timeout:
        raise MemhubError("Another process is learning. Try again when it has finished.") from None


class _Run:
    def __init__(self, hub: Hub, ledger: Ledger, model: LearningModel, planner: Planner) -> None:
        self.report = Report(model.name)
        self._hub, self._ledger, self._model, self._planner = hub, ledger, model, planner
        self._failures = 0
        self._plan_expires = float("inf")
        # What is known of the model: `retry_at`, `paused_until`, `error` and `passed`.
        self._health: dict[str, Any] = ledger.get(f"model {model.name}", {})
        if not planner.background:  # Running `memhub learn` ends any pause.
            self._note(passed=[], paused_until=0)

    def due(self, tried: Iterable[str] = ()) -> list[Request]:
        """Return the requests that are still to be sent, except those with a key in `tried`."""
        started, skipped = time.time(), set(tried)
        if self.is_plan_old():
            if (hub := Hub(self._hub.home, door=self._hub.door, sources=self._hub.sources)).refusal:
                raise _Stop(hub.refusal)
            self._planner = replace(self._planner, hub=hub)
        requests, self.report.problems = self._planner.due()
        life = max(_PLAN_LIFE_S, _PLAN_LIFE_PER_PLANNING_S * (time.time() - started))
        self._plan_expires = time.time() + life
        return [request for request in requests if request.key not in skipped]

    def is_plan_old(self) -> bool:
        return time.time() > self._plan_expires

    def check_not_paused(self) -> None:
        self._check_answers()
        if time.time() < self._health.get("paused_until", 0):
            raise _Stop(self._health["error"])

    def check_daily_cap(self, request: Request) -> None:
        cap = self._hub.settings.learn_tokens_per_day
        used = self._ledger.background_tokens(now(self._hub.home).date())
        if used + request.chars // _BYTES_PER_TOKEN > cap:
            raise _Stop(f"Today's {cap:,} tokens (`learn_tokens_per_day`) are used up.")

    def send(self, request: Request, before_saving: Callable[[], object] = lambda: None) -> None:
        """Ask the model, and save the entries of its answer that pass the plugin's check."""
        if (answer := self._ask(request)) is None:
            self.report.failed += 1
            return
        before_saving()
        task, plugin = request.task, request.plugin
        try:
            entries = answer_in(answer, task.kind)
        except MemhubError:
            entries = None
        entries = entries[:_MOST_ENTRIES] if isinstance(entries, list) else None
        try:
            with maintenance.reporting(plugin, "memhub_learn"):
                kept = [each for each in map(task.check, entries or ()) if each is not None]
                if is_usable := bool(kept) or entries == []:
                    task.save(kept)
        except MemhubError as error:
            raise _Stop(str(error)) from error
        dropped = len(entries or ()) - len(kept)
        self.report.kept[task.kind] += len(kept)
        self.report.dropped += dropped
        if not is_usable:
            self.report.failed += 1
            self._count_failure_of(request)
        elif chat := task.chat:
            keys = map(partial(message_keys, chat.id), chat.times, chat.messages)
            self._ledger.mark_done(plugin.name, chain.from_iterable(keys))
        passed = [*self._health.get("passed", ()), is_usable and len(kept) >= dropped]
        self._note(passed=passed[-_JUDGED_ANSWERS:])
        self._check_answers()

    def _ask(self, request: Request) -> str | None:
        """Return the model's answer, or None if the request failed. A rate limit is waited out."""
        while True:
            if (wait := self._health.get("retry_at", 0) - time.time()) > _LONGEST_WAIT_S:
                raise _Stop(f"{self._model.name} asks to be left alone for {wait / 60:.0f} min.")
            time.sleep(max(wait, 0))
            try:
                answer, tokens = self._model.complete(request.messages)
            except MemhubError as error:
                if not self._handle(error, request):
                    return None
                continue
            self._failures = 0
            size = len(f"{request.messages}{answer}".encode(errors="replace"))
            tokens = tokens or size // _BYTES_PER_TOKEN
            today, background = now(self._hub.home).date(), self._planner.background
            self._ledger.add_request(today, request.task.kind, background, tokens)
            self.report.requests += 1
            self.report.tokens += tokens
            return answer

    def _handle(self, error: MemhubError, request: Request) -> bool:
        """Count a failed call, and return True if it should be repeated after a wait."""
        status, headers = (error.status, error.headers) if isinstance(error, Refused) else (0, {})
        if is_limited := status == 429 or "retry-after" in headers:
            self._note(retry_at=time.time() + pause_asked(headers, 20, _LONGEST_PAUSE_S))
        elif status in (400, 413):  # The fault may lie with this request alone.
            self._count_failure_of(request)
        self._failures += 1
        fix = "Try again later." if is_limited else "Check `model` in memhub.json, or Hermes's."
        message = f"{self._model.name} failed: {error}. {fix}"
        if not is_limited:
            self.report.error = message
        if self._planner.background and (not is_limited or self._failures >= _MOST_FAILURES):
            self._note(paused_until=time.time() + _PAUSE_AFTER_FAILURES_S, error=message)
        if self._failures >= _MOST_FAILURES:
            raise _Stop(message)
        return is_limited

    def _count_failure_of(self, request: Request) -> None:
        plugin, once = request.plugin.name, f"failed once {request.key}"
        key = f"failed twice {request.key}" if self._ledger.is_done(plugin, once) else once
        self._ledger.mark_done(plugin, [key])

    def _check_answers(self) -> None:
        passed = self._health.get("passed", [])
        if passed.count(False) >= max(_MOST_FAILURES, passed.count(True) + 1):
            raise _Stop(
                f"Most answers of {self._model.name} failed the checks. Name a stronger `model` in "
                "memhub.json, or try this one again with `memhub learn`."
            )

    def _note(self, **health: object) -> None:
        self._health |= health
        self._ledger.set(f"model {self._model.name}", self._health)


def _require_model(hub: Hub) -> LearningModel:
    if not (model := model_of(hub)):
        raise MemhubError(
            "There is no model to learn with. Choose one in Hermes, or set `model` in memhub.json."
        )
    return model


def _start_of(hub: Hub, day: date | None) -> datetime | None:
    return datetime(day.year, day.month, day.day, tzinfo=now(hub.home).tzinfo) if day else None
