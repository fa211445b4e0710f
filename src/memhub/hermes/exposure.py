"""What `memhub status` says about owners, and about what Hermes itself shows to guests."""

import json
from collections.abc import Iterator
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import HubSettings, load_hub_settings
from memhub.api.memory_file import FILES, MemoryFile
from memhub.api.values import Problem
from memhub.compat.allow_lists import allowed_people, open_platforms
from memhub.compat.config import section
from memhub.compat.config_file import read_hermes_config
from memhub.history.origins import speakers


def exposure_problems(home: Path) -> Iterator[Problem]:
    """Yield advice on grouping `owners`, and a warning for each of Hermes's own gaps."""
    try:
        settings, _ = load_hub_settings(home)
        platforms = guest_platforms(home, settings)
        gaps = list(_gaps(home, platforms)) if platforms else []
    except MemhubError:
        return  # The status reports an unreadable file elsewhere.
    if len(settings.owners) > 1 and not settings.has_grouped_owners:
        grouped = json.dumps({"me": list(settings.owners)})
        yield Problem(
            f"Each id in `owners` is a person of its own, and {settings.first_owner} is the person "
            "at the terminal. They do not see each other's direct chats.",
            f'Only if they are all you, put in memhub.json: "owners": {grouped}',
            "note",
        )
    for gap, fix in gaps:
        message = f"Guests can write on {', '.join(platforms)}, and Hermes itself {gap}."
        yield Problem(message, f"To stop that, {fix} in config.yaml.", "warning")


def guest_platforms(home: Path, settings: HubSettings) -> list[str]:
    """Return the platforms on which someone who is no owner may write to Hermes, or has."""
    allowed = (id_ for id_ in allowed_people(home) if not settings.owner_with([id_]))
    seen = (each for each in speakers(home) if each.ids and not settings.owner_with(each.ids))
    found = {id_.partition(":")[0] for id_ in allowed} | open_platforms(home)
    return sorted(found | {each.platform for each in seen if each.chat_audience.kind != "local"})


def _gaps(home: Path, platforms: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each way in which Hermes itself shows memory to guests, and the setting to stop it."""
    config = read_hermes_config(home)
    for file in (MemoryFile(home, target) for target in FILES):
        if file.is_enabled():
            yield f"shows {file.path.name} to every chat", f"set `memory.{file.switch}: false`"

    def has_history_tool(platform: str) -> bool:
        toolsets = str(section(config, "platform_toolsets").get(platform) or "hermes-default")
        return "session_search" in toolsets or "hermes-" in toolsets

    is_disabled = "session_search" in str(section(config, "agent").get("disabled_toolsets"))
    if not is_disabled and any(map(has_history_tool, platforms)):
        yield (
            "lets its session_search tool read everyone's chats",
            "add session_search to `agent.disabled_toolsets`",
        )
    defaults = {"group_sessions_per_user": True, "thread_sessions_per_user": False}
    if shared := [f"`{key}: true`" for key in defaults if not config.get(key, defaults[key])]:
        yield (
            "replays what was recalled for one person to all who share their session",
            f"set {' and '.join(shared)}",
        )
