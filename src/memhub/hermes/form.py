"""The plugins' set-up questions as the flat form that Hermes's dashboard shows."""

from collections.abc import Mapping
from typing import Any

from memhub.api.values import Question
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.hub.plugins.plugin import Plugin
from memhub.manage import maintenance


def fields(hub: Hub) -> list[dict[str, Any]]:
    described = []
    for key, (_, question) in _questions(hub).items():
        field: dict[str, Any] = {"key": key, "description": question.prompt}
        if isinstance(question.default, bool):
            field |= {"choices": ["no", "yes"], "default": "yes" if question.default else "no"}
        elif question.default:
            field["default"] = question.default
        described.append(field)
    return described


def save(hub: Hub, values: Mapping[str, Any]) -> None:
    answers: dict[Plugin, dict[str, str | bool]] = {}
    for key, (plugin, question) in _questions(hub).items():
        if values.get(key) not in (None, ""):
            text = str(values[key])
            is_yes = text.lower() in ("yes", "true")
            answer = is_yes if isinstance(question.default, bool) else text
            answers.setdefault(plugin, {})[question.key] = answer
    for plugin, given in answers.items():
        maintenance.set_up(hub, plugin, given)


def _questions(hub: Hub) -> dict[str, tuple[Plugin, Question]]:
    """Return the questions by field name, except secret ones and those of mounted providers."""
    found: dict[str, tuple[Plugin, Question]] = {}
    for plugin in hub.plugins.values():
        if maintenance.can_set_up(plugin) and plugin.name in discovery.installed():
            for question in maintenance.questions(hub, plugin):
                key = f"{plugin.name}_{question.key}" if question.key in found else question.key
                if not question.secret:
                    found[key] = (plugin, question)
    return found
