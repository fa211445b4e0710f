"""The base class of Hermes's memory providers, which is `object` where Hermes is missing."""

from typing import TYPE_CHECKING

from memhub.compat.features import has_hermes

__all__ = ["MemoryProvider"]

if TYPE_CHECKING or not has_hermes():
    MemoryProvider = object
else:
    from agent.memory_provider import MemoryProvider
