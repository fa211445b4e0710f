import json
import subprocess
import sys
from contextlib import closing

import pytest

from learner import Model
from memhub import read_json
from memhub.cli import interview
from memhub.cli.app import main


@pytest.fixture
def run(learner, capsys):
    learner.write({"Kiln.md": "Fired at cone 6."})
    learner.says("a", "I keep bees", 10, cues=["where to buy honey jars"])

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(["--home", str(learner.home), "learn", *arguments], inside_hermes=True)
        return exit.value.code, *capsys.readouterr()

    return run


def test_it_says_what_it_will_send_and_sends_nothing_unasked(learner, run):
    assert run("--dry-run")[0] == 0
    status, out, err = run()
    assert (status, "--yes" in err, learner.model.requests) == (1, True, [])
    assert f"m at 127.0.0.1:{learner.model.server_port}" in out
    assert [line.split()[:5] for line in out.splitlines()[2:4]] == [
        ["mindpouch", "facts", "0", "1", "1"],
        ["mindpouch", "cues", "1", "0", "1"],
    ]


def test_json_is_all_that_it_prints(run):
    status, out, _ = run("--yes", "--json")
    assert (status, json.loads(out)["kept"]) == (0, {"facts": 1, "cues": 1})
    assert json.loads(run("--yes", "--json")[1])["requests"] == 0


def test_a_failure_is_one_line_and_a_status_of_1(learner, run):
    learner.model.replies += [401, 401]
    status, _, err = run("--yes")
    assert (status, err.count("HTTP 401")) == (1, 1)


def test_set_up_asks_once(learner, monkeypatch):
    asked = []
    monkeypatch.setattr(interview, "ask", lambda question: asked.append(question) or True)
    for _ in range(2):
        interview.ask_about_learning(learner.home, again=False)
    assert [question.default for question in asked] == [False]
    assert read_json(learner.home / "memhub.json")["learn_cues"]
    assert read_json(learner.home / "mindpouch/config.json")["auto_capture"]


@pytest.mark.hermes
def test_hermess_own_model_serves_and_its_rate_limit_leads_to_no_other_provider(learner):
    learner.set(model=None)
    learner.write({f"Item{n}.md": f"The shelf holds {n} jars." for n in range(6)})
    learner.model.replies += [learner.model.answer, *[(429, {"Retry-After": 600})] * 3]
    with closing(Model()) as other:
        main = {"provider": "custom", "default": "m", "base_url": learner.model.url, "api_key": "k"}
        config = {"model": main, "fallback_providers": [main | {"base_url": other.url}]}
        (learner.home / "config.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "memhub", "learn", "--yes"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert "Hermes's model m at 127.0.0.1" in done.stdout
    assert "with 1,000 tokens" in done.stdout
    assert ("10 min" in done.stderr, other.requests) == (True, [])
    assert len(learner.model.requests) == 2
