"""The state of a started hub: its session, what each plugin may do, and which are ready."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from memhub.api.block import sanitized_text
from memhub.api.errors import MemhubError
from memhub.api.forgotten import Forgotten
from memhub.api.given import Given
from memhub.api.hub_settings import HubSettings
from memhub.api.session import Access, Session
from memhub.api.values import Deadline, Event, Write
from memhub.hub import access
from memhub.hub.masking import mask_for
from memhub.hub.plugins.calls import Call
from memhub.hub.plugins.dispatch import Answer, Dispatcher, failure
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.records import Records


class Conversation:
    """Starts the plugins for one session, and calls their hooks with that session."""

    def __init__(
        self,
        session: Session,
        plugins: Collection[Plugin],
        settings: HubSettings,
        dispatcher: Dispatcher,
        records: Records,
        scope: str = "",
    ) -> None:
        platform = session.platform.lower()
        # Hermes calls a cron run "primary".
        context = "cron" if platform == "cron" else session.agent_context
        session = replace(session, platform=platform, agent_context=context)
        self.session = access.identify(session, settings)
        self.scope = scope or access.scope(session)
        """The person and chat whose journalled writes it delivers. A new session id keeps it."""
        self.plugins = plugins
        self.dispatcher = dispatcher
        self.records = records
        self.publish: Callable[[Plugin, Sequence[Write]], None] | None = None
        self.on_join: Callable[[Plugin], None] = lambda plugin: None
        """Called when a postponed plugin has started and joins the conversation."""
        self.wait_for_writes: Callable[[Plugin], None] = lambda plugin: None
        """Waits a moment for the plugin to take the memory writes that were just reported."""
        self.mask = mask_for(settings)
        self.given: set[Given] = set()
        """What private plugins have given the model in this turn."""
        self.pins_sent: set[str] = set()
        self._joining = threading.Lock()
        self._settings = settings
        self._sessions: dict[Plugin, Session] = {}
        self._turn_starts: dict[Plugin, Call] = {}
        for plugin in plugins:
            plugin.verdict = access.decide(plugin, self.session, settings)
        self.restricted = {
            plugin for plugin in plugins if access.varies_by_person(plugin, self.session, settings)
        }
        """The plugins to which the people who share this conversation have unequal access."""

    def kept_out(self) -> dict[str, Any] | None:
        """Return who was refused which private plugins, and the setting that would allow them."""
        refused = [p for p in self.plugins if p.state == "on" and p.verdict.kept_out]
        if not refused:
            return None
        who = access.outsider(self.session, self._settings)
        hint = access.admission_hint(who, refused, self._settings)
        return {"who": access.describe(who), "plugins": [p.name for p in refused], "cure": hint}

    def reserved_for(self, other: Session) -> list[Plugin]:
        """Return the plugins that take writes from the session `other`, but not from this one.

        Only those whose audience excludes this session are included.
        """
        return [
            plugin
            for plugin in self.plugins
            if plugin.verdict.access != "full" and not self.session.may_see(plugin.audience)
            if plugin.state == "on"
            and access.decide(plugin, other, self._settings).access == "full"
        ]

    def start(self, only: Collection[str] | None) -> None:
        """Start, without waiting, each plugin that may take part."""
        for plugin in self.plugins:
            allowed = plugin.state == "on" and plugin.verdict.access != "off"
            plugin.postponed = allowed and (only is None or plugin.name in only)
        self.dispatcher.clear_callers()
        self._admit()
        for plugin in self.plugins:
            if plugin.postponed:
                self.records.fault(plugin.name, plugin.paused_problem("memhub_start"))

    def admit_postponed(self) -> None:
        """Try again to start the plugins whose `memhub_start` was hanging."""
        for plugin in self._admit():
            self.on_join(plugin)

    def _admit(self) -> list[Plugin]:
        admitted = []
        with self._joining:
            for plugin in filter(lambda plugin: plugin.postponed, self.plugins):
                start = partial(self.invoke_and_report, plugin, "memhub_start")
                if not plugin.implements("memhub_start") or self.dispatcher.begin_start(
                    plugin, start
                ):
                    plugin.active, plugin.postponed = True, False
                    admitted.append(plugin)
        return admitted

    def with_access(self, *levels: Access) -> list[Plugin]:
        """Return the running plugins that have one of these access levels."""
        return [p for p in self.plugins if p.active and p.verdict.access in levels]

    def session_for(self, plugin: Plugin) -> Session:
        """Return the session as this plugin sees it, with its own access level."""
        session = self._sessions.get(plugin)
        if session is None or session.id != self.session.id:
            session = replace(self.session, access=plugin.verdict.access)
            if self.publish and session.owner and session.access == "full":
                session = replace(session, publish=partial(self.publish, plugin))
            self._sessions[plugin] = session
        return session

    def invoke(self, plugin: Plugin, hook: str, **arguments: object) -> list[Any]:
        arguments.setdefault("session", self.session_for(plugin))
        return self.dispatcher.invoke(plugin, hook, **arguments)

    def invoke_and_report(self, plugin: Plugin, hook: str, **arguments: object) -> list[Any]:
        """Call a hook that nobody waits for, and record its failure before raising it."""
        try:
            return self.invoke(plugin, hook, **arguments)
        except BaseException as error:
            self.records.fault(plugin.name, failure(plugin, hook, error))
            raise

    def wait_for_start(self, plugin: Plugin) -> None:
        """Block until the plugin has started. Raises if it could not."""
        if plugin.start and plugin.start.wait(None) and (error := plugin.start.error):
            raise MemhubError(str(failure(plugin, "memhub_start", error)))

    def is_starting(self, plugin: Plugin, wait_s: float) -> bool:
        """Return True if the plugin's `memhub_start` is still running `wait_s` after it began."""
        start = plugin.start
        return start is not None and not start.wait(Deadline(start.began + wait_s))

    def announce_turn(self, event: Event) -> None:
        """Send `turn_start` to each plugin that has finished with the previous one."""
        for plugin in self.with_access(*access.RECALLS):
            earlier = self._turn_starts.get(plugin)
            if (earlier is None or earlier.done()) and (call := self.notify(plugin, event)):
                self._turn_starts[plugin] = call

    def notify(self, plugin: Plugin, event: Event) -> Call | None:
        """Send an event to one plugin at once, without waiting or queueing behind its writes."""
        if not plugin.implements("memhub_event"):
            return None
        send = partial(self._send_event, plugin, event)
        return Call(f"{plugin.name}:{event.kind}", send, self.dispatcher.context)

    def _send_event(self, plugin: Plugin, event: Event) -> None:
        self.wait_for_start(plugin)
        self.invoke_and_report(plugin, "memhub_event", event=event)

    def wait_for_turn(self, plugin: Plugin) -> None:
        """Block until the plugin has started and has handled this turn's `turn_start`."""
        self.wait_for_start(plugin)
        if announcement := self._turn_starts.get(plugin):
            announcement.wait(None)

    def gather(self, plugins: Iterable[Plugin], hook: str, **arguments: object) -> dict[str, str]:
        """Call a hook of these plugins in parallel, and return their masked texts by name."""

        def ask(plugin: Plugin) -> str:
            self.wait_for_start(plugin)
            self.wait_for_writes(plugin)
            text = self.mask(sanitized_text("\n\n".join(self.invoke(plugin, hook, **arguments))))
            return Forgotten.read(self.session.home).redact(text, plugin.name)

        asked = (plugin for plugin in plugins if plugin.implements(hook))
        pending = [self.dispatcher.begin(plugin, hook, partial(ask, plugin)) for plugin in asked]
        answers = self.record_problems({each.plugin: each.answer() for each in pending})
        return {plugin.name: answer.value for plugin, answer in answers.items() if answer.value}

    def record_problems(self, answers: dict[Plugin, Answer]) -> dict[Plugin, Answer]:
        for plugin, answer in answers.items():
            if answer.problem:
                self.records.fault(plugin.name, answer.problem)
        return answers
