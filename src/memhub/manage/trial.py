"""Trying a message, to see what a new chat would be given for it."""

from contextlib import suppress
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.memory_file import FILES, MemoryFile
from memhub.compat.tools import configured_tools
from memhub.hub import Hub
from memhub.manage import maintenance
from memhub.manage.hubs import started, terminal_session
from memhub.manage.installed_hermes import InstalledHermes


class _NewChat(InstalledHermes):
    """Hermes at the start of a chat, when its system prompt holds MEMORY.md and USER.md."""

    def system_prompt(self) -> str:
        files = (MemoryFile(self._home, target) for target in FILES)
        with suppress(MemhubError):  # The status reports a file or setting that cannot be read.
            return "\n".join(e for file in files if file.is_enabled() for e in file.entries())
        return ""

    def tool_names(self) -> frozenset[str] | None:
        return configured_tools("cli")


def try_message(hub: Hub, text: str, **who: Any) -> dict[str, Any]:
    """Return the block for a message, and what each plugin did. `who` are a session's fields."""
    with started(hub, terminal_session(hub.home, agent=_NewChat(hub.home), **who), read_only=True):
        recall = hub.prefetch(text)
        kept_out = hub.conversation and hub.conversation.kept_out()
    if recall.refusal:
        raise MemhubError(recall.refusal)
    inactive = maintenance.inactive(hub)
    return {"text": recall.text, **recall.as_json(), "kept_out": kept_out, "inactive": inactive}
