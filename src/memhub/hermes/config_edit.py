"""Changing one setting in config.yaml, and leaving its comments and layout alone."""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.files import read_text, write_text
from memhub.compat.config_file import parse_config, read_hermes_config

Value = str | list[str]


def read_section(home: Path, section: str) -> dict[str, Any]:
    settings = read_hermes_config(home).get(section) or {}
    if not isinstance(settings, dict):
        raise SettingsError(f"{home / 'config.yaml'}: `{section}` must hold `key: value` settings.")
    return settings


def set_value(home: Path, section: str, key: str, value: Value) -> None:
    """Set `section.key`. Raises `SettingsError` if that would change any other setting."""
    settings = read_section(home, section)
    if (settings.get(key) or None) == (value or None):
        return
    path = home / "config.yaml"
    lines = read_text(path).splitlines(keepends=True) if path.exists() else []
    wanted = _without_empty(read_hermes_config(home) | {section: settings | {key: value}}, section)
    # ruamel.yaml keeps comments but not all layout, so it is given only the section if possible.
    for start, end in (_find_section(lines, section), (0, len(lines))):
        before = "".join(line.removesuffix("\n") + "\n" for line in lines[:start])
        with suppress(SettingsError):
            edited = _edited("".join(lines[start:end]), section, key, value)
            text = before + edited + "".join(lines[end:])
            if _without_empty(parse_config(text, path), section) == wanted:
                write_text(path, text)
                return
    raise SettingsError(
        f"{path} cannot be edited safely. Set `{section}.{key}: {json.dumps(value)}` by hand."
    )


def _find_section(lines: list[str], section: str) -> tuple[int, int]:
    """Return the range of a top-level section's lines, which is empty if there is none."""
    start = next((n for n, line in enumerate(lines) if line.startswith(f"{section}:")), len(lines))
    end = next((n for n in range(start + 1, len(lines)) if lines[n][0].isalpha()), len(lines))
    # Blank lines and comments at the end are about the next section.
    while end > start and lines[end - 1][0] in "#\n":
        end -= 1
    return start, end


def _edited(text: str, section: str, key: str, value: Value) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml, output = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    # Keep the indentation of the section's keys, and of the items in its lists.
    indents = [(len(line) - len(line.lstrip()), line.lstrip()) for line in text.splitlines()]
    keys = next((n for n, line in indents if n and line[:1] not in ("", "#", "-")), 2)
    items = next((n - keys for n, line in indents if line.startswith("- ")), keys)
    yaml.indent(mapping=keys, sequence=max(items, 0) + 2, offset=max(items, 0))
    try:
        config = yaml.load(text) or {}
    except YAMLError as error:
        raise SettingsError(str(error)) from None
    settings = config[section] = config.get(section) or {}
    old = settings.get(key)
    if not (isinstance(old, list) and isinstance(value, list)):
        settings[key] = value
    elif value or settings[key].fa.flow_style():
        if not old:
            settings[key].fa.set_flow_style()
        # The list is changed in place, which keeps the comments of the items that stay.
        for name in [name for name in old if name not in value]:
            del old[old.index(name)]
        old.extend([name for name in value if name not in old])
    else:
        del settings[key]
    if not settings:
        del config[section]
    if config:
        yaml.dump(config, output)
    return output.getvalue()


def _without_empty(config: dict[str, Any], section: str) -> dict[str, Any]:
    """Return the config in a form where an empty list equals a missing one."""
    settings = config.get(section) or {}
    return config | {section: {key: value for key, value in settings.items() if value != []}}
