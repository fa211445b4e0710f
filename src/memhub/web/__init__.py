"""A toolkit for plugins that use HTTP or a language model. `docs/learning.md` describes it.

Importing it is cheap, because httpx loads with the first client.
"""

from memhub.web.client import Late, Reply, Unreachable, Web, pause_asked, web_of
from memhub.web.endpoint import Endpoint, Refused, answer_in

__all__ = [
    "Endpoint",
    "Late",
    "Refused",
    "Reply",
    "Unreachable",
    "Web",
    "answer_in",
    "pause_asked",
    "web_of",
]
