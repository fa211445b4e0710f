"""Merging every plugin's items into one block that keeps to the budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from memhub.api.block import GAP, choose, decided, lay_out
from memhub.api.values import Item
from memhub.hub.recall.duplicates import Identity, identities

SEEN = "the model already sees it"
NO_ROOM = "no room in the budget"
TOO_WEAK = "too weak"
DUPLICATE = "a duplicate"
MUTED = "muted"
NAMED = "named, not quoted"

IsSeen = Callable[[str, Item], bool]
"""Whether the model already has this item of this plugin."""


@dataclass(frozen=True)
class ItemResult:
    """Whether one item was injected, and if it was left out or changed, why."""

    item: Item
    included: bool
    reason: str = ""
    chars: int = 0
    """The number of its characters that were injected."""


@dataclass
class Part:
    """One plugin's part of the block."""

    name: str
    items: Sequence[Item]
    weight: float = 1.0
    budget: int | None = None
    text: str = ""
    _forms: dict[int, Item] = field(default_factory=dict)
    _identities: dict[int, set[Identity]] = field(default_factory=dict)
    _seen: set[int] = field(default_factory=set)
    _chosen: dict[int, Item] = field(default_factory=dict)
    _refused: dict[int, str] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        """The characters that it takes in the block, with the gap after it."""
        return len(self.text) + len(GAP) if self.text else 0

    def decide(self, is_seen: IsSeen) -> set[Identity]:
        """Quote, name or drop each item. Return the identities of those that the model has seen."""
        self._forms = decided(self.items)
        self._identities = {index: identities(form) for index, form in self._forms.items()}
        self._seen = {
            index
            for index, form in self._forms.items()
            if is_seen(self.name, form)
            or (form is not self.items[index] and is_seen(self.name, self.items[index]))
        }
        return {identity for index in self._seen for identity in self._identities[index]}

    def fill(self, room: int, taken: Mapping[Identity, str], is_seen: IsSeen) -> None:
        """Choose the items for `room`. `taken` maps other parts' identities to a reason to skip."""
        self._refused = dict.fromkeys(self._seen, SEEN)
        own = {each: SEEN for index in self._seen for each in self._within_source(index)}
        candidates = []
        for index in (index for index in self._forms if index not in self._seen):
            reasons = [
                *map(taken.get, self._identities[index]),
                *map(own.get, self._within_source(index)),
            ]
            if reason := next(filter(None, reasons), ""):
                self._refused[index] = reason
            else:
                own |= dict.fromkeys(self._within_source(index), f"{DUPLICATE} of an earlier item")
                candidates.append(index)
        chars = room - len(GAP) if self.budget is None else min(room - len(GAP), self.budget)
        chosen = choose(self.name, [self._forms[index] for index in candidates], chars)
        self._chosen = {}
        for place, form in chosen.items():
            if form.plain and is_seen(self.name, form):  # An earlier turn cut it at the same line.
                self._refused[candidates[place]] = SEEN
            else:
                self._chosen[candidates[place]] = form
        self.text = lay_out(self.name, self._chosen.values())

    def _within_source(self, index: int) -> list[tuple[str, Identity]]:
        """Return the item's identities within its source. Two sources' equal texts differ."""
        source = self._forms[index].source
        return [(source if each[1] == "text" else "", each) for each in self._identities[index]]

    def claims(self) -> dict[Identity, str]:
        """Map each chosen item's identities to the reason to report when a duplicate is dropped."""
        reason = f"{DUPLICATE} of an item from {self.name}"
        return {each: reason for index in self._chosen for each in self._identities[index]}

    def results(self) -> list[ItemResult]:
        return [self._result(index, item) for index, item in enumerate(self.items)]

    def _result(self, index: int, item: Item) -> ItemResult:
        if form := self._chosen.get(index):
            if item.decision == "name":
                return ItemResult(item, True, NAMED, len(form.text))
            change = "in its shorter form" if form.text == item.short else "cut to fit"
            return ItemResult(item, True, "" if form.text == item.text else change, len(form.text))
        if index in self._refused:
            return ItemResult(item, False, self._refused[index])
        if item.aside and not (self._chosen and index in self._forms):
            return ItemResult(item, False, "it never goes in alone")
        return ItemResult(item, False, NO_ROOM if index in self._forms else TOO_WEAK)


def merge(parts: Sequence[Part], budget: int, is_seen: IsSeen = lambda *_: False) -> str:
    """Return the block: the items that are strong enough, unseen and unique, cut to the budget.

    The items must have been `sanitized`.
    """
    seen = {part.name: part.decide(is_seen) for part in parts}

    def fill(part: Part, room: int, others: Sequence[Part]) -> None:
        taken = {each: why for other in others for each, why in other.claims().items()}
        taken |= {each: SEEN for name in seen if name != part.name for each in seen[name]}
        part.fill(room, taken, is_seen)

    room = budget + len(GAP)  # The last part has no gap after it.
    for place, part in enumerate(parts):
        fill(part, room, parts[:place])
    if sum(part.cost for part in parts) > room:
        split = shares([part.cost for part in parts], [part.weight for part in parts], room)
        for place, part in enumerate(parts):
            fill(part, split[place], parts[:place])
        # Whole items rarely fill a share exactly, so offer the leftover room to each part.
        for part in sorted(parts, key=lambda part: -part.weight):
            others = [other for other in parts if other is not part]
            fill(part, room - sum(other.cost for other in others), others)
    return GAP.join(part.text for part in parts if part.text)


def shares(wants: Sequence[int], weights: Sequence[float], room: int) -> list[int]:
    """Split `room` by weight. A part that wants less than its share leaves the rest to others."""
    split = [0] * len(wants)
    waiting = sorted(range(len(wants)), key=lambda place: wants[place] / weights[place])
    while waiting:
        total = sum(weights[place] for place in waiting)
        place = waiting.pop(0)
        split[place] = min(wants[place], int(room * weights[place] / total))
        room -= split[place]
    return split
