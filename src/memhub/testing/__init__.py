"""Helpers for testing plugins. Load the fixtures with `pytest -p memhub.testing`."""

from memhub.testing._contract import check_plugin
from memhub.testing._fixtures import home, make_hub

__all__ = ["check_plugin", "home", "make_hub"]
