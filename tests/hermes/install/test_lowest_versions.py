"""That the `hermes-oldest` environment really holds the lowest versions that we declare."""

import os
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from environments import ROOT

pytestmark = pytest.mark.libraries


@pytest.mark.skipif("LOWEST_VERSIONS" not in os.environ, reason="needs `tox -e hermes-oldest`")
def test_each_library_is_at_its_lowest_declared_version():
    lowest = {}
    for path in (ROOT / "pyproject.toml", *ROOT.glob("[cp]*/*/pyproject.toml")):
        project = tomllib.loads(path.read_text(encoding="utf-8"))["project"]
        for lines in (project["dependencies"], *project.get("optional-dependencies", {}).values()):
            for each in map(Requirement, lines):
                if not each.name.startswith("memhub"):
                    (bound,) = (Version(s.version) for s in each.specifier if s.operator == ">=")
                    lowest[each.name] = max(bound, lowest.get(each.name, bound))
    # Hermes 0.22 pins an older one than 0.13 does, so that environment has the lowest.
    del lowest["ruamel.yaml"]
    assert {name: Version(version(name)) for name in lowest} == lowest
