"""The index file: writing it, reading it and scanning for what goes in it."""
