"""The plugin that an earlier `memhub new` wrote still passes its own tests.

Releases 45365ae and 34868c3 both wrote these files for `memhub new team-wiki`. Never edit them.
"""

import shutil
import subprocess
import sys
from pathlib import Path


def test_a_plugin_from_the_released_template_passes_its_tests(tmp_path, site):
    fixture = Path(__file__).with_name("released_plugin")
    (info := site / "memhub_team_wiki-0.1.0.dist-info").mkdir(parents=True)
    shutil.copy(fixture / "memhub_team_wiki.py.txt", site / "memhub_team_wiki.py")
    shutil.copy(fixture / "test_team_wiki.py.txt", tmp_path / "test_team_wiki.py")
    (info / "METADATA").write_text("Name: memhub-team-wiki\nVersion: 0.1.0\n")
    (info / "entry_points.txt").write_text("[memhub]\nteam-wiki = memhub_team_wiki:TeamWikiPlugin")
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "memhub.testing"]
    done = subprocess.run(
        [*command, "test_team_wiki.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout, done.stdout
