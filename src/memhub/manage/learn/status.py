"""What `memhub status` and `memhub cost` say about learning."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.values import Problem
from memhub.hub import Hub
from memhub.manage.learn.ledger import open_ledger, record_consent
from memhub.manage.learn.model import model_of


def usage(home: Path, first_day: date) -> list[dict[str, Any]]:
    """Return the requests and tokens that learning used, by day and kind."""
    with open_ledger(home) as ledger:
        return ledger.usage(first_day)


def learning_problems(hub: Hub) -> Iterator[Problem]:
    """Yield a line on background learning if it is on, and on why it last stopped early."""
    try:
        kinds = ["cues"] * hub.settings.learn_cues + ["facts"] * bool(record_consent(hub))
        if not kinds:
            return
        if not (model := model_of(hub)):
            fix = "Choose one in Hermes, or set `model` in memhub.json."
            yield Problem("Learning is on, but there is no model.", fix, "warning")
            return
        yield Problem(f"Learning {' and '.join(kinds)} with {model.name}.", level="note")
        with open_ledger(hub.home) as ledger:
            if stopped := ledger.get("stopped"):
                yield Problem("Learning has stopped.", stopped, "warning")
    except (MemhubError, OSError) as error:
        yield Problem(str(error), level="warning")
