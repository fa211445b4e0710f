"""The one question at set-up, which is whether search words may go to the public catalogs."""

from pathlib import Path

import memhub
from memhub_skillsearch.settings import CATALOG_TITLES, FILE_NAME, SkillSearchSettings

KEY = "catalogs"


def question(settings: SkillSearchSettings) -> memhub.Question:
    undecided = _undecided(settings)
    titles = ", ".join(CATALOG_TITLES[key] for key in undecided or CATALOG_TITLES)
    prompt = (
        f"Also search the public skill catalogs ({titles})? A few search words from each"
        " message then leave this machine, and a turn costs up to two model calls."
    )
    chosen_before = not undecided and bool(settings.endpoints)
    return memhub.Question(KEY, prompt, chosen_before, answered=not undecided)


def store(wanted: str | bool, settings: SkillSearchSettings, home: Path) -> None:
    """Save the answer to the catalog question in skillsearch.json.

    The answer applies only to the catalogs that the settings do not mention yet, or to all if each
    is mentioned. A yes changes nothing if each is mentioned and one is already on, so the user's
    own selection stays. Raises `MemhubError` unless `wanted` is a bool.
    """
    if not isinstance(wanted, bool):
        raise memhub.MemhubError(f"Answer `{KEY}` with yes or no.")
    undecided = _undecided(settings)
    if wanted and not undecided and settings.endpoints:
        return  # "Yes" again keeps the user's own choice of catalogs.
    defaults = SkillSearchSettings.model_fields
    chosen = {key: defaults[key].default if wanted else "" for key in undecided or CATALOG_TITLES}
    memhub.update_json(home / FILE_NAME, chosen)


def _undecided(settings: SkillSearchSettings) -> list[str]:
    """Return the catalogs that are on only because the settings do not mention them."""
    return [key for key in CATALOG_TITLES if key not in settings.model_fields_set]
