"""The ledger: the memory entries that have already been published to the other plugins."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memhub import MemhubError, write_text
from memhub_bridge.locking import locked

_FORMAT = 1


@dataclass
class Account:
    """The ledger's record of one memory file."""

    entries: list[str]
    withheld: list[str] = field(default_factory=list)
    """Those of `entries` that a guest wrote, or that a rule kept from some plugin."""

    def __post_init__(self) -> None:
        for texts in (self.entries, self.withheld):
            if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
                raise TypeError("an account holds lists of text")

    def amend(self, gone: list[str], new: list[str]) -> None:
        self.entries = list(dict.fromkeys([e for e in self.entries if e not in gone] + new))
        self.withheld = [entry for entry in self.withheld if entry not in gone]


@dataclass(frozen=True)
class Ledger:
    path: Path

    def read(self) -> dict[str, Account]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > _FORMAT:
                fix = "Upgrade with `memhub install`."
                raise MemhubError(f"{self.path} was written by a newer memhub. {fix}")
            return {name: Account(**fields) for name, fields in stored["stores"].items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise MemhubError(
                f"{self.path} cannot be read ({type(error).__name__}), so outside edits do not "
                "reach the other plugins. Delete it to go on from the files as they are now."
            ) from error

    @contextmanager
    def amending(self) -> Iterator[dict[str, Account]]:
        """Yield the records under a lock, and save them unless the block raises."""
        with locked(self.path):
            accounts = self.read()
            before = _serialised(accounts)
            yield accounts
            if (after := _serialised(accounts)) != before:
                write_text(self.path, after)


def _serialised(accounts: dict[str, Account]) -> str:
    stores = {name: asdict(account) for name, account in accounts.items()}
    return json.dumps({"version": _FORMAT, "stores": stores}, indent=1) + "\n"
