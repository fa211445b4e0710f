"""The bridge's settings, in bridge.json."""

from memhub import Settings


class BridgeSettings(Settings):
    never_ignored = ("recall_chats",)

    recall_chats: bool = True
    """Recall from the owner's past chats. Turning it off deletes their index."""
