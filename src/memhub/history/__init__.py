"""The one reader of Hermes's chats in state.db. It never writes there.

Each call opens the database anew. No database is an empty history, and one that cannot be read
raises `ToolError`.
"""

from memhub.history.context import tool_calls
from memhub.history.derived import hidden_replies
from memhub.history.forgotten import ForgottenMessages, lineage
from memhub.history.listing import Chat, recent
from memhub.history.messages import Message
from memhub.history.origins import Viewer
from memhub.history.own_chats import Day, OwnChats
from memhub.history.reading import read
from memhub.history.scanning import Mention, forget, mentions
from memhub.history.searching import search
from memhub.history.withdrawing import saved_from, withdraw

__all__ = [
    "Chat",
    "Day",
    "ForgottenMessages",
    "Mention",
    "Message",
    "OwnChats",
    "Viewer",
    "forget",
    "hidden_replies",
    "lineage",
    "mentions",
    "read",
    "recent",
    "saved_from",
    "search",
    "tool_calls",
    "withdraw",
]
