"""Turning text into search terms, and reading what a message says."""
