"""From every plugin's items to one block that keeps to the budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from memhub._block import GAP, choose, lay_out
from memhub._values import Item
from memhub.hub.recall.duplicates import Identity, identities

SEEN = "the model already sees it"
NO_ROOM = "no room in the budget"


@dataclass(frozen=True)
class Fate:
    """What became of one item."""

    item: Item
    included: bool
    reason: str = ""


@dataclass
class Part:
    """One plugin's part of the block."""

    name: str
    items: Sequence[Item]
    weight: float = 1.0
    text: str = ""
    _marks: list[set[Identity]] = field(default_factory=list)
    _chosen: dict[int, Item] = field(default_factory=dict)
    _refused: dict[int, str] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        return len(self.text) + len(GAP) if self.text else 0

    def fill(self, room: int, taken: Mapping[Identity, str], seen: Callable[[Item], bool]) -> None:
        """Choose afresh. `taken` gives the reason for each identity that is spoken for."""
        taken = dict(taken)
        self._refused = {}
        for index, marks in enumerate(self._marks):
            if reason := next((taken[mark] for mark in marks if mark in taken), ""):
                self._refused[index] = reason
            else:
                taken |= dict.fromkeys(marks, "a duplicate of an earlier item")
        open_ = [index for index in range(len(self.items)) if index not in self._refused]
        chosen = choose(self.name, [self.items[index] for index in open_], room - len(GAP))
        self._chosen = {}
        for place, form in chosen.items():
            if form.plain and seen(form):  # It was cut at the same line in an earlier turn.
                self._refused[open_[place]] = SEEN
            else:
                self._chosen[open_[place]] = form
        self.text = lay_out(self.name, self._chosen.values())

    def claims(self) -> dict[Identity, str]:
        reason = f"a duplicate of an item from {self.name}"
        return {mark: reason for index in self._chosen for mark in self._marks[index]}

    def fates(self) -> list[Fate]:
        return [self._fate(index, item) for index, item in enumerate(self.items)]

    def _fate(self, index: int, item: Item) -> Fate:
        if form := self._chosen.get(index):
            change = "in its shorter form" if form.text == item.short else "cut to fit"
            return Fate(item, True, "" if form.text == item.text else change)
        alone = "it never goes in alone" if item.aside and not self._chosen else NO_ROOM
        return Fate(item, False, self._refused.get(index, alone))


def merge(
    parts: Sequence[Part], budget: int, seen: Callable[[Item], bool] = lambda item: False
) -> str:
    """Fill each part, and return the block. The items must have been `defused`."""
    told: dict[Identity, str] = {}
    for part in parts:
        part._marks = [identities(item) for item in part.items]
        for item, marks in zip(part.items, part._marks, strict=True):
            if seen(item):
                told |= dict.fromkeys(marks, SEEN)

    def fill(part: Part, room: int, rivals: Sequence[Part]) -> None:
        taken = {mark: why for rival in rivals for mark, why in rival.claims().items()}
        part.fill(room, taken | told, seen)

    room = budget + len(GAP)  # The last part has no gap after it.
    for place, part in enumerate(parts):
        fill(part, room, parts[:place])
    if sum(part.cost for part in parts) > room:
        split = shares([part.cost for part in parts], [part.weight for part in parts], room)
        for place, part in enumerate(parts):
            fill(part, split[place], parts[:place])
        # Whole items rarely fill a share, so pass what is left around.
        for part in sorted(parts, key=lambda part: -part.weight):
            others = [other for other in parts if other is not part]
            fill(part, room - sum(other.cost for other in others), others)
    return GAP.join(part.text for part in parts if part.text)


def shares(wants: Sequence[int], weights: Sequence[float], room: int) -> list[int]:
    """Split by weight. One that wants less than its share leaves the rest to the others."""
    split = [0] * len(wants)
    waiting = sorted(range(len(wants)), key=lambda place: wants[place] / weights[place])
    while waiting:
        total = sum(weights[place] for place in waiting)
        place = waiting.pop(0)
        split[place] = min(wants[place], int(room * weights[place] / total))
        room -= split[place]
    return split
