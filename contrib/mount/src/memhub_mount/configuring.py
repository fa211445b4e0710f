"""Running a provider's set-up as `hermes memory setup` does, while memhub stays the provider."""

import getpass
import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import memhub
from memhub_mount import hermes
from memhub_mount.provider import Provider, running_provider

Field = Mapping[str, Any]
"""One entry of `get_config_schema()`."""


def unset_variables(provider: Provider) -> list[str]:
    """Return the environment variables that the provider needs and that have no value."""
    needed = (f for f in _fields(provider) if f.get("secret") or f.get("required"))
    variables = dict.fromkeys(field["env_var"] for field in needed if field.get("env_var"))
    return [name for name in variables if not os.environ.get(name)]


def questions(provider: Provider, host: memhub.Host) -> list[memhub.Question]:
    """Return the provider's set-up questions that depend on no other answer.

    A provider that has a wizard of its own gets no questions.
    """
    if provider.has("post_setup"):
        return []
    stored, works = _stored(provider, host), provider.is_available()
    fields = (field for field in _fields(provider) if not _depends(field))
    return [_question(field, stored, answered=works) for field in fields]


def set_up(provider: Provider, host: memhub.Host, answers: Mapping[str, str | bool]) -> None:
    """Install the provider's packages, then run its wizard or save the answers."""
    if not hermes.is_installed():
        raise hermes.missing(f"Setting up `{provider.name}` takes Hermes")
    from hermes_cli.config import load_config

    with running_provider(host.home), _restoring_provider_setting(host):
        if provider.has("post_setup"):
            _install_dependencies(provider)
            config = load_config()
            config["memory"] = config.get("memory") or {}
            provider.call("post_setup", str(host.home), config)
            return
        stored = _stored(provider, host)
        values, variables = _validated_answers(provider, stored, answers)
        _install_dependencies(provider)
        _save_variables(variables)
        if not values:
            return
        if isinstance(section := _memory_section(host).get(provider.name), dict):
            _edit_memory_section(host, {provider.name: section | values})
        provider.call("save_config", stored | values, str(host.home))


def _fields(provider: Provider) -> list[Field]:
    fields = provider.call("get_config_schema") or ()
    # Hermes has nowhere to keep a secret that names no variable.
    return [f for f in fields if f.get("key") and (f.get("env_var") or not f.get("secret"))]


def _depends(field: Field) -> bool:
    return bool(field.get("when") or field.get("default_from"))


def _stored(provider: Provider, host: memhub.Host) -> dict[str, Any]:
    """Return the provider's settings from the usual files, since it cannot be asked for them."""
    values: dict[str, Any] = {}
    for section in map(_config_as_written(host).get, ("plugins", "memory")):
        if isinstance(section, dict) and isinstance(section.get(provider.name), dict):
            values |= section[provider.name]
    for path in (f"{provider.name}/config.json", f"{provider.name}.json"):
        values |= memhub.read_json(host.home / path)
    return values


def _question(field: Field, values: Mapping[str, Any], answered: bool = False) -> memhub.Question:
    key, variable = field["key"], field.get("env_var") or ""
    prompt = str(field.get("description") or key)
    if field.get("secret"):
        hint = "blank keeps the current one" if os.environ.get(variable) else field.get("url")
        prompt += f" ({hint})" if hint else ""
        return memhub.Question(key, prompt, answered=answered, secret=True)
    if choices := field.get("choices"):
        prompt += f" ({', '.join(map(str, choices))})"
    current = _current(field, values)
    default = current if isinstance(current, bool) else str(current)
    return memhub.Question(key, prompt, default, answered=answered)


def _current(field: Field, values: Mapping[str, Any]) -> Any:
    """Return a field's stored value, or else its variable or its default."""
    derived = field.get("default_from") or {}
    candidates = (
        values.get(field["key"]),
        os.environ.get(field.get("env_var") or ""),
        derived.get("map", {}).get(values.get(derived.get("field", ""))),
        field.get("default"),
    )
    return next((value for value in candidates if value not in (None, "")), "")


