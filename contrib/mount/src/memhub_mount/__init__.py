"""Runs unmodified Hermes memory providers as memhub plugins."""
