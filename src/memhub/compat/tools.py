"""Which tools Hermes and its agents have."""

import logging
from collections.abc import Collection

from memhub.compat.features import find

log = logging.getLogger("memhub")


def core_tool_names() -> frozenset[str]:
    """Return the names of Hermes's own tools, which a provider's tools may not use."""
    toolsets = (find("toolsets", "TOOLSETS") or {}).values()
    built_in = (tool for toolset in toolsets for tool in toolset.get("tools", ()))
    return frozenset({*(find("toolsets", "_HERMES_CORE_TOOLS") or ()), *built_in})


def configured_tools(platform: str) -> frozenset[str] | None:
    """Return the tools that an agent on this platform can use, or None if that is unknown."""
    try:
        from hermes_cli.config import load_config
        from hermes_cli.tools_config import _get_platform_tools
        from tools.registry import registry
        from toolsets import resolve_toolset

        configured = _get_platform_tools(load_config(), platform)
        names = {name for toolset in configured for name in resolve_toolset(toolset)}
        usable = {each["function"]["name"] for each in registry.get_definitions(names, True)}
        return frozenset(n for n in names if n in usable or not registry.get_toolset_for_tool(n))
    except Exception:
        log.info("Cannot tell which tools Hermes has", exc_info=True)
        return None


def toolsets_of(tools: Collection[str]) -> frozenset[str] | None:
    """Return the toolsets of these tools, or None in a process that has no tools registered."""
    if not (registry := find("tools.registry", "registry")):
        return None
    toolsets = frozenset(filter(None, map(registry.get_toolset_for_tool, tools)))
    return toolsets if toolsets or not tools else None
