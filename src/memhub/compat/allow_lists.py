"""Reading the lists of the people whom Hermes's gateway lets in."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memhub.api.files import read_text
from memhub.compat.config_file import env_file, read_hermes_config

_SUFFIX = "_ALLOWED_USERS"


def allowed_people(home: Path) -> list[str]:
    """Return each "platform:user_id" that is allowed in .env, config.yaml or by a pairing."""
    people = (
        f"{platform}:{_as_reported(platform, user)}"
        for platform, users in (*_from_env(home), *_from_config(home), *_from_pairing(home))
        for user in _listed(users)
        if user and user != "*"
    )
    return list(dict.fromkeys(people))


def open_platforms(home: Path) -> set[str]:
    """Return the platforms that let in everyone, or everyone in some group or role."""
    found = {platform for platform, users in _from_config(home) if "*" in _listed(users)}
    for key, value in env_file(home).items():
        platform, *setting = re.split("_(?=ALLOW|GROUP_ALLOW)", key, maxsplit=1)
        is_list_of_people = setting == ["ALLOWED_USERS"] and "*" not in _listed(value)
        is_on = value.strip().lower() not in ("", "false", "no", "0")
        if re.search("_(USERS|CHATS|ROLES)$", key) and setting and is_on and not is_list_of_people:
            found.add("every platform" if platform == "GATEWAY" else platform.lower())
    return found


def _as_reported(platform: str, user: str) -> str:
    """Return the id as sessions give it. WhatsApp lists a phone number, but gives an address."""
    if platform == "whatsapp" and re.fullmatch(r"\+?[\d ().-]+", user):
        return re.sub(r"\D", "", user) + "@s.whatsapp.net"
    return user


def _listed(users: object) -> list[str]:
    values = users if isinstance(users, list | dict) else str(users or "").split(",")
    return [str(value).strip() for value in values]


def _from_env(home: Path) -> Iterator[tuple[str, object]]:
    values = env_file(home)
    for key, users in values.items():
        if key == f"GATEWAY{_SUFFIX}":  # It holds for every platform that is set up.
            bots = (name for name in values if name.endswith("_BOT_TOKEN"))
            yield from ((name.removesuffix("_BOT_TOKEN").lower(), users) for name in bots)
        elif key.endswith(_SUFFIX) and not key.endswith(f"_GROUP{_SUFFIX}"):
            platform = key.removesuffix(_SUFFIX).lower()
            yield "qqbot" if platform == "qq" else platform, users


def _from_config(home: Path) -> Iterator[tuple[str, object]]:
    def sections(value: object) -> dict[str, dict[str, object]]:
        found = value.items() if isinstance(value, dict) else ()
        return {name: section for name, section in found if isinstance(section, dict)}

    top = sections(read_hermes_config(home))
    for group in (top, top.get("platforms"), top.get("gateway", {}).get("platforms")):
        for platform, section in sections(group).items():
            yield platform, section.get("allow_from")
            yield platform, sections(section).get("extra", {}).get("allow_from")


def _from_pairing(home: Path) -> Iterator[tuple[str, object]]:
    for folder in ("platforms/pairing", "pairing"):
        for path in sorted((home / folder).glob("*-approved.json")):
            with suppress(OSError, ValueError):  # Hermes takes a broken file for an empty one too.
                yield path.name.removesuffix("-approved.json"), json.loads(read_text(path))
