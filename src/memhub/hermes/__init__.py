"""The Hermes door: the memory provider, its installer, and what only Hermes knows."""

from typing import Any


def register(context: Any) -> None:
    """What Hermes calls, through the shim or the entry point, to get the provider."""
    from memhub.hermes.provider import MemhubProvider

    context.register_memory_provider(MemhubProvider(context))
