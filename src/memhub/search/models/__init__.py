"""Embedding models: finding, downloading and running them."""
