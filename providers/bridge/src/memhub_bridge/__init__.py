"""Hermes's memory files and chat history, as a memhub plugin."""
