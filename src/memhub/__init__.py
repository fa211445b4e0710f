"""What a plugin author needs. The hooks themselves are in `memhub.hookspecs`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memhub.api.audience import Audience
    from memhub.api.block import fit, render
    from memhub.api.commands import qualify_commands
    from memhub.api.errors import MemhubError, SettingsError, ToolError
    from memhub.api.files import read_text, write_text
    from memhub.api.forgetting import ForgetAction, Trace
    from memhub.api.host import Host
    from memhub.api.jsonfile import read_json, update_json
    from memhub.api.learning import CueSource, Learning, LearningTask, TypedChat
    from memhub.api.masking import mask_secrets
    from memhub.api.memory_file import MemoryFile
    from memhub.api.phrases import Phrase
    from memhub.api.service_settings import ApiKey, BaseUrl
    from memhub.api.session import Agent, Model, Session
    from memhub.api.settings import Settings, load_settings
    from memhub.api.skills import SkillSupport
    from memhub.api.tool import Tool, tool
    from memhub.api.values import (
        Deadline,
        Event,
        Explain,
        FollowUp,
        Item,
        Problem,
        Prompt,
        Question,
        Review,
        Source,
        Turn,
        Write,
    )
    from memhub.compat.profiles import default_home
    from memhub.hookspecs import hookimpl

__all__ = [
    "Agent",
    "ApiKey",
    "Audience",
    "BaseUrl",
    "CueSource",
    "Deadline",
    "Event",
    "Explain",
    "FollowUp",
    "ForgetAction",
    "Host",
    "Item",
    "Learning",
    "LearningTask",
    "MemhubError",
    "MemoryFile",
    "Model",
    "Phrase",
    "Problem",
    "Prompt",
    "Question",
    "Review",
    "Session",
    "Settings",
    "SettingsError",
    "SkillSupport",
    "Source",
    "Tool",
    "ToolError",
    "Trace",
    "Turn",
    "TypedChat",
    "Write",
    "default_home",
    "fit",
    "hookimpl",
    "load_settings",
    "mask_secrets",
    "qualify_commands",
    "read_json",
    "read_text",
    "render",
    "tool",
    "update_json",
    "write_text",
]

# Cheapest first. Names load on first use, so that `memhub --help` does not pay for pydantic.
_MODULES = (
    "api.errors",
    "api.audience",
    "api.values",
    "api.learning",
    "api.files",
    "api.phrases",
    "api.forgetting",
    "api.jsonfile",
    "api.masking",
    "compat.profiles",
    "api.memory_file",
    "api.host",
    "api.commands",
    "api.session",
    "api.block",
    "api.tool",
    "hookspecs",
    "api.settings",
    "api.service_settings",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __all__:
            for module in _MODULES:
                if value := getattr(import_module(f"memhub.{module}"), name, None):
                    return globals().setdefault(name, value)
        raise AttributeError(f"module 'memhub' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
