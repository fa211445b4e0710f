"""Installing memhub, either into Hermes's environment or as a bundle in the home."""
