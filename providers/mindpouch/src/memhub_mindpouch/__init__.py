"""Labelled recall from a Markdown vault, as a memhub plugin."""
