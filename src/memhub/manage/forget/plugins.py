"""The plugins that may hold a text: those that can list it, and providers, which cannot."""

import re
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from memhub.api.forgetting import State, Trace
from memhub.api.phrases import Phrase
from memhub.api.session import Access, Session
from memhub.hub import access
from memhub.hub.core import Hub
from memhub.hub.forgetting import removals
from memhub.hub.forgetting.finding import Finder, traces_from
from memhub.hub.plugins import discovery
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.loading import load_plugins
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.writes.journal import Journal

_DELETES = re.compile("forget|delete|remove|erase|purge|retract", re.IGNORECASE)
_MAX_TOOLS = 3
_POLL_S = 0.25
_NOT_SEARCHED = (
    "memhub cannot see into its store. Forgetting there sends it the text as a search, and then "
    "tells it to remove what it finds."
)


class Plugins:
    """The plugins to search for one text. Disabled ones count, because their files remain."""

    def __init__(self, hub: Hub, session: Session) -> None:
        self.hub, self.session = hub, session
        off = {name for name, plugin in hub.plugins.items() if plugin.state == "disabled"}
        sources = {name: each for name, each in discovery.installed().items() if name in off}
        enabling = hub.settings.model_copy(update={"plugins": {}, "rules": ()})
        disabled = load_plugins(hub.home, enabling, sources, dispatcher := Dispatcher())
        self.finders: list[Finder] = []
        self.providers: list[Plugin] = []
        """Those that store writes or turns, but have no `memhub_find`."""
        for name, plugin in hub.plugins.items():
            loaded = disabled.get(name, plugin)
            if loaded.implements("memhub_find") and loaded.state == "on":
                own = replace(session, access=self._access(loaded))
                self.finders.append(
                    Finder(loaded, dispatcher if name in off else hub.dispatcher, own)
                )
            elif loaded.implements("memhub_find") and loaded.state == "unavailable":
                continue
            elif loaded.hooks is None or {"memhub_write", "memhub_turn"} & loaded.hooks:
                self.providers.append(plugin)
        # Others copy from the memory files, so the plugin that watches those goes first.
        self.finders.sort(key=lambda each: not each.plugin.implements("memhub_existing"))

    def takes_removals(self, plugin: Plugin) -> bool:
        """Return True if a removal may be queued for the plugin, even if it is down just now."""
        is_enabled = plugin.state == "on" or (plugin in self.providers and plugin.entry.enabled)
        takes_writes = plugin.hooks is None or plugin.implements("memhub_write")
        return is_enabled and takes_writes and self._access(plugin) == "full"

    def unsearched(self, provider: Plugin) -> Trace:
        """Return the trace that stands for all that a provider may hold."""
        if self.takes_removals(provider):
            problems = " ".join(map(str, provider.problems)) if provider.state != "on" else ""
            trace = _about(provider, "unchecked", f"{_NOT_SEARCHED} {problems}".strip())
            return replace(trace, selectable=True)
        return _about(provider, "unchecked", "It is off here, or takes no removals.")

    def deliver(self, names: Collection[str]) -> None:
        """Wait until the started plugins have taken their removals, or have failed to."""
        told = (each for name, each in self.hub.plugins.items() if name in names)
        give_up = time.monotonic() + max((each.slow_deadline_s for each in told), default=0)
        while not self.hub.flush(_POLL_S) and time.monotonic() < give_up:
            rows = [row for row in Journal.of(self.hub.home).rows() if row.plugin in names]
            if rows and {row.plugin for row in rows} == {r.plugin for r in rows if r.failures}:
                return

    def search(self, provider: Plugin, phrase: Phrase) -> list[Trace]:
        """Search a started provider, and return the results that hold the phrase."""
        if not (self.hub.conversation and provider.active):
            return [self.unsearched(provider)]
        work = partial(removals.search, self.hub.conversation, provider, phrase)
        nothing = "Its search does not return the text, but memhub cannot see into its store."
        found = traces_from(provider, self.hub.dispatcher, work, "unchecked")
        return found or [_about(provider, "unchecked", nothing)]

    def delete_hint(self, provider: Plugin) -> str:
        """Return a sentence on how to delete a text with the provider's own tools."""
        schemas = [r.schema for r in self.hub.toolbox.routes() if r.plugin is provider]
        names = [each["name"] for each in schemas if _DELETES.search(each["name"])]
        names = names or [each["name"] for each in schemas if _DELETES.search(str(each))]
        if not names:
            return "It offers no tool that deletes, so use its own program or service."
        tools = " or ".join(f"`{name}`" for name in names[:_MAX_TOOLS])
        return f"Delete it with its tool {tools}, through `memhub call`."

    def _access(self, plugin: Plugin) -> Access:
        return access.decide(plugin, self.session, self.hub.settings).access


def _about(plugin: Plugin, state: State, advice: str) -> Trace:
    return Trace(plugin.name, state=state, advice=advice, plugin=plugin.name)
