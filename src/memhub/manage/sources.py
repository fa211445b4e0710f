"""Finding the note, folder, skill or chat that a person names."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path, PurePosixPath

from memhub.api.errors import MemhubError
from memhub.api.session import Session
from memhub.api.settings import nearest
from memhub.api.values import Source
from memhub.hub.access import identify
from memhub.hub.core import Hub
from memhub.hub.recall.mutes import normalised
from memhub.hub.recall.pins import SECTION_MARK
from memhub.manage import maintenance
from memhub.manage.hubs import terminal_session
from memhub.manage.turns import recorded_turns
from memhub.search.text.folding import fold

MAX_NAME_CHARS = 1_000
SECTION_START = re.compile(r"#|›| > ")
_LINK = re.compile(r"!?\[\[([^|]*)(?:\|.*)?\]\]")
_MOST_SHOWN = 5
_NO_LONGER_LISTED = "It came up in an earlier turn, but its plugin no longer lists it."

Catalog = Mapping[str, Sequence[Source]]
"""The sources of each plugin, by the plugin's name."""


class UnknownSource(MemhubError):
    """No plugin has a source of that name."""


@dataclass(frozen=True)
class Match:
    """One candidate for a name that the person typed: a source, or a folder of sources."""

    plugin: str
    name: str
    """A source's name, or a folder's with a slash at its end."""
    source: Source | None = None


def catalog(
    hub: Hub, viewer: Session | None = None, *, everyones: bool = False
) -> tuple[Catalog, dict[str, str]]:
    """Return the sources that the viewer may see, and why any plugin could not list its own.

    They are those that the plugins list, and those that came up in the turns on record.
    `everyones` includes other people's too, which must then not be shown.
    """
    viewer = identify(viewer or terminal_session(hub.home), hub.settings)
    failures = maintenance.inactive(hub)
    found: dict[str, dict[str, Source]] = {name: {} for name in hub.plugins}
    asked = [plugin for plugin in hub.plugins.values() if plugin.state == "on"]
    for plugin, answer in hub.dispatcher.gather(asked, "memhub_sources").items():
        if answer.problem:
            failures[plugin.name] = f"{plugin.name}: {answer.problem}"
        else:
            found[plugin.name] = {s.name: s for s in answer.value if isinstance(s, Source)}
    why_unlisted = {name: _NO_LONGER_LISTED for name in found if found[name]} | failures
    for turn in recorded_turns(viewer):
        for name in turn["plugins"].keys() & found.keys():
            why = why_unlisted.get(name, "")
            for item in turn["plugins"][name]["items"]:
                if (source := item.get("source")) and source not in found[name]:
                    found[name][source] = Source(
                        source, state="not indexed" if why else "indexed", detail=why
                    )
    return {
        name: [
            each
            for each in listed.values()
            if everyones or viewer.may_see(each.audience, on_request=True)
        ]
        for name, listed in found.items()
    }, failures


def of_others(hub: Hub, viewer: Session, *, on_request: bool = False) -> set[str]:
    """Return the names of the sources that the viewer may not see. A name can reveal the text."""
    may_see = identify(viewer, hub.settings).may_see
    known = chain.from_iterable(catalog(hub, viewer, everyones=True)[0].values())
    return {each.name for each in known if not may_see(each.audience, on_request=on_request)}


def find(hub: Hub, what: str, plugin: str = "", viewer: Session | None = None) -> Match:
    """Return the one source or folder that `what` names. Raises if there is none, or several."""
    lookups = (_by_name, _by_folder, _by_path, _by_title, _by_alias, _by_first_name, _by_last_name)
    return _find(hub, [_unlinked(what)], plugin, viewer, lookups)[0]


