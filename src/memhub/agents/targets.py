"""Where each agent keeps its user settings."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from memhub.api.errors import MemhubError


@dataclass(frozen=True)
class Target:
    title: str
    server_file: Path
    hook_file: Path | None = None
    next_step: str = "Restart it."
    hooks_off: tuple[Path, tuple[str, ...], bool] | None = None
    """The file, the key and the value with which a user turns all hooks off."""


def find_target(agent: str) -> Target:
    claude, codex = _folder("CLAUDE_CONFIG_DIR", "~/.claude"), _folder("CODEX_HOME", "~/.codex")
    gemini = _folder("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"
    targets = {
        "claude-code": Target(
            "Claude Code",
            _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
            claude / "settings.json",
            hooks_off=(claude / "settings.json", ("disableAllHooks",), True),
        ),
        "codex": Target(
            "Codex",
            codex / "config.toml",
            codex / "hooks.json",
            "Start `codex` and trust the new hook when it asks: until then, it does not run.",
            (codex / "config.toml", ("features", "hooks"), False),
        ),
        "gemini": Target(
            "Gemini CLI",
            gemini,
            gemini,
            "Restart it. It runs hooks and MCP servers only in folders that you trust.",
            (gemini, ("hooksConfig", "enabled"), False),
        ),
        "cursor": Target("Cursor", Path.home() / ".cursor/mcp.json"),
        "claude-desktop": Target(
            "Claude Desktop", _application_data() / "Claude/claude_desktop_config.json"
        ),
    }
    if agent not in targets:
        raise MemhubError(f"There is no agent `{agent}`. Name one of: {', '.join(targets)}.")
    return targets[agent]


def _application_data() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return _folder("APPDATA", "~/AppData/Roaming")
    return _folder("XDG_CONFIG_HOME", "~/.config")


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
