"""Changing one setting in config.yaml, and leaving its comments and layout alone."""

import io
import json
import re
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.files import read_text, write_text
from memhub.compat.config_file import read_hermes_config

Value = str | list[str]


def read_section(home: Path, section: str) -> dict[str, Any]:
    settings = read_hermes_config(home).get(section) or {}
    if not isinstance(settings, dict):
        raise SettingsError(f"{home / 'config.yaml'}: `{section}` must hold `key: value` settings.")
    return settings


def read_list(home: Path, section: str, key: str) -> list[str]:
    names = read_section(home, section).get(key) or []
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise SettingsError(f"{home / 'config.yaml'}: `{section}.{key}` must be a list of names.")
    return names


def set_value(home: Path, section: str, key: str, value: Value) -> None:
    settings = read_section(home, section)
    if (settings.get(key) or None) == (value or None):
        return
    path = home / "config.yaml"
    text = read_text(path) if path.exists() else ""
    wanted = read_hermes_config(home) | {section: settings | {key: value}}
    # A round trip keeps comments but not layout, so it is for the unusual file only.
    for edit in (_edit_lines, _round_trip):
        if _parses_as(edited := edit(text, section, key, value), wanted, section):
            write_text(path, edited)
            return
    raise SettingsError(
        f"{path} cannot be edited safely. Set `{section}.{key}: {_inline(value)}` by hand."
    )


def _inline(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return value if re.fullmatch(r"[A-Za-z_][\w./-]*", value) else json.dumps(value)


def _edit_lines(text: str, section: str, key: str, value: Value) -> str:
    text += "\n" if text and not text.endswith("\n") else ""
    found = re.search(rf"^{section}:[ \t]*(?:#.*)?\n((?:(?:[ \t#].*)?\n)*)", text, re.MULTILINE)
    if not found:
        return f"{text}{section}:\n{_edit_body('', key, value)}"
    body = _edit_body(found[1], key, value)
    is_emptied = found[0] == f"{section}:\n{found[1]}" and not body.strip()
    return text[: found.start(0 if is_emptied else 1)] + body + text[found.end() :]


def _edit_body(body: str, key: str, value: Value) -> str:
    """A new list has an item on each line, and such a list goes when its last item does."""
    first = re.search(r"^( +)[^\s#]", body, re.MULTILINE)
    indent = first[1] if first else "  "
    entry = re.search(
        rf"^{indent}{key}:.*?(?P<comment>[ \t]+#.*)?\n(?P<items>(?:(?: *(?:#.*)?\n)* +- .*\n)*)",
        body,
        re.MULTILINE,
    )
    if not entry and isinstance(value, list):
        return f"{indent}{key}:\n{_edit_items('', value, indent * 2)}{body}"
    if not entry:
        return f"{indent}{key}: {_inline(value)}\n{body}"
    if not (entry["items"] and isinstance(value, list)):
        lines = f"{indent}{key}: {_inline(value)}{entry['comment'] or ''}\n"
    elif value:
        heading = body[entry.start() : entry.start("items")]
        lines = heading + _edit_items(entry["items"], value, indent)
    else:
        lines = ""
    return body[: entry.start()] + lines + body[entry.end() :]


def _edit_items(lines: str, names: list[str], indent: str) -> str:
    kept, missing = "", list(names)
    for line in lines.splitlines(keepends=True):
        if item := re.match(r"""( +)- +["']?([^\s"']*)""", line):
            indent = item[1]
            if item[2] not in missing:
                continue
            missing.remove(item[2])
        kept += line
    return kept + "".join(f"{indent}- {_inline(name)}\n" for name in missing)


def _round_trip(text: str, section: str, key: str, value: Value) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml, edited = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    try:
        config = yaml.load(text) or {}
    except YAMLError:
        return text
    config[section] = config.get(section) or {}
    config[section][key] = value
    yaml.dump(config, edited)
    return edited.getvalue()


def _parses_as(text: str, wanted: dict[str, Any], section: str) -> bool:
    import yaml

    def without_empty_lists(config: dict[str, Any]) -> dict[str, Any]:
        settings = config.get(section) or {}
        return config | {section: {key: each for key, each in settings.items() if each != []}}

    try:
        # PyYAML lets a repeated section replace the first, which would strand the user's own.
        keys = [key.value for key, _ in getattr(yaml.compose(text), "value", ())]
        edited = yaml.safe_load(text) or {}
    except yaml.YAMLError:
        return False
    return keys.count(section) <= 1 and without_empty_lists(edited) == without_empty_lists(wanted)
