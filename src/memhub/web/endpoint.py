"""Calling an OpenAI-compatible endpoint, and reading a model's answer."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.values import Deadline, Message
from memhub.web.client import web_of

_MAX_REPLY_CHARS = 40_000
_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_REASONING = re.compile(rf"\A.*</{_THOUGHT}>|<{_THOUGHT}>.*", re.DOTALL | re.IGNORECASE)


class Refused(MemhubError):
    """The server answered with an error status."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"HTTP {status}")
        self.status, self.headers = status, headers


class Endpoint:
    """A `memhub.Model` that posts to `base_url`/chat/completions and follows no redirect."""

    def __init__(self, home: Path, base_url: str, key: str = "") -> None:
        self._home, self._url, self._key = home, f"{base_url}/chat/completions", key

    def __call__(self, messages: Sequence[Message], *, timeout: float, model: str = "") -> str:
        return self.complete(messages, timeout=timeout, model=model)[0]

    def complete(
        self, messages: Sequence[Message], *, timeout: float, model: str = ""
    ) -> tuple[str, int]:
        """Return the model's text and the tokens that it reports, or 0. Raises `MemhubError`."""
        deadline = Deadline.after(timeout)
        self._web = web_of(self._home)  # The reference keeps the connection open.
        # Reasoning models refuse a temperature, and can use up a token limit before they answer.
        body = {"model": model, "messages": list(messages)}
        reply = self._web.post(self._url, self._key, deadline, body)
        if reply.status != 200:
            raise Refused(reply.status, reply.headers)
        tokens = 0
        match completion := reply.json():
            case {"usage": {"total_tokens": int(total)}}:
                tokens = min(max(total, 0), 10**9)
        match completion:
            case {"choices": [{"message": {"content": str(text)}}, *_]}:
                return text, tokens
            case {"choices": [{"message": {"content": list(parts)}}, *_]}:
                texts = (part.get("text") for part in parts if isinstance(part, dict))
                return "".join(text for text in texts if isinstance(text, str)), tokens
            case {"choices": [{"message": dict()}, *_]}:  # A refusal or mere reasoning is paid for.
                return "", tokens
        raise MemhubError("the reply has no text")


def answer_in(reply: str, key: str) -> Any:
    """Return the value of `key` in the last JSON object that has it, ignoring all other text."""
    text = _REASONING.sub("", reply)[-_MAX_REPLY_CHARS:]
    decoder = json.JSONDecoder(strict=False)
    for brace in reversed([match.start() for match in re.finditer(r'\{\s*"', text)]):
        with contextlib.suppress(ValueError, RecursionError, KeyError):
            return decoder.raw_decode(text, brace)[0][key]
    raise MemhubError(f"the model's reply has no JSON with `{key}`")
