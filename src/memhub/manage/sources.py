"""Finding the note, folder, skill or chat that a person names."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from memhub.api.errors import MemhubError
from memhub.api.settings import nearest
from memhub.api.values import Source
from memhub.hub.core import Hub
from memhub.hub.recall.mutes import normalised
from memhub.manage import maintenance

MAX_NAME_CHARS = 1_000
_MOST_SHOWN = 5
_ONLY_ON_RECORD = "It was offered in a turn, but its plugin does not list it now."

Catalog = Mapping[str, Sequence[Source]]
"""Each plugin's sources."""


class UnknownSource(MemhubError):
    """No plugin has a source of that name."""


@dataclass(frozen=True)
class Match:
    plugin: str
    name: str
    """A source's name, or a folder's with a slash at its end."""
    source: Source | None = None


def catalog(hub: Hub) -> tuple[Catalog, list[str]]:
    """What the plugins list or offered in the turns on record, and why any could not be asked."""
    plugins = hub.plugins.values()
    gaps = [f"{each.name} is {each.state}." for each in plugins if each.state != "on"]
    found: dict[str, dict[str, Source]] = {name: {} for name in hub.plugins}
    asked = [plugin for plugin in plugins if plugin.state == "on"]
    for plugin, answer in hub.dispatcher.gather(asked, "memhub_sources").items():
        if answer.problem:
            gaps.append(f"{plugin.name}: {answer.problem}")
        else:
            found[plugin.name] = {s.name: s for s in answer.value if isinstance(s, Source)}
    listing = {name for name in found if found[name]}
    for name, source in _on_record(hub):
        if name in found and source not in found[name]:
            unlisted = Source(source, state="not indexed", detail=_ONLY_ON_RECORD)
            found[name][source] = unlisted if name in listing else Source(source)
    return {name: list(sources.values()) for name, sources in found.items()}, gaps


def _on_record(hub: Hub) -> Iterator[tuple[str, str]]:
    for turn in (record for record in hub.records.newest_first() if record["kind"] == "turn"):
        for plugin, outcome in turn["plugins"].items():
            yield from ((plugin, item["source"]) for item in outcome["items"] if item.get("source"))


def find(hub: Hub, what: str, plugin: str = "") -> Match:
    """The one source or folder that `what` stands for. Raises if there is none, or several."""
    if not normalised(what) or len(what) > MAX_NAME_CHARS:
        raise MemhubError("Name a note's path, a folder, a skill or a chat's id.")
    known, gaps = catalog(hub)
    if plugin:
        known = {plugin: known[maintenance.find(hub, plugin).name]}
    for way in (_by_name, _by_folder, _by_path, _by_title):
        matches = list(dict.fromkeys(way(known, what)))
        matches = [match for match in matches if match.name == what] or matches
        matches = [m for m in matches if m.source and m.source.state == "indexed"] or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            shown = ", ".join(f"`{m.name}` in {m.plugin}" for m in matches[:_MOST_SHOWN])
            raise MemhubError(f"`{what}` could be {shown}. Give the whole name, or add --plugin.")
    names = {normalised(match.name): match.name for match in _all(known)}
    stems = {PurePosixPath(key).stem: name for key, name in names.items()} | names
    guess = nearest(normalised(what), stems, cutoff=0.75)
    hint = " ".join([f"Did you mean `{stems[guess]}`?"] if guess else gaps)
    raise UnknownSource(f"No plugin has a note, folder, skill or chat `{what}`. {hint}".strip())


def _all(known: Catalog) -> Iterator[Match]:
    return (Match(plugin, each.name, each) for plugin in known for each in known[plugin])


def _by_name(known: Catalog, what: str) -> Iterator[Match]:
    wanted = None if what.endswith(("/", "\\")) else normalised(what)
    return (match for match in _all(known) if normalised(match.name) == wanted)


def _by_folder(known: Catalog, what: str) -> Iterator[Match]:
    wanted = normalised(what) + "/"
    for match in _all(known):
        if normalised(match.name).startswith(wanted):
            folders = match.name.split("/")[: wanted.count("/")]
            yield Match(match.plugin, "/".join(folders) + "/")


def _by_path(known: Catalog, what: str) -> Iterator[Match]:
    """A file or folder on disk, as a shell completes it."""
    if not os.path.exists(typed := os.path.expanduser(what)):
        return
    spellings = {Path(os.path.abspath(typed)), Path(os.path.realpath(typed))}
    for match in _all(known):
        path = match.source and match.source.path
        for wanted in filter(path.is_relative_to, spellings) if path else ():
            inside = path.relative_to(wanted).as_posix() if path else ""
            if match.name.endswith(f"/{inside}"):
                yield Match(match.plugin, match.name.removesuffix(inside))
            elif inside == "." or match.name != inside:
                yield match


def _by_title(known: Catalog, what: str) -> Iterator[Match]:
    """A title, or the end of a path, with or without its extension."""
    wanted = normalised(what.strip().removeprefix("[[").removesuffix("]]"))
    for match in _all(known):
        name = f"/{normalised(match.name)}"
        ends = (name, name.removesuffix(PurePosixPath(name).suffix))
        title = normalised(match.source.title) if match.source else ""
        if (title and title == wanted) or any(end.endswith(f"/{wanted}") for end in ends):
            yield match
