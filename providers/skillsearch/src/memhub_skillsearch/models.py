"""Which language model answers, calling it within a deadline, and reading what it says."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import memhub
from memhub import Deadline, MemhubError
from memhub_skillsearch.settings import SkillSearchSettings
from memhub_skillsearch.tasks import Task

MAX_UNANSWERED = 3
MAX_REPLY_CHARS = 20_000
MAX_MESSAGE_CHARS = 2_000

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_REASONING = re.compile(rf"\A.*</{_THOUGHT}>|<{_THOUGHT}>.*", re.DOTALL | re.IGNORECASE)


class Endpoint:
    """The OpenAI-compatible service that the settings name."""

    def __init__(self, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self._settings = settings
        self._host = host

    def __call__(
        self, messages: Sequence[Mapping[str, Any]], *, timeout: float, model: str = ""
    ) -> str:
        deadline = Deadline.after(timeout)
        from memhub_skillsearch.web import web_of  # httpx is slow to import

        self._web = web_of(self._host.home)  # Held, so that the connection stays open.
        url = f"{self._settings.model_base_url}/chat/completions"
        key = self._settings.model_api_key.get_secret_value()
        # Reasoning models refuse a temperature, and starve on a token limit.
        reply = self._web.post(url, key, deadline, {"model": model, "messages": list(messages)})
        if reply.status != 200:
            raise MemhubError(f"HTTP {reply.status} from `model_base_url`")
        match reply.json():
            case {"choices": [{"message": {"content": str(text)}}, *_]}:
                return text
            case {"choices": [{"message": {"content": list(parts)}}, *_]}:
                return "".join(part.get("text", "") for part in parts)
        raise MemhubError("the reply has no text")


class Role:
    """One job for a model: the rewriter's or the gate's."""

    def __init__(self, own_model: str, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self._name = own_model or settings.model
        # A role's own name alone picks one of Hermes's models, not one at the default endpoint.
        configured = (
            settings.model
            or settings.model_api_key
            or "model_base_url" in settings.model_fields_set
        )
        usable = self._name and configured and settings.model_base_url
        self._endpoint = Endpoint(settings, host) if usable else None
        self._calls: list[Task[str]] = []

    def client(self, agent: memhub.Agent) -> memhub.Model | None:
        return agent.model() or self._endpoint or agent.auxiliary_model()

    def ask(
        self, agent: memhub.Agent, instructions: str, data: object, key: str, deadline: Deadline
    ) -> Any:
        """The value of `key` in the model's answer. Raises `MemhubError`."""
        if not (client := self.client(agent)):
            raise MemhubError("there is no model")
        self._calls = [call for call in self._calls if not call.done]
        if len(self._calls) >= MAX_UNANSWERED:
            raise MemhubError("the model's last calls are still running")
        # As JSON, nobody's text can pass for a part of the instructions' frame.
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        call = Task("model", lambda: client(messages, timeout=deadline.remaining, model=self._name))
        self._calls.append(call)
        return answer_in(call.result(deadline), key)


def answer_in(reply: str, key: str) -> Any:
    """Find `key` in the last JSON object that has it, past any reasoning, fence or chatter."""
    text = _REASONING.sub("", reply)[-MAX_REPLY_CHARS:]
    decoder = json.JSONDecoder(strict=False)
    for brace in reversed([match.start() for match in re.finditer(r'\{\s*"', text)]):
        with contextlib.suppress(ValueError, RecursionError, KeyError):
            return decoder.raw_decode(text, brace)[0][key]
    raise MemhubError(f"the model's reply has no JSON with `{key}`")


def excerpt(message: str) -> str:
    """The two ends of a long message: people ask before what they paste, or after it."""
    half = MAX_MESSAGE_CHARS // 2
    if len(message) > MAX_MESSAGE_CHARS:
        message = f"{message[:half]} … {message[-half:]}"
    return message.encode(errors="replace").decode()
