import json

import pytest
import yaml

from memhub import SettingsError
from memhub.compat.allow_lists import allowed_people
from memhub.hermes import slot

pytestmark = pytest.mark.libraries


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "memory:\n  provider: memhub\n"),
        ("# mine\nmodel:   x", "# mine\nmodel:   x\nmemory:\n  provider: memhub\n"),
        (
            "memory:  # a\n\n    provider: 'mem0'  # b\nlist:\n- on\n",
            "memory:  # a\n\n    provider: 'memhub' # b\nlist:\n- on\n",
        ),
        (
            "memory:\n  mem0:\n    provider: x\nmodel:\n  provider: y\n",
            "memory:\n  mem0:\n    provider: x\n  provider: memhub\nmodel:\n  provider: y\n",
        ),
        ("memory:\nmodel: x\n", "memory:\n  provider: memhub\nmodel: x\n"),
        ("# a\nmemory: {limit: 1}\n", "# a\nmemory: {limit: 1, provider: memhub}\n"),
        ("\ufeffmemory:\r\n  provider: ''\r\n", "memory:\n  provider: 'memhub'\n"),
        (
            "a: null\nmemory:\n  limit: 1\n\n# b\nb: >\n  two\n  text\n",
            "a: null\nmemory:\n  limit: 1\n  provider: memhub\n\n# b\nb: >\n  two\n  text\n",
        ),
        ("a: &n 1\nmemory:\n  limit: *n\n", "a: &n 1\nmemory:\n  limit: *n\n  provider: memhub\n"),
    ],
)
def test_only_the_provider_changes_in_config_yaml(home, before, after):
    (home / "config.yaml").write_bytes(before.encode())
    slot.set_provider(home, "memhub")
    assert (home / "config.yaml").read_bytes().decode() == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("model: x\n", "model: x\nplugins:\n  enabled:\n    - memhub\n"),
        ("plugins:\n  enabled: []        # a\n", "plugins:\n  enabled: [memhub]  # a\n"),
        ("plugins:\n  enabled: [a/b]\n", "plugins:\n  enabled: [a/b, memhub]\n"),
        (
            "plugins:\n  enabled:  # a\n  - 'x'  # b\n  # c\n  - y\n  off:\n  - z\n",
            "plugins:\n  enabled:  # a\n  - 'x'  # b\n  # c\n  - y\n  - memhub\n  off:\n  - z\n",
        ),
        ("plugins:\n  store: {a: 1}\n", "plugins:\n  store: {a: 1}\n  enabled:\n    - memhub\n"),
        ("plugins: {enabled: [x]}\n", None),
    ],
)
def test_enabling_a_plugin_changes_nothing_else_and_can_be_undone(home, before, after):
    (config := home / "config.yaml").write_text(before)
    assert slot.enable_plugins(home, ["memhub"]) == ["memhub"]
    assert slot.enable_plugins(home, ["memhub"]) == []
    assert after in (None, config.read_text())
    slot.unlist_plugins(home, "enabled", ["memhub"])
    assert after is None or config.read_text() == before
    assert yaml.safe_load(config.read_text()) == yaml.safe_load(before)


def test_a_broken_config_is_left_alone_and_not_quoted(home):
    (home / "config.yaml").write_text(text := "a: 1\napi_key: hunter2: [\n")
    with pytest.raises(SettingsError, match="line 2") as caught:
        slot.set_provider(home, "memhub")
    assert "hunter2" not in str(caught.value)
    assert (home / "config.yaml").read_text() == text


def test_the_gateways_people_are_found_wherever_they_are_listed(home):
    (home / ".env").write_text(
        'TELEGRAM_ALLOWED_USERS="42, 43"\nTELEGRAM_GROUP_ALLOWED_USERS=9\nSMS_ALLOWED_USERS=*\n'
        "SLACK_BOT_TOKEN=t\nGATEWAY_ALLOWED_USERS=U1\n"
    )
    (home / "config.yaml").write_text("platforms:\n  discord:\n    extra:\n      allow_from: [5]\n")
    (home / "pairing").mkdir()
    (home / "pairing/signal-approved.json").write_text(json.dumps({"+100": {}}))
    expected = ["telegram:42", "telegram:43", "slack:U1", "discord:5", "signal:+100"]
    assert allowed_people(home) == expected
