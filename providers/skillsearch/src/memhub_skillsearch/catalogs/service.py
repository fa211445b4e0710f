"""Requests to one catalog's server, with a cache of recent replies and pauses after rate limits."""

import contextlib
import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import httpx
from cachetools import TTLCache

from memhub import Deadline, MemhubError
from memhub.web import Late, Refused, Reply, Unreachable, Web, pause_asked

MAX_JSON_BYTES = 2 * 2**20
MAX_TEXT_BYTES = 2**20
MAX_ZIP_BYTES = 16 * 2**20
CACHE_S = 120.0
CACHE_BYTES = 4 * 2**20
DEFAULT_PAUSE_S = 30.0
FAILURES_BEFORE_PAUSE = 3

# The catalogs count downloads apart from other requests.
Quota = Literal["reads", "downloads"]


class Service:
    def __init__(self, web: Web, endpoint: str, key: str, pauses: Path) -> None:
        self.endpoint = endpoint
        self._web = web
        self._key = key
        self._pauses = pauses
        self._paused_until: dict[Quota, float] = {}
        self._failures = 0
        self._recent: TTLCache[httpx.URL, Reply] = TTLCache(
            CACHE_BYTES, CACHE_S, getsizeof=lambda reply: len(reply.content)
        )
        self._lock = threading.Lock()

    def json(self, route: str, deadline: Deadline, **query: str | int) -> Any:
        url = self._url(route, query)
        reply = self._cached(url) or self._get(url, "reads", deadline, MAX_JSON_BYTES)
        data = reply.json()
        self._remember(url, reply)
        return data

    def text(self, route: str, deadline: Deadline, **query: str | int) -> str:
        url = self._url(route, query)
        reply = self._cached(url) or self._get(url, "reads", deadline, MAX_TEXT_BYTES)
        self._remember(url, reply)
        return reply.content.decode("utf-8-sig", errors="replace")

    def archive(self, route: str, deadline: Deadline, **query: str | int) -> bytes:
        return self._get(self._url(route, query), "downloads", deadline, MAX_ZIP_BYTES).content

    def _url(self, route: str, query: Mapping[str, str | int]) -> httpx.URL:
        given = {name: value for name, value in query.items() if value != ""}
        return httpx.URL(self.endpoint + route, params=given)

    def _get(self, url: httpx.URL, quota: Quota, deadline: Deadline, max_bytes: int) -> Reply:
        if (seconds := self._pause_left(quota)) > 0:
            raise MemhubError(f"{quota} are paused for another {seconds:.0f} s")
        try:
            reply = self._web.get(url, self._key, deadline, max_bytes)
        except (Late, Unreachable):
            # A catalog that is down would otherwise make every turn wait for it.
            self._failures += 1
            if self._failures >= FAILURES_BEFORE_PAUSE:
                self._pause(quota, DEFAULT_PAUSE_S)
            raise
        self._failures = 0
        if reply.status == 429 or (reply.status == 503 and "retry-after" in reply.headers):
            self._pause(quota, seconds := pause_asked(reply.headers, DEFAULT_PAUSE_S))
            raise MemhubError(f"HTTP {reply.status}, so {quota} are paused for {seconds:.0f} s")
        if reply.status != 200:
            raise Refused(reply.status, reply.headers)
        return reply

    def _pause(self, quota: Quota, seconds: float) -> None:
        """Pause requests. The end time is a file's time stamp, so other processes obey it too."""
        until = self._paused_until[quota] = time.time() + seconds
        with contextlib.suppress(OSError):
            path = self._pauses / quota
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            os.utime(path, (until, until))

    def _pause_left(self, quota: Quota) -> float:
        until = self._paused_until.get(quota, 0.0)
        with contextlib.suppress(OSError):
            until = max(until, (self._pauses / quota).stat().st_mtime)
        return until - time.time()

    def _cached(self, url: httpx.URL) -> Reply | None:
        with self._lock:
            return self._recent.get(url)

    def _remember(self, url: httpx.URL, reply: Reply) -> None:
        with self._lock:
            self._recent.setdefault(url, reply)
