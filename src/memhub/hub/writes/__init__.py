"""Journalling writes, and delivering them in order."""
