"""The host: it loads plugins, asks them side by side and merges what they say.

It imports no toolkit, no door and no Hermes, and knows no plugin by name.
"""

import logging

from memhub.hub.core import Hub

__all__ = ["Hub"]

logging.getLogger("memhub").addHandler(logging.NullHandler())
