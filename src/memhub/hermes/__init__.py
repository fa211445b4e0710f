"""The Hermes door: the memory provider, its installer, and what only Hermes knows."""

from typing import Any


def register(context: Any) -> None:
    """What Hermes calls, through the shim or the entry point, to get the provider."""
    from memhub.compat.features import active_home
    from memhub.hermes.install.clones import adopt_if_copied
    from memhub.hermes.provider import MemhubProvider

    if home := active_home():
        adopt_if_copied(home)
    context.register_memory_provider(MemhubProvider(context))
