import subprocess
import sys

import pytest

import toys
from toys import run_memhub


def test_the_new_plugins_own_tests_pass(tmp_path):
    run_memhub("new", "team-wiki", cwd=tmp_path)
    command = [sys.executable, "-P", "-m", "pytest", "-q"]
    output = subprocess.check_output(command, cwd=tmp_path / "memhub-team-wiki", text=True)
    assert "3 passed" in output


def test_the_fixtures_use_the_entry_points_name_and_only_the_test_home(tmp_path, site):
    source = """
import memhub
class Plugin:
    @memhub.hookimpl
    def memhub_prefetch(self):
        (memhub.default_home() / "written").touch()
"""
    toys.install(site, "wiki", source)
    (tmp_path / "test_wiki.py").write_text(
        "from toy_wiki import Plugin\n"
        "def test_it(make_hub, home):\n"
        "    assert list(make_hub(Plugin()).prefetch('the kiln').outcomes) == ['wiki']\n"
        "    assert (home / 'written').exists()\n"
    )
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "memhub.testing"]
    assert "1 passed" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "README.md exists" in run_memhub("new", "x", "--dir", tmp_path, check=False).stderr
    assert (tmp_path / "README.md").read_text() == "mine"
    assert not (tmp_path / "pyproject.toml").exists()


@pytest.mark.parametrize("name", ["../up", "Two Words", "1st", "memhub"])
def test_a_name_that_cannot_be_a_package_is_refused(tmp_path, name):
    assert "lower-case words" in run_memhub("new", name, cwd=tmp_path, check=False).stderr
