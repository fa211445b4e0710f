import json

import pytest

import state_db
from memhub.api.hub_settings import load_hub_settings
from memhub.hermes.exposure import exposure_problems

CLOSED = {
    "memory": {"memory_enabled": False, "user_profile_enabled": False},
    "agent": {"disabled_toolsets": ["session_search"]},
    "thread_sessions_per_user": True,
}


def advice(home, owners=("telegram:42",)):
    (home / "memhub.json").write_text(json.dumps({"owners": owners}))
    return " ".join(map(str, exposure_problems(home)))


@pytest.mark.parametrize(
    "line",
    [
        "TELEGRAM_ALLOWED_USERS=42,7",
        "TELEGRAM_ALLOWED_USERS=*",
        "GATEWAY_ALLOW_ALL_USERS=true",
        "TELEGRAM_GROUP_ALLOWED_CHATS=-100",
    ],
)
def test_where_guests_can_write_each_open_gap_is_named_with_its_setting(home, line):
    (home / ".env").write_text(line)
    for setting in (*CLOSED["memory"], "agent.disabled_toolsets", "thread_sessions_per_user"):
        assert setting in advice(home)
    (home / "config.yaml").write_text(json.dumps(CLOSED))
    assert advice(home) == ""


def test_a_gateway_for_the_owner_alone_gets_no_warning_until_a_guest_has_written(home):
    (home / ".env").write_text("TELEGRAM_ALLOWED_USERS=42\nGATEWAY_ALLOW_ALL_USERS=false")
    assert advice(home) == ""
    state_db.unpack(home)
    state_db.Chats(home).start("guest", "Hello", source="discord", user_id="7", chat_type="dm")
    assert "Guests can write on discord" in advice(home)


def test_the_grouped_form_of_several_ids_can_be_pasted(home):
    line = advice(home, ["telegram:42", "discord:sam"]).partition("memhub.json: ")[2]
    assert advice(home, json.loads(f"{{{line}}}")["owners"]) == ""
    assert load_hub_settings(home)[0].owners == {"me": ["telegram:42", "discord:sam"]}
