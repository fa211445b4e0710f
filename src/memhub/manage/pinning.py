"""Pinning and unpinning notes. Only memhub.json changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import load_hub_settings
from memhub.api.session import Session
from memhub.api.values import Item, Problem
from memhub.hub.access import identify
from memhub.hub.core import Hub
from memhub.hub.forgetting.filtering import filter_items
from memhub.hub.masking import mask_for
from memhub.hub.recall import pins
from memhub.hub.recall.mutes import Muted, normalised
from memhub.manage import sources
from memhub.manage.hubs import terminal_session
from memhub.manage.muting import editing_names

MAX_CHARS = pins.MAX_CHARS


@dataclass(frozen=True)
class Pin:
    """A pinned note or section, as it reads now."""

    plugin: str
    name: str
    """The note's source, followed by " › " and a heading if only that section is pinned."""
    text: str = ""
    chars: int = 0
    """How much of `MAX_CHARS` it takes."""
    problem: str = ""
    """Why conversations are not given it, if they are not."""


def pinned(hub: Hub, viewer: Session | None = None) -> list[Pin]:
    """Return the pins that the viewer may see, in the order in which they share the room."""
    viewer = identify(viewer or terminal_session(hub.home), hub.settings)
    stored = load_hub_settings(hub.home)[0].pinned
    names = [Pin(plugin, name) for plugin in stored for name in stored[plugin]]
    read = dict(_read(hub, viewer, each) for each in names)
    if any(each.problem for each in read):  # The note may be another person's.
        others = sources.of_others(hub, viewer)
        read = {k: v for k, v in read.items() if _source(k.name) not in others}
    fitting, too_long = pins.within_limit(read), "It has grown, and no longer fits."
    return [each if each in fitting else replace(each, chars=0, problem=too_long) for each in read]


def pin(hub: Hub, what: str, plugin: str = "", viewer: Session | None = None) -> Pin:
    """Pin the note or section that `what` names. Raises if it is hidden or does not fit."""
    viewer = identify(viewer or terminal_session(hub.home), hub.settings)
    match, section = sources.find_section(hub, what, plugin, viewer)
    if not (match.source and hub.plugins[match.plugin].implements("memhub_read")):
        raise MemhubError(f"`{match.name}` cannot be pinned. Name a note, or a section of one.")
    if match.source.state != "indexed":
        raise MemhubError(f"`{match.name}` is {match.source.state}. {match.source.detail}")
    name = pins.SECTION_MARK.join(filter(None, [match.name, section]))
    new, _ = _read(hub, viewer, Pin(match.plugin, name))
    if new.problem:
        raise MemhubError(f"`{name}` cannot be pinned. {new.problem}")
    with editing_names(hub.home, "pinned") as stored:
        others = pinned(hub, viewer)
        if same := [
            each for each in others if each.plugin == new.plugin and _covers(each.name, name)
        ]:
            return same[0]
        # A whole note takes the place of its sections.
        parts = [each for each in others if each.plugin == new.plugin and _covers(name, each.name)]
        free = MAX_CHARS - sum(each.chars for each in others if each not in parts)
        if new.chars > MAX_CHARS:
            raise MemhubError(
                f"`{name}` has {new.chars:,} characters, and all pins together may have "
                f"{MAX_CHARS:,}. Pin one section, as in NOTE#HEADING."
            )
        if new.chars > free:
            raise MemhubError(
                f"The pins are full: `{name}` has {new.chars:,} characters, and {free:,} of "
                f"{MAX_CHARS:,} are free. Pin one section, as in NOTE#HEADING, or unpin something."
            )
        kept = [each for each in stored.get(new.plugin, ()) if not _covers(name, each)]
        stored[new.plugin] = [*kept, name]
    return new


def unpin(hub: Hub, what: str, plugin: str = "", viewer: Session | None = None) -> list[Pin]:
    """Remove the pins that `what` names, even if their note has gone, and return them."""
    listed = [each for each in pinned(hub, viewer) if plugin in ("", each.plugin)]
    typed = pins.SECTION_MARK.join(map(str.strip, sources.SECTION_START.split(what)))
    if not (named := [e for e in listed if _covers(what, e.name) or _covers(typed, e.name)]):
        match, section = sources.find_section(hub, what, plugin, viewer)
        name = pins.SECTION_MARK.join(filter(None, [match.name, section]))
        if not (named := [e for e in listed if e.plugin == match.plugin and _covers(name, e.name)]):
            raise MemhubError(f"`{name}` is not pinned. `memhub pin` lists what is.")
    with editing_names(hub.home, "pinned") as stored:
        for each in named:
            stored[each.plugin] = [name for name in stored[each.plugin] if name != each.name]
    return named


def summary(listed: list[Pin]) -> str:
    """Return a sentence on how much room the pins take."""
    return f"Pins take {sum(each.chars for each in listed):,} of {MAX_CHARS:,} characters."


def problems(hub: Hub) -> Iterator[Problem]:
    """Yield a warning for each pin that conversations are not given."""
    for each in pinned(hub):
        if each.problem:
            fix = "`memhub unpin` removes a pin."
            yield Problem(f"`{each.name}` is pinned, but left out. {each.problem}", fix, "warning")


def _read(hub: Hub, viewer: Session, pin: Pin) -> tuple[Pin, list[Item]]:
    """Return the pin with its text or its problem filled in, and its passages."""
    plugin = hub.plugins.get(pin.plugin)
    if not (plugin and plugin.state == "on" and plugin.implements("memhub_read")):
        return replace(pin, problem=f"{pin.plugin} is not running."), []
    if Muted(load_hub_settings(hub.home)[0].muted.get(pin.plugin, ()))(_source(pin.name)):
        return replace(pin, problem="It is muted."), []
    invoke = partial(hub.dispatcher.invoke, plugin, session=viewer)
    answer = hub.dispatcher.begin(
        plugin, "memhub_read", partial(pins.read_pin, invoke, pin.name)
    ).answer()
    visible = (item for item in answer.value or () if viewer.may_see(item.audience))
    if not (items := list(filter_items(viewer, pin.plugin, visible))):
        return replace(
            pin, problem=str(answer.problem or "It is gone, empty, hidden or forgotten.")
        ), []
    text = mask_for(hub.settings)("\n\n".join(item.text for item in items))
    return replace(pin, text=text, chars=pins.size(items)), items


def _source(name: str) -> str:
    return name.partition(pins.SECTION_MARK)[0]


def _covers(outer: str, inner: str) -> bool:
    """Return True if two names are the same, or the second is a section within the first."""
    mark = pins.SECTION_MARK
    return f"{normalised(inner)}{mark}".startswith(f"{normalised(outer)}{mark}")
