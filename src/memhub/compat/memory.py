"""What Hermes does to a memory entry on its way to a prompt or a provider."""

import logging
from pathlib import Path

from memhub.compat.features import find, has_hermes

log = logging.getLogger("memhub")

# Hermes's own scanner has this pattern too, and refuses a plugin that spells it out. A bundle
# always runs beside Hermes, so it leaves the file out and uses Hermes's pattern.
OVERRIDE_PATTERN_FILE = Path(__file__).with_name("override_pattern.txt")


def override_patterns() -> list[str]:
    """Return regular expressions for text that claims to replace the system prompt."""
    if OVERRIDE_PATTERN_FILE.exists():
        return OVERRIDE_PATTERN_FILE.read_text(encoding="utf-8").splitlines()
    table = find("tools.threat_patterns", "_PATTERNS") or find(
        "tools.skills_guard", "THREAT_PATTERNS"
    )
    patterns = [row[0] for row in table or () if row[1] == "sys_prompt_override"]
    if not patterns:
        log.warning("This Hermes has no pattern for prompt overrides that memhub knows.")
    return patterns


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
