"""The cues that ship with skillsearch for Hermes's own skills."""

import json
from functools import cache
from importlib.resources import files


def shipped_cues(digest: str) -> list[str]:
    """Return the cues for the SKILL.md with this `text_digest`. An edited skill has none."""
    return _by_digest().get(digest, [])


@cache
def _by_digest() -> dict[str, list[str]]:
    skills = json.loads(files(__package__).joinpath("cues.json").read_bytes())["skills"]
    return {skill["digest"]: skill["cues"] for skill in skills.values()}
