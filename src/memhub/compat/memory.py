"""What Hermes does to a memory entry on its way to a prompt or a provider."""

import logging

from memhub.compat.features import find, has_hermes

log = logging.getLogger("memhub")


def objection(entry: str) -> str | None:
    """Return the reason why Hermes would hide this entry from its prompt, or None."""
    if scan := find("tools.memory_tool", "_scan_memory_content"):
        return scan(entry) or None
    if has_hermes():
        log.warning("This Hermes has no memory scanner that memhub knows.")
    return None


def redact(text: str) -> str:
    """Return the text as Hermes hands it to a provider. From 0.22 on, secrets are masked."""
    mask = find("agent.memory_manager", "_redact_for_provider") if text else None
    return str(mask(text)) if mask else text
