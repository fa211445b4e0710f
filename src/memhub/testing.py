"""Helpers for testing plugins. Add `pytest_plugins = ["memhub.testing"]` to conftest.py."""

from pathlib import Path

import pytest


@pytest.fixture
def home(tmp_path: Path) -> Path:
    """An empty Hermes home."""
    path = tmp_path / "home"
    path.mkdir()
    return path
