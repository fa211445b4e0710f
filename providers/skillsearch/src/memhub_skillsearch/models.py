"""Choosing the model for the rewriter or the gate, and calling it within a deadline."""

import json
from typing import Any

import memhub
from memhub import Deadline, MemhubError
from memhub.web import Endpoint, answer_in
from memhub_skillsearch.settings import SkillSearchSettings
from memhub_skillsearch.tasks import Task

MAX_UNANSWERED = 3
MAX_MESSAGE_CHARS = 2_000


class Role:
    """The model for one step, which is either the rewriter or the gate."""

    def __init__(self, own_model: str, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self._name = own_model or settings.model
        # A role's own name alone picks one of Hermes's models, not one at the default endpoint.
        configured = (
            settings.model
            or settings.model_api_key
            or "model_base_url" in settings.model_fields_set
        )
        usable = self._name and configured and settings.model_base_url
        key = settings.model_api_key.get_secret_value()
        self._endpoint = Endpoint(host.home, settings.model_base_url, key) if usable else None
        self._calls: list[Task[str]] = []

    def client(self, agent: memhub.Agent) -> memhub.Model | None:
        """Return the client that Hermes gives its plugins, if there is one.

        Otherwise return the configured endpoint, or else the client for Hermes's own model.
        """
        return agent.model() or self._endpoint or agent.auxiliary_model()

    def ask(
        self, agent: memhub.Agent, instructions: str, data: object, key: str, deadline: Deadline
    ) -> Any:
        """Call the model, and return the value of `key` in its JSON reply. Raises `MemhubError`."""
        if not (client := self.client(agent)):
            raise MemhubError("there is no model")
        self._calls = [call for call in self._calls if not call.done()]
        if len(self._calls) >= MAX_UNANSWERED:
            raise MemhubError("the model's last calls are still running")
        # The data goes as JSON, so that no text in it can be taken for the instructions.
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        call = Task("model", lambda: client(messages, timeout=deadline.remaining, model=self._name))
        self._calls.append(call)
        return answer_in(call.result_by(deadline), key)


def excerpt(message: str) -> str:
    """Return the message, or only its start and end if it is long.

    People put their question before or after what they paste.
    """
    half = MAX_MESSAGE_CHARS // 2
    if len(message) > MAX_MESSAGE_CHARS:
        message = f"{message[:half]} … {message[-half:]}"
    return message.encode(errors="replace").decode()
