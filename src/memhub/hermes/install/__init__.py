"""Getting memhub into Hermes's environment."""
