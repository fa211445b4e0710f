"""Calling a provider that was written for any version of Hermes's contract."""

import inspect
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import memhub
from memhub_mount import hermes

_inside_provider = ContextVar("inside_provider", default=False)
# Hermes passes these by position to a method that has its own name for them.
_ALSO_BY_POSITION = {"initialize": "session_id", "on_memory_write": "metadata"}
# These are given the provider's own keys and the session's ids, and nothing that was said.
_SETTING_UP = frozenset({"initialize", "post_setup", "save_config"})
# Hermes calls these one after another, so a provider may not expect two of them at once.
_ONE_AT_A_TIME = frozenset(
    {"system_prompt_block", "prefetch", "handle_tool_call", "on_memory_write", "on_pre_compress"}
    | {"on_turn_start", "on_delegation", "on_session_switch", "on_session_end", "shutdown"}
)
_IN_BACKGROUND = frozenset({"sync_turn", "queue_prefetch"})
# Hermes goes on without a prefetch after 8 s. Any other call is taken to hang after a minute.
_LONGEST_PREFETCH_S, _LONGEST_CALL_S = 8.0, 60.0


@contextmanager
def running_provider(home: Path) -> Iterator[None]:
    """Run a provider's code in this home's profile, and note that it is running."""
    token = _inside_provider.set(True)
    try:
        with hermes.profile(home):
            yield
    finally:
        _inside_provider.reset(token)


def is_inside_provider() -> bool:
    return _inside_provider.get()


class _CallLock:
    """A lock that is taken away from a call that hangs for too long."""

    def __init__(self) -> None:
        self._released = threading.Condition()
        self._held_until = 0.0

    @contextmanager
    def held(self, at_most_s: float) -> Iterator[None]:
        with self._released:
            while (wait_s := self._held_until - time.monotonic()) > 0:
                self._released.wait(wait_s)
            until = self._held_until = time.monotonic() + at_most_s
        try:
            yield
        finally:
            with self._released:
                if self._held_until == until:
                    self._held_until = 0.0
                self._released.notify_all()


@dataclass(frozen=True)
class Provider:
    """A loaded provider, whose methods may be missing or take fewer arguments."""

    name: str
    """The name that it was enabled under, which may not be its own."""
    instance: object
    home: Path
    mask: Callable[[Any], Any] = lambda value: value
    """Masks the secrets in what the provider is told of a conversation."""
    _lock: _CallLock = field(default_factory=_CallLock)

    def has(self, method: str) -> bool:
        return callable(getattr(self.instance, method, None))

    def call(self, method: str, /, *args: object, **keywords: object) -> Any:
        """Call a method with the keywords that it takes. Return None if there is no such method."""
        if not self.has(method):
            return None
        if method not in _SETTING_UP:
            args, keywords = tuple(self.mask(args)), self.mask(keywords)
        with self.exclusive(method):
            by_position = _ALSO_BY_POSITION.get(method, "")
            return self._invoke(getattr(self.instance, method), args, keywords, by_position)

    def run(self, callback: Callable[..., Any], /, *args: object, **keywords: object) -> Any:
        """Call a function that the provider registered, with the keywords that it takes."""
        return self._invoke(callback, tuple(self.mask(args)), self.mask(keywords), "")

    def exclusive(self, method: str) -> AbstractContextManager[None]:
        """Return a context manager that blocks the calls that Hermes never overlaps with this."""
        is_serial = method in _IN_BACKGROUND and not hermes.syncs_in_background()
        if not (is_serial or method in _ONE_AT_A_TIME):
            return nullcontext()
        return self._lock.held(_LONGEST_PREFETCH_S if method == "prefetch" else _LONGEST_CALL_S)

    def _invoke(
        self,
        function: Callable[..., Any],
        args: tuple[object, ...],
        keywords: Mapping[str, object],
        by_position: str,
    ) -> Any:
        args, taken = _accepted_arguments(function, args, keywords, by_position)
        with running_provider(self.home):
            return function(*args, **taken)

    def text(self, method: str, /, *args: object, **keywords: object) -> str:
        value = self.call(method, *args, **keywords) or ""
        if not isinstance(value, str):
            raise memhub.MemhubError(
                f"Its {method}() gave a {type(value).__name__} instead of text. "
                f"Update it, or run `memhub disable {self.name}`."
            )
        return value

    def is_available(self) -> bool:
        return not self.has("is_available") or bool(self.call("is_available"))


def _accepted_arguments(
    function: Callable[..., object],
    args: tuple[object, ...],
    keywords: Mapping[str, object],
    by_position: str,
) -> tuple[tuple[object, ...], Mapping[str, object]]:
    """Return the arguments that the function accepts."""
    # The signature is read first, since a retry after a TypeError could store a write twice.
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return args, keywords
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    free = positional[len(args) :]
    named = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    named |= {p.name for p in free if p.kind is p.POSITIONAL_OR_KEYWORD}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    keywords = dict(keywords)
    unnamed = by_position in keywords and by_position not in named
    if unnamed and free and (not takes_any or free[0].default is free[0].empty):
        args = (*args, keywords.pop(by_position))
    filled = {p.name for p in positional[: len(args)]}
    return args, {
        key: value
        for key, value in keywords.items()
        if key not in filled and (takes_any or key in named)
    }
