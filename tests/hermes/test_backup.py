"""A real `hermes backup`, restored on a machine that has nothing but Hermes and memhub."""

import json
import shutil
import sys

import pytest

from environments import run
from memhub import read_json
from toys import run_memhub

pytestmark = [pytest.mark.hermes, pytest.mark.recent_hermes]
CUE = "what can I take for a headache"


def hermes(user, home, *arguments):
    variables = {"HOME": str(user), "HERMES_HOME": str(home)}
    return run(sys.executable, "-P", "-m", "hermes_cli.main", *arguments, env=variables, cwd=user)


def test_settings_pins_cues_and_what_was_forgotten_come_back(learner, home, tmp_path):
    def recall(message):
        return run_memhub("--home", restored, "prefetch", message).stdout

    learner.write({"Medicines.md": "Warfarin, 5 mg daily.", "Tone.md": "Answer in few words."})
    learner.model.cues["Warfarin"] = [CUE]
    learner.chat("one", "The gate code is 4471", ("assistant", "Noted."))
    learner.chat("two", "The spare tyre is in the cellar", ("assistant", "Noted."))
    learner.set(budget_chars=5000)
    run_memhub("install", "--yes")
    learner.learn()
    run_memhub("pin", "Tone")
    run_memhub("forget", "gate code 4471", "--yes")
    settings = read_json(home / "memhub.json")
    hermes(tmp_path, home, "backup", "--output", tmp_path / "backup.zip")
    shutil.rmtree(home)

    (user := tmp_path / "another user").mkdir()
    hermes(user, restored := user / ".hermes", "import", tmp_path / "backup.zip")
    # The indexes are caches, so what was learned and forgotten must not depend on them.
    for index in restored.glob("memhub/*/*.db"):
        index.unlink()
    run_memhub("--home", restored, "install", "--yes")
    assert read_json(restored / "memhub.json") == settings
    assert "few words" in recall("Where is the spare tyre?")
    assert "Warfarin" in recall(CUE)
    assert "cellar" in recall("Where is the spare tyre?")
    assert "4471" not in recall("What is the gate code?")
    assert json.loads(run_memhub("--home", restored, "status", "--json").stdout)["problems"] == []
