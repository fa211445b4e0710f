"""The hub. Every front end builds one for each conversation."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from memhub.api.block import GAP, without_fences
from memhub.api.commands import qualify_result
from memhub.api.errors import SettingsError, ToolError
from memhub.api.given import GivenLog
from memhub.api.hub_settings import HubSettings, load_hub_settings
from memhub.api.memories import record_origin
from memhub.api.session import Door, Session
from memhub.api.values import Deadline, Event, Message, Problem, Turn, Write
from memhub.hub import records
from memhub.hub.access import RECALLS, describe
from memhub.hub.conversation import Conversation
from memhub.hub.forgetting import derived
from memhub.hub.forgetting.filtering import filter_transcript, without_hidden
from memhub.hub.forgetting.hiding import TOOL_NAME, ForgetTool
from memhub.hub.masking import mask_for
from memhub.hub.meter import HUB, Meter
from memhub.hub.plugins import discovery
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.loading import load_plugins
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.recall.echo import Echoes
from memhub.hub.recall.merge import shares
from memhub.hub.recall.mutes import Mutes
from memhub.hub.recall.prefetch import Recall, recall
from memhub.hub.tools.routing import error_json
from memhub.hub.tools.toolbox import Toolbox
from memhub.hub.writes.delivery import Writes

# A provider must know the new session's id before the next prefetch, if it can be told quickly.
_SWITCH_WAIT_S = 0.5
# Hermes truncates the text for a summary to this length, which would cut off the last plugins.
_COMPRESS_CHARS = 6000
_EARLIER_TURNS = 3
_OFF_RECORD = "This chat is off the record until the user types /memhub on."


class Hub:
    """Loads a home's plugins and calls them. A plugin's failure is reported, and never raised."""

    def __init__(
        self,
        home: Path,
        *,
        door: Door = "cli",
        reserved: Collection[str] = (),
        sources: Mapping[str, object] | None = None,
        overrides: Mapping[str, object] | None = None,
    ) -> None:
        """Load the plugins. `door` is the front end, and `reserved` are its own tool names.

        `sources` replace the installed entry points, and `overrides` replace the settings that they
        name.
        """
        self.home = home
        self.door = door
        self.sources = sources
        self.dispatcher = Dispatcher()
        self.records = records.Records(home)
        self.problems: list[Problem] = []
        self.plugins: dict[str, Plugin] = {}
        self.refusal = ""
        """The error in memhub.json, if any. It stops the hub, as the defaults may allow more."""
        try:
            self.settings, self.problems = load_hub_settings(home)
            self.settings = self.settings.model_copy(update=overrides)
            sources = discovery.installed() if sources is None else sources
            self.plugins = load_plugins(home, self.settings, sources, self.dispatcher)
        except SettingsError as error:
            self.settings = HubSettings()
            self.refusal = str(error)
            self.problems = [Problem(self.refusal, "Until then, memhub stays silent.")]
        self.records.mask = mask_for(self.settings)
        self._forget_tool = ForgetTool(self.plugins.values(), self.dispatcher)
        self.off_record = False
        """While this is set, nothing that is said reaches a plugin or a record."""
        with_tools = [self._forget_tool.plugin, *self.plugins.values()]
        self.toolbox = Toolbox(
            with_tools, self.dispatcher, door, reserved, self.settings.tool_budget_chars
        )
        self.conversation: Conversation | None = None
        self._writes: Writes | None = None
        self._meter: Meter | None = None
        self._echoes = Echoes()
        self._mutes = Mutes(home, self.settings)
        self._earlier: deque[Turn] = deque(maxlen=_EARLIER_TURNS)

    def start(
        self,
        session: Session,
        *,
        read_only: bool = False,
        only: Collection[str] | None = None,
        scope: str = "",
        backlog: bool = True,
    ) -> None:
        """Apply the rules and start the plugins, without waiting for them.

        With `read_only`, nobody gets `full` access. Plugins that `only` leaves out are not
        started, but writes are still journalled for them. `scope` resumes an earlier chat's queues.
        Without `backlog`, writes that are already waiting stay for a later start.
        """
        self.dispatcher.context = copy_context()
        if self.door == "hermes":
            self.toolbox.list_early()
        session = replace(session, door=self.door)
        conversation = Conversation(
            session, self.plugins.values(), self.settings, self.dispatcher, self.records, scope
        )
        hidden = partial(derived.hidden, conversation, self._mutes)
        conversation.session = replace(conversation.session, hidden=hidden)
        for plugin in self.plugins.values():
            if read_only and plugin.verdict.access == "full":
                plugin.verdict = replace(plugin.verdict, access="read")
        self._forget_tool.admit(conversation.session)
        # Hermes's dashboard builds an agent, as `tool`, with which nobody talks.
        if not read_only and session.platform != "tool" and (kept_out := conversation.kept_out()):
            self.records.add("kept_out", lambda: kept_out)
        self._writes, self._meter = Writes(conversation, backlog), Meter(conversation)
        self.conversation = self.toolbox.conversation = conversation
        conversation.start(only)
        self._writes.offer_existing()
        self._writes.resume(every_plugin=True)
        self._writes.broadcast(Event("start"))

    def system_prompt(self) -> str:
        """Return the plugins' text for the system prompt."""
        if not (conversation := self.conversation):
            return ""
        # One prompt serves the turns of everyone who shares the conversation.
        plugins = [
            p for p in conversation.with_access(*RECALLS) if p not in conversation.restricted
        ]
        texts = conversation.gather(plugins, "memhub_system_prompt")
        texts[HUB] = self.toolbox.notice()
        if self._meter:
            self._meter.system_prompt(texts)
        return _joined(texts.values())

    def prefetch(self, query: str, fits: Callable[[str], bool] | None = None) -> Recall:
        """Return the block for this message, shrunk until it `fits`, and each plugin's outcome."""
        if not (conversation := self.conversation):
            return Recall(refusal=self.refusal or "The hub has not started.")
        if self.off_record:
            return Recall(refusal=_OFF_RECORD)
        result = Recall(refusal=self.refusal)
        if not self.refusal:
            # A gateway rebuilds its agents, so a new hub may be in the middle of a conversation.
            earlier = tuple(self._earlier or conversation.session.agent.earlier())
            budget = self.settings.budget_chars
            result = recall(conversation, query, earlier, budget, self._mutes, fits)
        self._echoes.expect(result.text)
        conversation.given |= derived.given_by(result, conversation)
        if self._meter:
            self._meter.prefetch(result)
        session, kept_out = conversation.session, conversation.kept_out()
        muted = self._mutes.entries

        def record() -> records.Record:
            excerpt = conversation.mask(query)[:200]
            about: records.Record = {
                "door": session.door,
                "session": session.id,
                "who": describe(session),
            }
            about |= {"audience": session.chat_audience.to_json(), "muted": muted}
            return about | {"query": excerpt, "kept_out": kept_out} | result.as_json()

        self.records.add("turn", record)
        return result

    def tools(self) -> list[dict[str, Any]]:
        """Return the tool schemas to offer to the model."""
        schemas = self.toolbox.schemas()
        if self._meter:
            self._meter.tools(schemas, {r.name: r.plugin.name for r in self.toolbox.routes()})
        return schemas

    def call(self, name: str, arguments: object = None) -> str:
        """Call a tool. The result is JSON, and a failure is `{"error": "..."}`."""
        if self.off_record and name != TOOL_NAME:
            return error_json(_OFF_RECORD)
        arguments = {} if arguments is None else arguments
        try:
            if not self.toolbox.reads_only(name):
                arguments = self._echoes.strip_arguments(arguments)
            result = self.toolbox.call(name, arguments)
        except ToolError as error:
            result = error_json(error)
        return qualify_result(result, self.home)

    def write(self, write: Write) -> None:
        """Report a change that Hermes made to a memory file. It is in the journal on return."""
        if self._writes and self.conversation:
            content = "" if self.off_record else self._echoes.strip(write.content)
            report = {"write": write, "session": self.conversation.session}
            withheld = bool(self.refusal) or self._writes.withholds() or content != write.content
            # Tell the memory files' watchers first, or another session may publish the write again.
            witnesses = [
                self.dispatcher.begin_hook(plugin, "memhub_witness", withheld=withheld, **report)
                for plugin in self.plugins.values()
                if plugin.state == "on" and plugin.implements("memhub_witness")
            ]
            record_origin(self.home, write.target, write.content, withheld=withheld)
            if content or not write.content:
                self._writes.send(replace(write, content=content))
            elif write.old_text:  # The new entry is withheld, but the old one must still go.
                self._writes.send(replace(write, action="remove", content=""))
            self.conversation.record_problems({each.plugin: each.answer() for each in witnesses})

    def turn(self, turn: Turn) -> None:
        """Report a completed turn. It is in the journal on return."""
        if self._meter:
            self._meter.turn(turn)
        if self._writes and (conversation := self.conversation):
            given, conversation.given = conversation.given, set()
            if given:
                GivenLog(self.home).add(conversation.session.id, turn, given)
            strip = self._echoes.strip
            self._earlier.append(exchange := Turn(strip(turn.user), strip(turn.assistant)))
            said = without_hidden(conversation.session, exchange)
            self._writes.send(replace(said, messages=self._transcript(turn.messages)))
            self._writes.resume()

    def event(self, event: Event) -> None:
        """Report an event of the conversation to the plugins."""
        if not (self._writes and self.conversation) or (self.off_record and event.kind != "end"):
            return
        if event.kind == "turn_start":
            self.conversation.announce_turn(event)
            return
        data: dict[str, Any] = {
            key: self._echoes.strip(value) if isinstance(value, str) else value
            for key, value in event.data.items()
        }
        if "messages" in data:
            data["messages"] = self._transcript(data["messages"])
        self._writes.broadcast(Event(event.kind, data))

    def switch(self, session_id: str, data: Mapping[str, Any]) -> None:
        """Continue under another session id, as after a compression or a reset."""
        if self._writes and self.conversation:
            # Compression goes on with the same conversation. Anything else is another one.
            is_same = session_id == self.conversation.session.id
            if (
                data.get("reset")
                or data.get("rewound")
                or not (is_same or data.get("reason") == "compression")
            ):
                self._earlier.clear()
            self.conversation.session = replace(self.conversation.session, id=session_id)
            deadline = Deadline.after(_SWITCH_WAIT_S)
            for queue in self._writes.broadcast(Event("switch", data)):
                queue.drain(deadline, longest_backoff_s=0)

    def compress(self, messages: Sequence[Message]) -> str:
        """Return what the plugins want Hermes's summary to keep of these messages."""
        if not (conversation := self.conversation):
            return ""
        # Providers store what is about to be dropped, so this needs the right to write.
        plugins, stripped = conversation.with_access("full"), self._transcript(messages)
        texts = conversation.gather(plugins, "memhub_compress", messages=stripped)
        wants = [len(text) for text in texts.values()]
        weights = [self.plugins[name].entry.weight for name in texts]
        split = shares(wants, weights, _COMPRESS_CHARS - len(GAP) * len(texts))
        return _joined([text[:share] for text, share in zip(texts.values(), split, strict=True)])

    def _transcript(self, messages: Sequence[Message]) -> list[Message]:
        """Return the messages without injected blocks and forgotten turns."""
        session = self.conversation.session if self.conversation else Session(self.home)
        return filter_transcript(session, self._echoes.strip_messages(messages))

    def collect(self, hook: str, **arguments: object) -> list[Any]:
        """Call a hook of the plugins that are on, and return all their results as one list.

        A started hub calls only those that take part in the conversation, and fills in `session`. A
        plugin that fails or is late adds nothing, and its fault is recorded.
        """
        asked = [p for p in self.plugins.values() if p.state == "on"]
        if self.conversation:
            asked = [plugin for plugin in asked if plugin.active]
            arguments.setdefault("session", self.conversation.session)
        values: list[Any] = []
        for plugin, answer in self.dispatcher.gather(asked, hook, **arguments).items():
            if answer.problem:
                self.records.fault(plugin.name, answer.problem)
            values += answer.value or ()
        return values

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until every write and event so far is delivered. Return False on a timeout."""
        return self._writes.flush(Deadline.after(timeout)) if self._writes else True

    def stop(self) -> None:
        """Deliver what is queued, and then stop the plugins, each within its deadline."""
        conversation, writes = self.conversation, self._writes
        if conversation and writes:
            writes.broadcast(Event("stop"))
            writes.finish()
            self.conversation = self.toolbox.conversation = self._writes = None
            started = []
            for plugin in self.plugins.values():
                if plugin.active and not conversation.is_starting(plugin, plugin.deadline_s):
                    started.append(plugin)
                elif plugin.active:
                    stuck = Problem("memhub_start never finished.", plugin.fix_hint)
                    self.records.fault(plugin.name, stuck)
                elif plugin.start and plugin.start.done():  # It started too late to take part.
                    started.append(plugin)
            conversation.record_problems(self.dispatcher.gather(started, "memhub_stop"))
            writes.release()
        if self._meter:
            self._meter.flush()
        records.flush()


def _joined(texts: Collection[str]) -> str:
    return GAP.join(filter(None, (without_fences(text).strip() for text in texts)))
