"""`memhub install` where it already runs under Hermes's interpreter, and Hermes's own commands."""

import json
import re
import subprocess
import sys

import pytest

import toys
from memhub import read_json, update_json
from memhub.hermes import slot
from toys import run_memhub

pytestmark = pytest.mark.hermes
CATALOGS = ("hub_endpoint", "clawhub_endpoint", "skillhub_cn_endpoint")


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch, isolated):
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")


def hermes(*arguments, answers=""):
    command = [sys.executable, "-P", "-m", "hermes_cli.main", *arguments]
    done = subprocess.run(command, input=answers, capture_output=True, encoding="utf-8")
    return done.stdout + done.stderr


def test_yes_uses_the_safe_defaults_in_a_new_home(tmp_path):
    home = tmp_path / "né w"
    run_memhub("--home", home, "install", "--yes")
    assert slot.current_provider(home) == "memhub"
    assert [read_json(home / "skillsearch.json")[key] for key in CATALOGS] == ["", "", ""]


def test_pressing_enter_gives_a_working_memory_and_shows_it(home):
    shown = run_memhub("install", input="\n" * 9).stdout
    message = re.search('For the message "(.*)", Hermes is given:', shown)[1]
    assert "  ## [mindpouch]" in shown and "What to try next" in shown
    assert "## [mindpouch]" in run_memhub("prefetch", message).stdout
    run_memhub("call", "mindpouch_remember", '{"content": "My bike is a green Brompton."}')
    assert "green Brompton" in run_memhub("prefetch", "What colour is my bike?").stdout


def test_repeating_it_overwrites_no_settings(home):
    toys.example_home(home)
    (home / "skillsearch.json").write_text(
        json.dumps(dict.fromkeys(CATALOGS, "http://127.0.0.1:1"))
    )
    files = [home / "skillsearch.json", home / "mindpouch/config.json"]
    before = [path.read_text() for path in files]
    run_memhub("install", "--yes")
    run_memhub("install", "--yes")
    assert [path.read_text() for path in files] == before


@pytest.fixture
def earlier_provider(site):
    (info := site / "earlier-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: earlier\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[hermes_agent.memory_providers]\nearlier = earlier:P")
    (site / "earlier.py").write_text("class P:\n    def initialize(self, session_id): ...")


@pytest.mark.usefixtures("earlier_provider")
def test_the_earlier_provider_is_mounted_and_uninstall_gives_the_slot_back(home):
    toys.only_toys(home)
    (home / "config.yaml").write_text(config := "# mine\nmemory:\n  provider: earlier  # ok\n")
    assert "serves only you" in run_memhub("install", "--yes").stdout
    run_memhub("install", "--yes")
    shown = json.loads(run_memhub("status", "--json").stdout)["plugins"]["earlier"]
    assert (shown["state"], shown["private"]) == ("on", True)
    run_memhub("uninstall")
    assert (home / "config.yaml").read_text() == config
    assert not slot.shim_dir(home).exists()
    assert (home / "memhub.json").exists()


@pytest.mark.usefixtures("earlier_provider")
def test_an_old_entry_does_not_switch_the_current_provider_off(home):
    toys.only_toys(home, plugins={"earlier": {"enabled": False, "private": True}})
    (home / "config.yaml").write_text("memory:\n  provider: earlier\n")
    assert "serves only you" in run_memhub("install", "--yes").stdout
    shown = json.loads(run_memhub("status", "--json").stdout)["plugins"]["earlier"]
    assert (shown["state"], shown["private"]) == ("on", True)


@pytest.mark.usefixtures("earlier_provider")
def test_the_slot_is_not_taken_from_a_provider_that_nothing_could_mount(home):
    toys.only_toys(home, plugins={"mount": {"enabled": False}})
    (home / "config.yaml").write_text("memory:\n  provider: earlier\n")
    assert "switch earlier off" in run_memhub("install", "--yes", check=False).stderr
    assert slot.current_provider(home) == "earlier"


def test_the_gateways_people_are_offered_as_owners_but_never_assumed(home):
    toys.only_toys(home)
    (home / ".env").write_text("TELEGRAM_ALLOWED_USERS=42,43\nWHATSAPP_ALLOWED_USERS=+1 555\n")
    offer = run_memhub("install", "--yes").stdout
    assert '"telegram:42", "telegram:43", "whatsapp:1555@s.whatsapp.net"' in offer
    assert "owners" not in read_json(home / "memhub.json")
    run_memhub("install", input="n\ny\nn\n")
    assert read_json(home / "memhub.json")["owners"] == ["telegram:43"]


def test_set_up_asks_which_of_several_owners_ids_are_one_person(home):
    toys.only_toys(home)
    (home / ".env").write_text("TELEGRAM_ALLOWED_USERS=42,43\nDISCORD_ALLOWED_USERS=sam\n")
    run_memhub("install", input="y\ny\ny\n" + "n\ny\ny\n")
    assert list(read_json(home / "memhub.json")["owners"].items()) == [
        ("me", ["telegram:43", "discord:sam"]),
        ("telegram:42", ["telegram:42"]),
    ]


@pytest.mark.usefixtures("earlier_provider")
def test_a_provider_that_an_earlier_install_opened_is_private_until_it_is_opened_again(home):
    def is_private():
        return json.loads(run_memhub("status", "--json").stdout)["plugins"]["earlier"]["private"]

    toys.only_toys(home, plugins={"earlier": {"enabled": True, "private": False}})
    slot.write_shim(home)
    slot.set_provider(home, "memhub")
    update_json(home / "memhub/install.json", {"version": 1, "previous_provider": "earlier"})
    assert is_private()
    run_memhub("install", "--yes")
    assert is_private()
    update_json(home / "memhub.json", {"plugins": {"earlier": {"private": False}}})
    assert not is_private()


def test_a_plugin_is_never_installed_by_bare_name(home):
    assert "nothing is installed by name" in run_memhub("install", "memhub-x", check=False).stderr
    assert slot.current_provider(home) == ""


@pytest.mark.recent_hermes
def test_hermes_own_commands_work_with_it(home, tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/shed.md").write_text("The shed gate code is 4417.")
    slot.write_shim(home)
    hermes("memory", "setup", "memhub", answers=f"{tmp_path / 'vault'}\n")
    assert slot.current_provider(home) == "memhub"
    status = hermes("memory", "status")
    assert "available ✓" in status
    assert "mindpouch: on." in status
    recalled = hermes("memhub", "prefetch", "what is the shed gate code?", "--json")
    assert "4417" in json.loads(recalled)["text"]
    assert "prefetch" in hermes("memhub", "--help")
