"""Hermes's chat history in state.db, strictly read-only."""
