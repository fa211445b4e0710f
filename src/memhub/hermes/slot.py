"""Taking Hermes's memory slot, and giving it back."""

import io
import re
import shutil
from pathlib import Path

from memhub._errors import SettingsError
from memhub._files import read_text, write_text
from memhub._hermes_config import read_hermes_config

NAME = "memhub"
_SHIM_FILES = ("__init__.py", "cli.py", "plugin.yaml")


def shim_dir(home: Path) -> Path:
    return home / "plugins" / NAME


def write_shim(home: Path) -> None:
    shim_dir(home).mkdir(parents=True, exist_ok=True)
    for name in _SHIM_FILES:
        shutil.copyfile(Path(__file__).parent / "shim" / name, shim_dir(home) / name)


def remove_shim(home: Path) -> None:
    folder = shim_dir(home)
    for name in _SHIM_FILES:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def holder(home: Path) -> str:
    """The provider that config.yaml names."""
    memory = read_hermes_config(home).get("memory") or {}
    if not isinstance(memory, dict):
        raise SettingsError(f"{home / 'config.yaml'}: `memory` must hold `key: value` settings.")
    return str(memory.get("provider") or "").strip()


def give_to(home: Path, provider: str) -> None:
    """Set `memory.provider`, and change nothing else in config.yaml."""
    if holder(home) == provider:
        return
    path = home / "config.yaml"
    text = read_text(path) if path.exists() else ""
    config = read_hermes_config(home)
    wanted = config | {"memory": (config.get("memory") or {}) | {"provider": provider}}
    value = provider if re.fullmatch(r"[A-Za-z_][\w.-]*", provider) else f"'{provider}'"
    # A round trip keeps comments but not layout, so it is for the unusual file only.
    for edit in (_edit_lines, _round_trip):
        if _parses_as(edited := edit(text, value), wanted):
            write_text(path, edited)
            return
    raise SettingsError(f"{path} cannot be edited safely. Set `memory.provider: {value}` by hand.")


def _edit_lines(text: str, value: str) -> str:
    text += "\n" if text and not text.endswith("\n") else ""
    section = re.search(r"^memory:[ \t]*(?:#.*)?\n((?:(?:[ \t#].*)?\n)*)", text, re.MULTILINE)
    if not section:
        return f"{text}memory:\n  provider: {value}\n"
    first = re.search(r"^( +)[^\s#]", section[1], re.MULTILINE)
    key = f"{first[1] if first else '  '}provider:"
    line = re.compile(rf"^{key}.*?([ \t]+#.*)?$", re.MULTILINE)
    body, found = line.subn(lambda match: f"{key} {value}{match[1] or ''}", section[1], count=1)
    body = body if found else f"{key} {value}\n{body}"
    return text[: section.start(1)] + body + text[section.end(1) :]


def _round_trip(text: str, value: str) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml, edited = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    try:
        config = yaml.load(text) or {}
    except YAMLError:
        return text
    config["memory"] = config.get("memory") or {}
    config["memory"]["provider"] = value.strip("'")
    yaml.dump(config, edited)
    return edited.getvalue()


def _parses_as(text: str, wanted: object) -> bool:
    import yaml

    try:
        # PyYAML lets a second `memory` key replace the first, which would strand the user's own.
        keys = [key.value for key, _ in getattr(yaml.compose(text), "value", ())]
        return keys.count("memory") == 1 and bool(yaml.safe_load(text) == wanted)
    except yaml.YAMLError:
        return False
