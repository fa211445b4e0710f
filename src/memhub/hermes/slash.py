"""`/memhub` in a chat: finding out who sent it, and answering nobody but the owner."""

import asyncio
import logging
import re
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any

from memhub.api.commands import qualify_commands
from memhub.api.hub_settings import load_hub_settings
from memhub.api.masking import mask_secrets
from memhub.api.session import Session
from memhub.compat.profiles import profile_home
from memhub.hermes import slash_commands
from memhub.hermes.sessions import opening_session
from memhub.hub.access import identify
from memhub.manage.escaping import printable
from memhub.manage.installed_hermes import InstalledHermes

log = logging.getLogger("memhub")

REFUSAL = "/memhub answers only the owner, in a direct chat."

# The packages through which Hermes serves the person at this machine, and their platforms.
_LOCAL_CALLERS = {"cli": "cli", "tui_gateway": "tui"}
_SENDER_FIELDS = ("user_id", "user_id_alt", "chat_id", "chat_name", "chat_type")
# These would end the code block, mention someone, or make the gateway attach a file or picture.
_MARKUP = re.compile(r"`(?=`)|!(?=\[)|\[(?=\[)|<(?=[a-z@!#])|@(?=everyone|here)|MEDIA(?=:)", re.I)


def answer(text: str, caller: str, event: Any) -> str | Awaitable[str]:
    """Return the reply to `/memhub TEXT`, or a refusal unless an owner sent it in private.

    Hermes does not tell a handler who the sender is. That is worked out from `caller`, the module
    that called the handler, and from `event`, the gateway's last message.
    """
    if event is None and (platform := _LOCAL_CALLERS.get(caller.partition(".")[0])):
        return _reply(Session(profile_home(""), platform=platform), text)
    if session := _owner_session(event, text):
        # The gateway may call on its event loop, which every other chat needs.
        return asyncio.to_thread(lambda: _as_code(_reply(session, text)))
    return REFUSAL


def _owner_session(event: Any, text: str) -> Session | None:
    try:
        # A task inherits the event of the one that started it, which may be another message.
        if not event or (event.get_command(), event.get_command_args().strip()) != ("memhub", text):
            return None
        source = event.source
        details = {field: getattr(source, field, None) for field in _SENDER_FIELDS}
        home = profile_home(getattr(source, "profile", None) or "")
        session = opening_session(home, "", details | {"platform": source.platform.value})
        is_direct = session.user_id and session.chat_type == "dm"
        is_owner = is_direct and identify(session, load_hub_settings(home)[0]).owner
        return session if is_owner else None
    except Exception:
        log.warning("Cannot tell who sent /memhub", exc_info=True)
        return None


def _reply(session: Session, text: str) -> str:
    session = replace(session, id="slash", door="cli", agent=InstalledHermes(session.home))
    lines = map(printable, slash_commands.reply(session, text))
    return qualify_commands("\n".join(lines), session.home)


def _as_code(text: str) -> str:
    """Return the reply as a code block, with secrets masked and markup made harmless."""
    plain = _MARKUP.sub(lambda match: match[0] + "\N{ZERO WIDTH SPACE}", mask_secrets(text))
    return f"```\n{plain}\n```"
