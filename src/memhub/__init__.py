"""What a plugin author needs. The hooks themselves are in `memhub.hookspecs`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memhub._block import fit, render
    from memhub._errors import MemhubError, SettingsError, ToolError
    from memhub._files import read_text, write_text
    from memhub._forgetting import ForgetAction, Phrase, Trace
    from memhub._host import Host, default_home
    from memhub._jsonfile import read_json, update_json
    from memhub._masking import mask_secrets
    from memhub._session import Agent, Model, Session
    from memhub._settings import Settings, load_settings
    from memhub._tool import Tool, tool
    from memhub._values import (
        Deadline,
        Event,
        Item,
        Problem,
        Prompt,
        Question,
        Review,
        Source,
        Turn,
        Write,
    )
    from memhub.hookspecs import hookimpl

__all__ = [
    "Agent",
    "Deadline",
    "Event",
    "ForgetAction",
    "Host",
    "Item",
    "MemhubError",
    "Model",
    "Phrase",
    "Problem",
    "Prompt",
    "Question",
    "Review",
    "Session",
    "Settings",
    "SettingsError",
    "Source",
    "Tool",
    "ToolError",
    "Trace",
    "Turn",
    "Write",
    "default_home",
    "fit",
    "hookimpl",
    "load_settings",
    "mask_secrets",
    "read_json",
    "read_text",
    "render",
    "tool",
    "update_json",
    "write_text",
]

# Cheapest first. Names load on first use, so that `memhub --help` does not pay for pydantic.
_MODULES = (
    "_errors",
    "_values",
    "_files",
    "_forgetting",
    "_jsonfile",
    "_masking",
    "_host",
    "_session",
    "_block",
    "_tool",
    "hookspecs",
    "_settings",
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
