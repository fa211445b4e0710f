"""HTTP for one profile: kept-alive connections, and replies capped in size and in time."""

from __future__ import annotations

import contextlib
import json
import threading
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memhub.api.errors import MemhubError
from memhub.api.values import Deadline

if TYPE_CHECKING:
    import httpx

MAX_REDIRECTS = 3
MAX_JSON_BYTES = 2 * 2**20
LONGEST_PAUSE_S = 3600.0

_HEADERS = {"User-Agent": "memhub", "Accept-Encoding": "gzip"}


class Late(MemhubError):
    """The deadline passed before the answer came."""

    def __init__(self) -> None:
        super().__init__("no answer in time")


class Unreachable(MemhubError):
    """The connection could not be made, or it broke."""


@dataclass(frozen=True)
class Reply:
    """An HTTP response, read in full."""

    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            raise MemhubError("the reply is not JSON") from None


class Web:
    """An HTTP client that a profile's plugins share. It closes when the last one drops it."""

    def __init__(self) -> None:
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        import httpx

        # httpx drops an idle connection after 5 s, which is sooner than people answer.
        limits = httpx.Limits(
            max_connections=32, max_keepalive_connections=12, keepalive_expiry=120
        )
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._client = httpx.Client(headers=_HEADERS, cookies=no_cookies, limits=limits)
        weakref.finalize(self, self._client.close).atexit = False

    def get(self, url: httpx.URL, key: str, deadline: Deadline, max_bytes: int) -> Reply:
        """Follow redirects, but send the key to the first address alone."""
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._send("GET", url, key, deadline, max_bytes)
            if reply.status not in (301, 302, 303, 307, 308):
                return reply
            url, key = redirected(url, reply.headers.get("location", "")), ""
        raise MemhubError("too many redirects")

    def post(self, url: str, key: str, deadline: Deadline, body: object) -> Reply:
        """Send a JSON body, without following redirects."""
        import httpx

        return self._send("POST", httpx.URL(url), key, deadline, MAX_JSON_BYTES, body)

    def _send(
        self,
        method: str,
        url: httpx.URL,
        key: str,
        deadline: Deadline,
        max_bytes: int,
        body: object = None,
    ) -> Reply:
        import httpx

        if not (seconds := deadline.remaining):
            raise Late
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            with self._client.stream(
                method, url, headers=headers, json=body, timeout=seconds
            ) as response:
                content = _read(response, deadline, max_bytes)
        except httpx.TimeoutException:
            raise Late from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(f"{url.host} cannot be reached ({type(error).__name__})") from None
        return Reply(response.status_code, response.headers, content)


def redirected(url: httpx.URL, location: str) -> httpx.URL:
    """Return a redirect's target. Staying on TLS keeps it away from services on this network."""
    target = url.join(location)
    if not location or target.scheme not in ("https", url.scheme):
        raise MemhubError("a redirect leads to no secure address")
    return target


def _read(response: httpx.Response, deadline: Deadline, max_bytes: int) -> bytes:
    # Other codings, and stacked ones, can swell one chunk to gigabytes before it is counted.
    if response.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise MemhubError("the reply is compressed in a way that was not asked for")
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > max_bytes:
            raise MemhubError(f"the reply is over the limit of {max_bytes // 2**20} MiB")
        if not deadline.remaining:  # httpx times each read, not the whole reply.
            raise Late
    return bytes(content)


_webs: weakref.WeakValueDictionary[Path, Web] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def web_of(home: Path) -> Web:
    """Return the one client of this home. Keep the reference to keep its connections open."""
    with _opening:
        return _webs.get(home) or _webs.setdefault(home, Web())


def pause_asked(
    headers: Mapping[str, str], default: float, longest: float = LONGEST_PAUSE_S
) -> float:
    """Return the seconds for which a reply's headers ask the client to wait, up to `longest`."""
    now = time.time()
    for name, origin in (("retry-after", 0), ("ratelimit-reset", 0), ("x-ratelimit-reset", now)):
        value = headers.get(name, "").strip()
        with contextlib.suppress(ValueError, OverflowError):
            if value[:1].isdigit():
                seconds = float(value) - origin
            else:
                seconds = parsedate_to_datetime(value).timestamp() - now
            return min(max(seconds, 0.0), longest)
    return default
