"""Trying a message, to see what a new chat would be given for it."""

from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.host import Host
from memhub.api.memories import FILES
from memhub.compat.config import section
from memhub.hub import Hub
from memhub.manage import maintenance
from memhub.manage.hubs import started
from memhub.manage.installed_hermes import InstalledHermes

_SWITCHES = {"memory": "memory_enabled", "user": "user_profile_enabled"}


class _NewChat(InstalledHermes):
    """Hermes at the start of a chat, when its system prompt holds MEMORY.md and USER.md."""

    def system_prompt(self) -> str:
        host = Host(self._home, self._home)
        config = section(host.hermes_config(), "memory")
        targets = [target for target in FILES if config.get(_SWITCHES[target], True)]
        return "\n".join(entry for each in targets for entry in host.memory_entries(each) or ())


def try_message(hub: Hub, text: str, **who: str) -> dict[str, Any]:
    """Return the block for a message, and what each plugin did. `who` are a session's fields."""
    with started(hub, read_only=True, agent=_NewChat(hub.home), **who):
        recall = hub.prefetch(text)
        kept_out = hub.conversation and hub.conversation.kept_out()
    if recall.refusal:
        raise MemhubError(recall.refusal)
    inactive = maintenance.inactive(hub)
    return {"text": recall.text, **recall.as_json(), "kept_out": kept_out, "inactive": inactive}
