"""The skills a turn needs, as a memhub plugin."""
