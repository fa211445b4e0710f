"""Who people are on Hermes's gateway, and where its scheduled jobs deliver."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memhub.compat.features import find

log = logging.getLogger("memhub")

_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")


def aliases(platform: str, details: Mapping[str, Any]) -> list[str]:
    """Return a person's other ids. Display names are left out, since anyone can choose one."""
    found = [details.get("user_id_alt")]
    if platform in ("whatsapp", "whatsapp_cloud"):
        expand = find("gateway.whatsapp_identity", "expand_whatsapp_aliases")
        for number in sorted(expand(str(details.get("user_id") or ""))) if expand else ():
            found += [number, f"+{number}", f"{number}@s.whatsapp.net", f"{number}@lid"]
    # Hermes names a Discord DM after the account's unique user name. A name made of digits
    # is left out, because it could pass for somebody else's id.
    is_discord_dm = platform == "discord" and details.get("chat_type") == "dm"
    if is_discord_dm and not str(details.get("chat_name")).isdigit():
        found.append(details.get("chat_name"))
    return [str(alias) for alias in found if alias]


def delivery_targets(home: Path, session_id: str) -> list[tuple[str, str]] | None:
    """Return each platform and chat that this scheduled run posts to, or None if unknown."""
    try:
        announced = _announced_target()
        if not (home / "cron" / "jobs.json").exists():  # A program that runs jobs of its own.
            return announced
        # Hermes announces only the first target, and none to a provider in another process.
        named = _CRON_SESSION.fullmatch(session_id)
        if not (job := named and find("cron.jobs", "get_job")(named[1])):
            return None
        resolve = find("cron.scheduler", "_resolve_delivery_targets")
        # A failure report can quote the model too.
        on_failure = job | {"deliver": job.get("failure_deliver")}
        targets = [*resolve(job), *resolve(on_failure)]
        stored = [(each["platform"].lower(), str(each["chat_id"])) for each in targets]
        return list(dict.fromkeys([*(announced or ()), *stored]))
    except Exception:
        log.warning("Cannot tell where the scheduled run %s delivers", session_id, exc_info=True)
        return None


def _announced_target() -> list[tuple[str, str]] | None:
    if not (read := find("gateway.session_context", "get_session_env")):
        return None
    if (platform := read("HERMES_CRON_AUTO_DELIVER_PLATFORM", None)) is None:
        return None
    return [(platform.lower(), read("HERMES_CRON_AUTO_DELIVER_CHAT_ID"))] if platform else []
