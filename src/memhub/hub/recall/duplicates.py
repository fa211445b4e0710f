"""Finding duplicate items, and items that the model has already seen.

Texts must be equal after normalising. A fuzzier match would merge a fact with its negation.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memhub.api.block import HEADING
from memhub.api.masking import Mask
from memhub.api.session import Agent
from memhub.api.values import Item

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"[t ]\d\d:\d\d[\d:.]*(?: ?(?:z|utc|[+-]\d\d:?\d\d))?"
_SCORE = r"(?:[a-z]+ ?[:=]? ?)?(?:[01]\.\d+|\d{1,3}(?:\.\d+)?%)"
_AGE = (
    r"just now|\d+ ?[a-z]+ ago"
    r"|(?:today|yesterday|\d\d? [a-z]{3}|[a-z]{3} \d\d?)(?:,? \d{4})?(?=\] ?\[[\d.]+%)"
)
_DECORATION = re.compile(
    rf"""^(?:(?:
        [-*+•>](?=\ |$) | \d{{1,3}}[.)](?=\ )
        | [\[(](?-x:{_SCORE}|{_AGE}|{_DATE}(?:{_TIME})?)[\])]:?
        | (?-x:{_DATE}{_TIME}):?
    )\ ?)+""",
    re.VERBOSE,
)

Identity = tuple[str, str, str]


def normalised(text: str) -> str:
    """Return the text without case, extra spaces, or leading bullets, dates and scores."""
    lines = (_DECORATION.sub("", " ".join(line.split())) for line in text.casefold().split("\n"))
    return "\n".join(filter(None, lines))


def identities(item: Item) -> set[Identity]:
    """Return the item's identities. Two items that share one are duplicates."""
    found = {(item.standing, "text", normalised(item.text) or item.text)}
    return found | {(item.standing, "key", item.key)} if item.key else found


def plugin_of(heading: str) -> str:
    """Return the plugin's name in a section's heading."""
    return re.split(r"[]:]", heading.removeprefix("## ["))[0]


class _Section(NamedTuple):
    plugin: str
    standing: str
    text: str
    """Normalised, with a line end on either side."""


class Seen:
    """The text that the model can see: its system prompt, and the blocks of earlier turns.

    It is read from Hermes on each turn, because Hermes undoes turns without telling providers.
    """

    def __init__(self, agent: Agent, mask: Mask) -> None:
        """`mask` is applied to that text, because the items compared with it are masked."""
        texts = (agent.system_prompt() or "", *agent.injected())
        self._newest_first = [section for text in texts for section in _sections(text, mask)][::-1]

    def has(self, plugin: str, item: Item) -> bool:
        """Return True if the model already sees this item, with the same standing."""
        label = f"\n{normalised(item.label)}\n" if item.source and item.label else ""
        for lines in filter(None, map(normalised, (item.text, item.short))):
            needle = f"\n{lines}\n"
            standings = (
                section.standing
                for section in self._newest_first
                if (place := section.text.rfind(needle)) >= 0
                # The same words under another of the plugin's labels are another fact.
                and (section.plugin != plugin or label in section.text[: place + 1])
            )
            # Only the latest copy counts, because the fact may have been retracted since.
            if next(standings, None) == item.standing:
                return True
        return False


@lru_cache(maxsize=128)
def _sections(text: str, mask: Mask) -> tuple[_Section, ...]:
    """Return the sections of an injected block. Any other text is one section, of no plugin."""

    def split() -> Iterator[tuple[str, str, str]]:
        plugin, standing, start = "", "", 0
        for heading in HEADING.finditer(text):
            yield plugin, standing, text[start : heading.start()]
            plugin = plugin_of(heading[0])
            standing, start = heading[1] or "", heading.end()
        yield plugin, standing, text[start:]

    return tuple(
        _Section(plugin, standing, f"\n{normalised(mask(part))}\n")
        for plugin, standing, part in split()
        if part
    )
