"""The one reader of Hermes's chats in state.db. It never writes there.

Each call opens the database anew. No database is an empty history, and one that cannot be read
raises `ToolError`.
"""

from memhub.history.context import ToolCall, tool_calls
from memhub.history.listing import Chat, recent
from memhub.history.messages import Message
from memhub.history.reading import Transcript, read
from memhub.history.searching import Hit, search

__all__ = [
    "Chat",
    "Hit",
    "Message",
    "ToolCall",
    "Transcript",
    "read",
    "recent",
    "search",
    "tool_calls",
]
