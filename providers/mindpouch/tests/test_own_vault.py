"""With no vault named, Mindpouch keeps one under the home."""

import json
import shutil

import pytest

import memhub
from memhub.manage import maintenance
from memhub_mindpouch import cli

FACT = "The dentist is on Monday."


@pytest.fixture
def installed(home, make_hub):
    """A hub in a home where set-up was given no answers, with one captured note."""
    hub = make_hub("mindpouch")
    maintenance.take_defaults(hub, hub.plugins["mindpouch"])
    hub = make_hub("mindpouch")
    assert json.loads(hub.call("mindpouch_remember", {"content": FACT}))["created"]
    return hub


def test_set_up_without_an_answer_gives_a_working_vault(installed, home):
    assert FACT in installed.prefetch("When is the dentist?").text
    assert len(list((home / "mindpouch/vault/Mindpouch/Notes").iterdir())) == 1
    assert memhub.read_json(home / "mindpouch/config.json")["vault"] == "mindpouch/vault"


def test_the_vault_is_made_again_when_a_backup_left_it_out(installed, home, make_hub):
    shutil.rmtree(home / "mindpouch/vault")
    assert json.loads(make_hub("mindpouch").call("mindpouch_remember", {"content": "Otter."}))[
        "path"
    ]


@pytest.mark.parametrize("way", ["memhub setup", "mindpouch setup", "by hand"])
def test_what_was_captured_moves_to_the_vault_that_is_named_later(installed, pouch, make_hub, way):
    (captured,) = (pouch.home / "mindpouch/vault/Mindpouch").rglob("*.md")
    pouch.write({f"Mindpouch/Notes/{captured.name}": "Another text with the same name."})
    memhub.write_text(pouch.home / "mindpouch/vault/Mine.md", "My own note.")
    if way == "memhub setup":
        maintenance.set_up(installed, installed.plugins["mindpouch"], pouch.config)
    elif way == "mindpouch setup":
        assert cli.main(["setup", "--vault", str(pouch.vault)]) == 0
    else:
        memhub.update_json(pouch.home / "mindpouch/config.json", pouch.config)
    pouch.hub = make_hub("mindpouch")
    assert FACT in pouch.recall("When is the dentist?")
    assert (captured.exists(), len(pouch.files())) == (False, 2)
    assert "still holds 1 file" in pouch.problems()


def test_a_command_with_another_config_file_moves_nothing(installed, pouch, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMHUB_MINDPOUCH_CONFIG_PATH", "")
    cli.main(["setup", "--vault", str(pouch.vault), "--config", str(tmp_path / "other.json")])
    assert pouch.files() == []
