"""A plugin sees the configuration and the clock that Hermes sees."""

import sys
from datetime import datetime, timedelta

import pytest

import memhub


@pytest.fixture
def host(home, monkeypatch):
    # An earlier test may have imported Hermes's agent, whose clock would then be asked.
    monkeypatch.delitem(sys.modules, "run_agent", raising=False)
    return memhub.Host(home, home)


def test_the_time_is_in_hermes_zone(host, home, monkeypatch):
    (home / "config.yaml").write_text("timezone: ' Pacific/Kiritimati '")
    assert host.now().utcoffset() == timedelta(hours=14)
    monkeypatch.setenv("HERMES_TIMEZONE", "Pacific/Pago_Pago")
    assert host.now().utcoffset() == timedelta(hours=-11)


@pytest.mark.parametrize("zone", ["", "Mars/Olympus", "../x", "Europe", "5", "[UTC]"])
def test_what_is_no_zone_means_the_machines(host, home, zone):
    (home / "config.yaml").write_text(f"timezone: {zone}")
    assert host.now().utcoffset() == datetime.now().astimezone().utcoffset()


@pytest.mark.hermes
def test_variables_are_expanded(host, home, monkeypatch):
    (home / "config.yaml").write_text("skills: {disabled: ['${OFF}', '${UNSET}']}")
    for name in ("tides", "kilns"):
        monkeypatch.setenv("OFF", name)
        assert host.hermes_config() == {"skills": {"disabled": [name, "${UNSET}"]}}


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_managed_settings_win_while_they_are_there(host, home, tmp_path, monkeypatch):
    (home / "config.yaml").write_text("timezone: UTC\nmemory: {provider: a, memory_char_limit: 9}")
    (managed := tmp_path / "managed").mkdir()
    (managed / "config.yaml").write_text("timezone: Asia/Tokyo\nmemory: {memory_char_limit: 5}")
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(managed))
    assert host.hermes_config()["memory"] == {"provider": "a", "memory_char_limit": 5}
    assert host.now().utcoffset() == timedelta(hours=9)
    monkeypatch.delenv("HERMES_MANAGED_DIR")
    assert host.hermes_config()["memory"]["memory_char_limit"] == 9
