"""What every test suite in the workspace shares."""

import importlib.util
import os
import runpy
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["memhub.testing"]

GUARD = Path(__file__).parent / "tests/support/guard"
runpy.run_path(str(GUARD / "sitecustomize.py"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("hermes") and not importlib.util.find_spec("hermes_cli"):
        pytest.skip("needs Hermes")


@pytest.fixture
def release():
    """What stuck plugins wait for. It is set when the test ends, to let their threads go."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def site(tmp_path, monkeypatch, isolated):
    """A folder from which child processes import, for `toys.install`."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    return tmp_path / "site"


@pytest.fixture
def refused_hosts(tmp_path_factory):
    """The file that lists the hosts that the guard refused. A test that expects some deletes it."""
    return tmp_path_factory.mktemp("guard") / "refused"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, home, refused_hosts):
    """Keep a test away from the developer's own Hermes, and from the network."""
    for name in list(os.environ):
        if name.startswith(("MEMHUB_", "MINDPOUCH_", "HERMES_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HERMES_HOME", str(home))
    # It keeps the first time zone that it reads for the rest of the process.
    sys.modules.pop("hermes_time", None)
    monkeypatch.setenv("PYTHONPATH", str(GUARD))
    monkeypatch.setenv("REFUSED_HOSTS_LOG", str(refused_hosts))
    yield
    assert not refused_hosts.exists(), f"tried to reach {refused_hosts.read_text().split()}"


@pytest.fixture
def learner(home):
    """A home that learns from a model on loopback, which is its `model`."""
    from learner import Learner, Model

    with closing(Model()) as model:
        yield Learner(home, model)
