"""Muting and unmuting sources. Only memhub.json changes."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import load_hub_settings, settings_file
from memhub.api.jsonfile import edit_lock, update_json
from memhub.api.session import Session
from memhub.api.values import Problem, Source
from memhub.hub.core import Hub
from memhub.hub.recall.mutes import Muted, normalised
from memhub.manage import sources


@dataclass(frozen=True)
class Mute:
    """A source, or a folder of sources, that is never injected."""

    plugin: str
    source: str

    def command(self, verb: str = "mute") -> str:
        """Return the command that mutes it, or with "unmute" the one that undoes that."""
        source = shlex.quote(f"./{self.source}" if self.source.startswith("-") else self.source)
        return f"memhub {verb} {source}"


def muted(home: Path) -> list[Mute]:
    """Return everything that is muted."""
    entries = load_hub_settings(home)[0].muted
    return [Mute(plugin, source) for plugin in entries for source in entries[plugin]]


def visible(hub: Hub, viewer: Session) -> list[Mute]:
    """Return what is muted, without the sources that are another person's."""
    others = sources.of_others(hub, viewer, on_request=True)
    return [each for each in muted(hub.home) if each.source not in others]


def unmatched(hub: Hub) -> Iterator[Problem]:
    """Yield a warning for each mute that matches nothing, as after its note was moved."""
    asked = [p for p in hub.plugins.values() if p.state == "on" and hub.settings.muted.get(p.name)]
    for plugin, answer in hub.dispatcher.gather(asked, "memhub_sources").items():
        names = [source.name for source in answer.value or () if isinstance(source, Source)]
        for entry in hub.settings.muted[plugin.name] if names else ():
            if not any(map(Muted([entry]), names)):
                undo = Mute(plugin.name, entry).command("unmute")
                fix = f"If it was moved, mute it under its new name. To clear this, run `{undo}`."
                yield Problem(
                    f"`{entry}` is muted, but {plugin.name} has no such source.", fix, "warning"
                )


def mute(hub: Hub, what: str, plugin: str = "", viewer: Session | None = None) -> Mute:
    """Mute the source or folder that `what` names. With `plugin`, it need not exist yet."""
    try:
        match = sources.find(hub, what, plugin, viewer)
        wanted = Mute(match.plugin, match.name)
    except sources.UnknownSource as error:
        if not plugin:
            raise MemhubError(f"{error} To mute it anyway, add --plugin NAME.") from None
        wanted = Mute(plugin, what.strip())
    add(hub.home, wanted)
    return wanted


def add(home: Path, wanted: Mute) -> None:
    """Mute a source whose plugin and exact name are known."""
    with editing_names(home, "muted") as entries:
        if normalised(wanted.source) not in map(normalised, entries.get(wanted.plugin, ())):
            entries.setdefault(wanted.plugin, []).append(wanted.source)


def unmute(hub: Hub, what: str, plugin: str = "", viewer: Session | None = None) -> list[Mute]:
    """Remove the entries that `what` names, even if their sources have gone."""
    entries = [each for each in muted(hub.home) if plugin in ("", each.plugin)]
    named = [each for each in entries if normalised(each.source) == normalised(what)]
    if not named:
        match = sources.find(hub, what, plugin, viewer)
        own = Muted(each.source for each in entries if each.plugin == match.plugin)
        if not (entry := own.entry_for(match.name)):
            raise MemhubError(f"`{match.name}` is not muted. `memhub mute` lists what is.")
        named = [Mute(match.plugin, entry)]
        if normalised(entry) != normalised(match.name):
            fix = named[0].command("unmute")
            raise MemhubError(f"`{match.name}` is muted with its folder. Run `{fix}`.")
    with editing_names(hub.home, "muted") as stored:
        for each in named:
            stored[each.plugin] = [entry for entry in stored[each.plugin] if entry != each.source]
    return named


@contextmanager
def editing_names(home: Path, setting: str) -> Iterator[dict[str, list[str]]]:
    """Yield `muted` or `pinned` under a lock, and save the changes that the block makes."""
    with edit_lock(settings_file(home)):
        before = getattr(load_hub_settings(home)[0], setting)
        entries = {plugin: list(names) for plugin, names in before.items()}
        yield entries
        if changes := {key: value for key, value in entries.items() if value != before.get(key)}:
            update_json(settings_file(home), {setting: changes})