def _validated_answers(
    provider: Provider, stored: Mapping[str, Any], answers: Mapping[str, str | bool]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the settings and the environment variables to save. Raises for a bad answer."""
    values: dict[str, Any] = {}
    variables: dict[str, str] = {}
    for field in _fields(provider):
        key, variable, known = field["key"], field.get("env_var"), {**stored, **values}
        if any(known.get(other) != value for other, value in (field.get("when") or {}).items()):
            continue
        value: object = answers.get(key, "")
        if key not in answers and _depends(field):
            value = _ask(_question(field, known))
        current = _current(field, known)
        if value == current == "" and field.get("required"):
            raise _bad_answer(provider, f"`{key}` is required")
        if not field.get("secret"):
            # An unchanged number or list keeps its type.
            value = current if value in ("", str(current)) else value
            if value != "":
                values[key] = value = _matching_choice(provider, field, value)
        if variable and value != "":
            variables[variable] = str(value).lower() if isinstance(value, bool) else str(value)
    return values, variables


def _matching_choice(provider: Provider, field: Field, value: object) -> object:
    choices = {str(choice).casefold(): choice for choice in field.get("choices") or ()}
    if choices and str(value).casefold() not in choices:
        allowed = ", ".join(map(str, choices.values()))
        raise _bad_answer(provider, f"`{field['key']}` must be one of: {allowed}")
    return choices.get(str(value).casefold(), value)


def _bad_answer(provider: Provider, fault: str) -> memhub.MemhubError:
    again = f"Run `memhub setup {provider.name}` again."
    return memhub.MemhubError(f"{fault}. Nothing was saved. {again}")


def _ask(question: memhub.Question) -> str:
    prompt = question.prompt + (f" [{question.default}]: " if question.default != "" else ": ")
    with suppress(EOFError, OSError):
        hidden = question.secret and sys.stdin.isatty()
        return (getpass.getpass if hidden else input)(prompt).strip()
    return ""


def _install_dependencies(provider: Provider) -> None:
    """Install the packages that the provider's plugin.yaml declares."""
    from hermes_cli import memory_setup

    if install := getattr(memory_setup, "_install_dependencies", None):
        install(provider.name)


def _save_variables(variables: Mapping[str, str]) -> None:
    from dotenv import set_key
    from hermes_cli.config import get_env_path, save_env_value

    for name, value in variables.items():
        if value.isascii():
            save_env_value(name, value)
        else:  # Hermes's writer drops every other character, even from a path.
            set_key(get_env_path().resolve(), name, value)
            os.environ[name] = value


@contextmanager
def _restoring_provider_setting(host: memhub.Host) -> Iterator[None]:
    """Restore `memory.provider` after the block, since a wizard sets it even when it fails."""
    active = _memory_section(host).get("provider") or ""
    try:
        yield
    finally:
        if (_memory_section(host).get("provider") or "") != active:
            _edit_memory_section(host, {"provider": active})


def _memory_section(host: memhub.Host) -> Mapping[str, Any]:
    section = _config_as_written(host).get("memory")
    return section if isinstance(section, dict) else {}


def _config_as_written(host: memhub.Host) -> Mapping[str, Any]:
    """Return config.yaml with `${VARIABLES}` unexpanded, since its values are shown and saved."""
    from ruamel.yaml import YAML

    if not (path := host.home / "config.yaml").exists():
        return {}
    host.hermes_config()  # It raises a clear error for a broken file.
    yaml = YAML(typ="safe")
    yaml.version, yaml.allow_duplicate_keys = (1, 1), True
    return yaml.load(memhub.read_text(path)) or {}


def _edit_memory_section(host: memhub.Host, changes: Mapping[str, Any]) -> None:
    from ruamel.yaml import YAML

    path, yaml, edited = host.home / "config.yaml", YAML(), io.StringIO()
    yaml.preserve_quotes = True
    config = yaml.load(memhub.read_text(path)) or {}
    if not isinstance(config.get("memory"), dict):
        config["memory"] = {}
    config["memory"].update(changes)
    yaml.dump(config, edited)
    memhub.write_text(path, edited.getvalue())
