"""Listing the plugins' tools, and routing calls to them."""
