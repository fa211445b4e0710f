"""memhub inside Hermes: the memory provider, the /memhub command and the installer."""

from typing import Any


def register(context: Any) -> None:
    """Register the provider. Hermes calls this through the shim or through the entry point."""
    from memhub.compat.features import active_home
    from memhub.hermes.install.clones import adopt_if_copied
    from memhub.hermes.provider import MemhubProvider

    if home := active_home():
        adopt_if_copied(home)
    context.register_memory_provider(MemhubProvider(context))