def find_section(
    hub: Hub, what: str, plugin: str = "", viewer: Session | None = None
) -> tuple[Match, str]:
    """Return the source that `what` names, and the section that follows its name, if any.

    A note wins over a folder of the same name.
    """
    what = _unlinked(what)
    # The longest name comes first, because a name may hold such a mark too, as "C# tips" does.
    ends = [found.start() for found in SECTION_START.finditer(what)][:_MOST_SHOWN]
    names = [what, *filter(None, (what[:end].strip() for end in reversed(ends)))]
    lookups = (_by_name, _by_title, _by_path, _by_alias, _by_folder, _by_first_name, _by_last_name)
    match, name = _find(hub, names, plugin, viewer, lookups)
    headings = map(str.strip, SECTION_START.split(what.removeprefix(name)))
    return match, SECTION_MARK.join(filter(None, headings))


def _unlinked(what: str) -> str:
    return link[1].strip() if (link := _LINK.fullmatch(what.strip())) else what.strip()


def _find(
    hub: Hub,
    typed: Sequence[str],
    plugin: str,
    viewer: Session | None,
    lookups: Sequence[Callable[[Catalog, str], Iterator[Match]]],
) -> tuple[Match, str]:
    """Return the match for the first of the typed names that has one, and that name."""
    if not normalised(typed[0]) or len(typed[0]) > MAX_NAME_CHARS:
        raise MemhubError("Name a note, a folder, a skill or a chat.")
    known, failures = catalog(hub, viewer)
    if plugin:
        known = {plugin: known[maintenance.find(hub, plugin).name]}
    for what, lookup in product(typed, lookups):
        matches = list({(m.plugin, m.name): m for m in lookup(known, what)}.values())
        matches = [match for match in matches if match.name == what] or matches
        matches = [m for m in matches if m.source and m.source.state == "indexed"] or matches
        if len(matches) == 1:
            return matches[0], what
        if matches:
            shown = ", ".join(f"`{m.name}` in {m.plugin}" for m in matches[:_MOST_SHOWN])
            raise MemhubError(f"`{what}` could be {shown}. Give the whole name, or add --plugin.")
    names = {normalised(match.name): match.name for match in _all(known)}
    stems = {PurePosixPath(key).stem: name for key, name in names.items()} | names
    guess = nearest(normalised(what), stems, cutoff=0.75)
    hint = f"Did you mean `{stems[guess]}`?" if guess else " ".join(failures.values())
    raise UnknownSource(f"No note, folder, skill or chat is called `{what}`. {hint}".strip())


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
    """Match the path of a file or folder on disk, as a shell completes it."""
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
    """Match a title, or the end of a path, with or without its extension."""
    wanted = None if what.endswith(("/", "\\")) else normalised(what)
    for match in _all(known):
        name = f"/{normalised(match.name)}"
        ends = (name, name.removesuffix(PurePosixPath(name).suffix))
        title = normalised(match.source.title) if match.source else ""
        if (title and title == wanted) or any(end.endswith(f"/{wanted}") for end in ends):
            yield match


def _by_alias(known: Catalog, what: str) -> Iterator[Match]:
    wanted = normalised(what)
    return (m for m in _all(known) if m.source and wanted in map(normalised, m.source.aliases))


def _by_first_name(known: Catalog, what: str) -> Iterator[Match]:
    """Match the first word of a file's title or alias. A chat's title is a sentence, not a name."""
    wanted = _words(what)
    for match in _all(known) if wanted else ():
        if any(_words(name)[: len(wanted)] == wanted for name in _names_of_file(match)):
            yield match


def _by_last_name(known: Catalog, what: str) -> Iterator[Match]:
    """Match any later word of a name that is written as a person's is, such as "Dr Sam Okafor"."""
    wanted = fold(what)
    for match in _all(known):
        if any(name.istitle() and wanted in _words(name) for name in _names_of_file(match)):
            yield match


def _names_of_file(match: Match) -> tuple[str, ...]:
    source = match.source
    return (source.title, source.path.stem, *source.aliases) if source and source.path else ()


def _words(name: str) -> list[str]:
    return [word.strip("@.,") for word in fold(name).split()]
