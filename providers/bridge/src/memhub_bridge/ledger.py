"""The ledger: the memory entries that have already been published to the other plugins."""

from pydantic import BaseModel

from memhub_bridge.state_file import StateFile


class Published(BaseModel):
    """The ledger's record of one memory file."""

    entries: list[str]
    withheld: list[str] = []
    """The entries that a guest wrote, or that a rule kept from some plugin."""

    def update(self, gone: list[str], new: list[str]) -> None:
        self.entries = list(dict.fromkeys([e for e in self.entries if e not in gone] + new))
        self.withheld = [entry for entry in self.withheld if entry not in gone]


class Records(BaseModel):
    stores: dict[str, Published] = {}


class Ledger(StateFile[Records]):
    shape = Records
    if_unreadable = (
        "so outside edits do not reach the other plugins. "
        "Delete it to go on from the files as they are now."
    )
