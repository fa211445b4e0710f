"""What a running Hermes agent offers to plugins: its models, its tools and its conversation."""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from memhub.api.session import Model
from memhub.api.values import Message, Turn
from memhub.compat import skills, tools
from memhub.compat.features import has_hermes
from memhub.compat.models import call_auxiliary
from memhub.hermes.transcript import Transcript, read_transcript, skills_invoked_in
from memhub.manage.installed_hermes import InstalledHermes


class RunningHermes(InstalledHermes):
    """The agent of a live Hermes conversation."""

    def __init__(self, home: Path, context: object, details: Mapping[str, Any]) -> None:
        super().__init__(home)
        self._context = context
        self._platform = details.get("platform") or "cli"
        # Only the CLI passes a callback. The agent that it is bound to has the live list of tools.
        self._agent = getattr(details.get("status_callback"), "__self__", None)
        self._reading = threading.Lock()
        self._session_id = ""
        self._transcript: Transcript | None = None
        self.message = ""
        """This turn's message, with any skill that it invokes. It may not be stored yet."""
        self.ask_off_record: Callable[[], bool] = lambda: False
        self.mixed = False
        """True if the transcript may hold turns that some plugin is not allowed to see."""

    def look_again(self, session_id: str) -> None:
        """Drop the cached transcript, because Hermes retries, undoes and compresses unannounced."""
        self._session_id, self._transcript = session_id, None

    def _read(self) -> Transcript:
        # On the API server, a client may bring its own history, and separate chats may share an id.
        if self._platform == "api_server":
            return Transcript()
        with self._reading:
            self._transcript = self._transcript or read_transcript(self._home, self._session_id)
            return self._transcript

    def is_off_record(self) -> bool:
        return self.ask_off_record()

    def system_prompt(self) -> str | None:
        return self._read().system_prompt

    def injected(self) -> Sequence[str]:
        # In these modes, Hermes does not replay the blocks that earlier turns stored.
        mode, provider = (getattr(self._agent, name, "") for name in ("api_mode", "provider"))
        return () if mode == "codex_app_server" or provider == "moa" else self._read().blocks

    def earlier(self) -> Sequence[Turn]:
        return () if self.mixed else self._read().earlier

    def loaded_skills(self) -> frozenset[str]:
        return self._read().skills.union(skills_invoked_in(self.message))

    def model(self) -> Model | None:
        for name in ("model_client", "llm"):
            client = getattr(self._context, name, None)
            if callable(complete := getattr(client, "complete", client)):
                return partial(_call_client, complete)
        return None

    def auxiliary_model(self) -> Model | None:
        # A running agent has a model, even if it was named on the command line alone.
        return call_auxiliary if has_hermes() else None

    def tool_names(self) -> frozenset[str] | None:
        if callable(listed := getattr(self._context, "get_tool_names", None)):
            return frozenset(listed())
        if (live := getattr(self._agent, "valid_tool_names", None)) is not None:
            return frozenset(live)
        return self._configured_tools

    @cached_property
    def _configured_tools(self) -> frozenset[str] | None:
        return tools.configured_tools(self._platform)

    def toolsets(self) -> frozenset[str] | None:
        return None if (names := self.tool_names()) is None else tools.toolsets_of(names)

    def project_skills(self) -> Sequence[Path]:
        return skills.project_skills()

    def meets(self, key: str, values: Sequence[str]) -> bool | None:
        return skills.meets(key, values)

    def count_skill_use(self, name: str) -> None:
        skills.count_use(name)

    def terminal_path(self, path: Path) -> str | None:
        return skills.terminal_path(self._home, path)


def _call_client(
    complete: Callable[..., Any], messages: Sequence[Message], *, timeout: float, model: str = ""
) -> str:
    options = {"timeout": timeout} | ({"model": model} if model else {})
    parameters = inspect.signature(complete).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        options = {key: value for key, value in options.items() if key in parameters}
    reply = complete(list(messages), **options)
    return str(getattr(reply, "text", reply))
