"""The turns on record, as far as one person may see them."""

from collections.abc import Iterator

from memhub.api.audience import Audience
from memhub.api.hub_settings import load_hub_settings
from memhub.api.session import Session
from memhub.hub.access import identify
from memhub.hub.records import Record, Records


def recorded_turns(viewer: Session) -> Iterator[Record]:
    """Yield the turns of the viewer's home, newest first.

    A turn has `trial` set if it came from `memhub prefetch` or the dashboard. It has `private` set
    if it is from a chat that the viewer may not read, and then holds none of that chat's text.
    """
    may_see = identify(viewer, load_hub_settings(viewer.home)[0]).may_see

    def is_visible(audience: object) -> bool:
        return not audience or may_see(Audience.from_json(audience), on_request=True)

    for turn in Records(viewer.home).newest_first():
        if turn["kind"] != "turn":
            continue
        turn["trial"] = turn["door"] == "cli"
        turn["private"] = not is_visible(turn.get("audience") or _audience_of(turn["who"], viewer))
        for outcome in turn["plugins"].values():
            outcome["items"] = [i for i in outcome["items"] if is_visible(i.get("audience"))]
            if turn["private"]:
                outcome.update(items=[], notes=[], left_out=[])
        yield turn | {"query": ""} if turn["private"] else turn


def _audience_of(who: str, viewer: Session) -> object:
    """Return the audience of an older record, which only says "telegram:42 in a dm" or "cli"."""
    person, _, chat_type = who.partition(" in a ")
    platform, _, user_id = person.partition(":")
    speaker = Session(viewer.home, platform=platform, user_id=user_id, chat_type=chat_type)
    return speaker.chat_audience.to_json()
