"""The set-up question that turns background learning on."""

from memhub.api.hub_settings import settings_file
from memhub.api.jsonfile import update_json
from memhub.api.values import Question
from memhub.hub import Hub
from memhub.manage import maintenance
from memhub.manage.learn.ledger import record_consent
from memhub.manage.learn.model import model_of

_KEY = "learns_from_chats"


def question(hub: Hub) -> Question | None:
    """Return the question that set-up asks, or None if there is no model to send anything to."""
    if not (model := model_of(hub)):
        return None
    prompt = (
        "memhub can learn in the background, by sending your notes, your skills and what you type "
        f"to Hermes from now on to {model.name}. Hidden and muted notes, keys, and guests' and "
        "groups' chats are never sent. Turn learning on?"
    )
    reads_chats = any(plugin.learns_from_chats for plugin in hub.plugins.values())
    answered = "learn_cues" in hub.settings.model_fields_set or reads_chats
    return Question("learn", prompt, hub.settings.learn_cues, answered=answered)


def answer(hub: Hub, agreed: bool) -> None:
    """Turn both kinds of background learning on or off."""
    for plugin in hub.plugins.values():
        if hasattr(plugin.instance, _KEY) and maintenance.can_set_up(plugin):
            maintenance.set_up(hub, plugin, {_KEY: agreed})
    update_json(settings_file(hub.home), {"learn_cues": agreed})
    record_consent(Hub(hub.home))
