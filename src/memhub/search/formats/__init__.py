"""Parsers for the files that people write."""
