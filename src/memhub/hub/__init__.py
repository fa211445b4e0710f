"""The runtime, which loads the plugins, calls them in parallel and merges their answers.

It imports no toolkit, no front end and none of Hermes, and knows no plugin by name.
"""

import logging

from memhub.hub.core import Hub

__all__ = ["Hub"]

logging.getLogger("memhub").addHandler(logging.NullHandler())
