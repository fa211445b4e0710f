from importlib.metadata import Distribution

import pytest

from memhub import MemhubError
from memhub.hermes.install.requirements import third_party

pytestmark = pytest.mark.libraries


@pytest.fixture
def distribution(tmp_path):
    def make(name, *requires):
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        lines = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
        (info / "METADATA").write_text("\n".join(lines))
        return Distribution.at(info)

    return make


def test_only_libraries_are_declared_and_they_keep_their_markers(distribution):
    host = distribution(
        "memhub",
        "pluggy>=1.7",
        "mcp; extra == 'mcp'",
        "onnx; (python_version < '3.15') and extra == 'semantic'",
        "memhub-bridge; extra == 'all'",
        "unwanted; extra == 'other'",
    )
    plugin = distribution(
        "Recipes",
        "MemHub[semantic,odd] (>=1,<2)",
        "hermes-agent",
        "tzdata; sys_platform == 'win32'",
        "pytest; extra == 'test'",
    )
    assert third_party([host, plugin], ["mcp"]) == [
        "mcp",
        'onnx; python_version < "3.15"',
        "pluggy>=1.7",
        'tzdata; sys_platform == "win32"',
    ]


@pytest.mark.parametrize(
    ("needed", "error"),
    [
        ("memhub_mindpouch", "cannot come from a registry"),
        ("helper @ https://example.org/helper.whl", "cannot come from a registry"),
        ("memhub>=2", "this is memhub 1.0"),
    ],
)
def test_what_cannot_be_declared_is_refused(distribution, needed, error):
    with pytest.raises(MemhubError, match=error):
        third_party([distribution("memhub"), distribution("recipes", needed)], [])
