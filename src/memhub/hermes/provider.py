"""The hub as a Hermes memory provider.

Every method takes `**kwargs`, because each version of Hermes passes a little more.
"""

import hashlib
import logging
import subprocess
import sys
import time
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from memhub.api.commands import qualify_commands
from memhub.api.errors import MemhubError, SettingsError
from memhub.api.hub_settings import load_hub_settings
from memhub.api.values import Event, Turn, Write
from memhub.compat.features import active_home
from memhub.compat.memory_provider import MemoryProvider
from memhub.compat.profiles import default_home
from memhub.compat.tools import core_tool_names
from memhub.hermes import form, off_record
from memhub.hermes.agent import RunningHermes
from memhub.hermes.learning import Activity, Scheduler, start_learning
from memhub.hermes.participants import Participants
from memhub.hermes.sessions import opening_session
from memhub.hub import Hub

log = logging.getLogger("memhub")
Messages = list[dict[str, Any]]


@dataclass(frozen=True)
class RecallStatus:
    """The fields that Hermes 0.20 and later read to show that memory was used."""

    provider_label: str
    count: int
    glyph: str = "\N{BRAIN}"


class MemhubProvider(MemoryProvider):
    """Translates Hermes's `MemoryProvider` calls into calls to a hub."""

    def __init__(self, context: object = None) -> None:
        self._plugin_context = context
        # Hermes asks for tools before it names the home, and its own threads forget the profile.
        self._home = _current_home()
        self._context = copy_context()
        self._built: Hub | None = None
        self._agent: RunningHermes | None = None
        self._participants: Participants | None = None
        self._learning: Scheduler | None = None
        self._session_id = ""
        self._opened = time.time()
        self._recalled = 0

    @property
    def name(self) -> str:
        return "memhub"

    @property
    def _hub(self) -> Hub:
        """The hub of the person for whom Hermes built the agent."""
        self._built = self._built or self._build_hub()
        return self._built

    @property
    def _turn_hub(self) -> Hub:
        """The hub of this turn's author."""
        return self._participants.current().hub if self._participants else self._hub

    def _build_hub(self) -> Hub:
        return self._context.copy().run(Hub, self._home, door="hermes", reserved=core_tool_names())

    def is_available(self) -> bool:
        if reason := self.unavailable_reason():
            log.warning("memhub stays silent. %s", reason)
        return not reason

    def unavailable_reason(self) -> str:
        try:
            load_hub_settings(self._home)
        except SettingsError as error:
            return str(error)
        return ""

    def identity_signature(self) -> dict[str, Any]:
        """Return a digest of the settings. When it changes, a gateway rebuilds its agents."""
        try:
            settings = load_hub_settings(_current_home())[0].model_dump_json()
        except SettingsError as error:
            settings = str(error)
        return {"memhub.settings": hashlib.sha256(settings.encode()).hexdigest()}

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        home = Path(kwargs.get("hermes_home") or self._home).absolute()
        if self._built and (home != self._home or self._built.conversation):
            self.shutdown()
        self._home, self._context, self._session_id = home, copy_context(), session_id
        self._agent = RunningHermes(home, self._plugin_context, kwargs)
        self._agent.look_again(session_id)
        session = replace(opening_session(home, session_id, kwargs), agent=self._agent)
        self._hub.start(session)
        self._participants = Participants(self._hub, self._agent, session, self._build_hub)
        self._learning = start_learning(self._hub)
        self._agent.ask_off_record = self._follow_off_record
        self._follow_off_record()
        warn = kwargs.get("warning_callback") or _warn_once
        if self._hub.refusal:
            warn(qualify_commands(f"memhub stays silent. {self._hub.refusal}", home))
        elif warning := self.load_warning():
            warn(warning)

    def load_warning(self) -> str:
        """Return a warning that names the plugins that failed to load, or "" if none did.

        It names no path, because the shim adds it to a reply that anyone may be reading.
        """
        broken = ", ".join(
            name for name, each in self._hub.plugins.items() if each.state == "broken"
        )
        warning = (
            f"memhub could not load {broken}, so that memory is off. `memhub status` says why."
        )
        return qualify_commands(warning, self._home) if broken else ""

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return self._hub.tools()

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **kwargs: Any) -> str:
        return self._turn_hub.call(tool_name, args)

    def system_prompt_block(self) -> str:
        return self._hub.system_prompt()

    def on_turn_start(self, turn_number: int, message: str, **kwargs: Any) -> None:
        self._recalled = 0
        self._note_activity("turn started")
        if self._agent:
            self._agent.message = _text(message)
        if self._participants:
            self._participants.begin_turn(kwargs.get("author_id"), kwargs.get("author_name"))
        self._follow_off_record(_text(message))
        data = kwargs | {"number": turn_number, "message": message}
        self._turn_hub.event(Event("turn_start", data))

    def prefetch(self, query: str, *, session_id: str = "", **kwargs: Any) -> str:
        if self._agent:
            self._agent.look_again(session_id or self._session_id)
        self._follow_off_record(query)
        hub = self._turn_hub
        recall = hub.prefetch(query)
        self._recalled = 0
        for name, outcome in recall.outcomes.items():
            included = [result for result in outcome.results if result.included]
            self._recalled += len(included)
            # Only items quoted whole count. One that was cut, shortened or named has a `reason`.
            sources = [
                each.item.source for each in included if each.item.source and not each.reason
            ]
            if hub.conversation and sources:
                hub.conversation.notify(hub.plugins[name], Event("quoted", {"sources": sources}))
        return recall.text

    def _follow_off_record(self, new_message: str = "", *, answered: str = "") -> bool:
        """Apply `/memhub off` and `on`, and return True if this turn is off the record.

        Hermes reports an `answered` message late, perhaps after one of those commands.
        """
        hub = self._turn_hub
        if not (hub.conversation and self._agent):
            return False
        session = hub.conversation.session
        try:
            hub.off_record = off_record.is_off_record(session, self._opened, new_message)
            # Plugins then get only the turns that they were given, and not Hermes's transcript.
            self._agent.mixed = self._agent.mixed or off_record.was_off_record(session)
            return hub.off_record or off_record.was_off_record(session, answered)
        except (MemhubError, OSError) as error:
            log.warning("This turn is treated as off the record. %s", error)
            hub.off_record = self._agent.mixed = True
            return True

    def recall_status(self) -> RecallStatus | None:
        return RecallStatus(self.name, self._recalled) if self._recalled else None

    def queue_prefetch(self, query: str, *, session_id: str = "", **kwargs: Any) -> None:
        if self._participants and not self._follow_off_record(answered=query):
            self._participants.last_answered().hub.event(Event("queue_prefetch", {"query": query}))

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        messages: Messages | None = None,
        turn_author: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._note_activity("turn ended")
        if self._participants and not self._follow_off_record(answered=_text(user_content)):
            turn = Turn(_text(user_content), _text(assistant_content), messages or ())
            self._participants.end_turn(turn, turn_author)

    def on_memory_write(
        self,
        action: Any,
        target: str,
        content: str,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        metadata = dict(metadata or {})
        old_text = metadata.get("previous_content") or metadata.get("old_text") or ""
        if action == "remove":
            content, old_text = "", old_text or content
        self._turn_hub.write(Write(action, target, (content or "").strip(), old_text, metadata))

    def on_pre_compress(self, messages: Messages, **kwargs: Any) -> str:
        return self._participants.compress(messages) if self._participants else ""

    def on_session_end(self, messages: Messages, **kwargs: Any) -> None:
        self._note_activity("chat ended")
        if self._participants:
            self._participants.end_session(messages, kwargs)

    def on_session_switch(
        self,
        new_session_id: str,
        *,
        parent_session_id: str = "",
        reset: bool = False,
        rewound: bool = False,
        **kwargs: Any,
    ) -> None:
        self._session_id, self._opened = new_session_id, time.time()
        how = {"parent_session_id": parent_session_id, "reset": reset, "rewound": rewound}
        if self._participants:
            self._participants.switch(new_session_id, kwargs | how)

    def on_delegation(
        self, task: str, result: str, *, child_session_id: str = "", **kwargs: Any
    ) -> None:
        data = {"task": task, "result": result, "child_session_id": child_session_id}
        self._turn_hub.event(Event("delegation", kwargs | data))

    def backup_paths(self) -> list[str]:
        return list(dict.fromkeys(map(str, self._hub.collect("memhub_backup_paths"))))

    # Hermes's `memory` commands and its dashboard

    def get_status_config(self, provider_config: object = None) -> dict[str, str]:
        if reason := self._hub.refusal:
            return {"problem": reason}
        return {
            name: qualify_commands(
                " ".join([f"{plugin.state}.", *map(str, plugin.problems)]), self._home
            )
            for name, plugin in self._hub.plugins.items()
        }

    def get_config_schema(self) -> list[dict[str, Any]]:
        return form.fields(self._hub)

    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        form.save(Hub(Path(hermes_home).absolute()), values)

    def post_setup(self, hermes_home: str, config: dict[str, Any]) -> None:
        """Run `memhub install`, since `hermes memory setup` leaves the rest to this method."""
        from memhub.hermes.install import launch

        install = ["--home", hermes_home, "install", "--python", sys.executable]
        if status := subprocess.call([*launch.command(Path(hermes_home)), *install]):
            raise SystemExit(status)

    def _note_activity(self, activity: Activity) -> None:
        if self._learning:
            self._learning.note(id(self), self._session_id, activity)

    def shutdown(self) -> None:
        self._note_activity("chat ended")
        if self._participants:
            self._participants.stop_guests()
            self._participants = None
        if self._built:
            self._built.stop()
            self._built = None


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
    print(message, file=sys.stderr)


def _current_home() -> Path:
    return active_home() or default_home()


def _text(content: object) -> str:
    """Return a message's text. Some versions of Hermes pass it as a list of parts."""
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content if isinstance(part, dict)).strip()
    return str(content or "")
