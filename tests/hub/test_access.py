import json
import os

import pytest

import memhub
from memhub import Event, Turn, Write
from memhub.manage.status import status
from toys import Keeps


class Diary(Keeps):
    private = True

    @memhub.hookimpl
    def memhub_prefetch(self):
        return "a secret"

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return "There is a diary."

    @memhub.hookimpl
    def memhub_event(self, event, session):
        self.keep(event, session)

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.diary_read, self.diary_erase]

    @memhub.tool(read_only=True)
    def diary_read(self) -> str:
        """Read."""
        return "a secret"

    def diary_erase(self) -> str:
        """Erase."""
        return "erased"


def reach(make_hub, settings=None, **session):
    """Everything that a conversation gets out of the diary, or into it."""
    hub = make_hub(diary := Diary(), settings=settings or {}, **session)
    hub.turn(Turn("q", "a"))
    hub.write(Write("add", "user", "x"))
    hub.event(Event("end", {"messages": []}))
    assert hub.flush()
    got = {schema["name"] for schema in hub.tools()} - {"memhub_forget"}
    for tool in ("diary_read", "diary_erase"):
        direct, folded = hub.call(tool), hub.call("memhub_tool", {"name": tool, "arguments": {}})
        assert ("error" not in direct) == ("error" not in folded) == (tool in got)
    got |= {type(each).__name__ for each in diary.got}
    got |= {"recall"} if hub.prefetch("x").text else set()
    return got | ({"prompt"} if hub.system_prompt() else set())


READ = {"recall", "prompt", "diary_read"}
FULL = READ | {"diary_erase", "Turn", "Write", "Event"}
OWNER = {"platform": "telegram", "user_id": "42", "chat_id": "42", "chat_type": "dm"}


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        ({"platform": "cli"}, FULL),
        ({"platform": "acp"}, FULL),
        ({"platform": "mcp"}, FULL),
        ({"platform": "cron", "agent_context": "primary"}, READ),
        ({"agent_context": "subagent"}, READ),
        (OWNER, FULL),
        (OWNER | {"user_id": "7"}, set()),
        (OWNER | {"platform": "discord"}, set()),
        (OWNER | {"chat_type": "group"}, set()),
        (OWNER | {"chat_type": "thread"}, set()),
        ({"platform": "api_server"}, set()),
    ],
)
def test_with_no_rule_a_private_plugin_serves_only_its_owner(make_hub, session, expected):
    assert reach(make_hub, {"owners": ["Telegram:42"]}, **session) == expected


@pytest.mark.parametrize(
    ("access", "expected"),
    [("full", FULL), ("read", READ), ("tools", {"diary_read", "diary_erase"}), ("off", set())],
)
def test_the_first_matching_rule_binds_everything(make_hub, access, expected):
    rules = [
        {"when": {"platform": "discord"}, "access": "off"},
        {"when": {"platform": "telegram", "user_id": 7}, "access": "off"},
        {"when": {"user_id": [41, 42], "chat_type": "DM"}, "plugins": ["diary"], "access": access},
        {"access": "full"},
    ]
    assert reach(make_hub, {"rules": rules}, **OWNER) == expected


def test_an_entry_can_make_a_plugin_public(make_hub):
    assert reach(make_hub, {"plugins": {"diary": {"private": False}}}, **OWNER) == FULL


def test_an_entry_can_vouch_for_read_only_tools(make_hub):
    settings = {"plugins": {"diary": {"read_only_tools": "*_erase"}}}
    assert reach(make_hub, settings, platform="cron") == READ | {"diary_erase"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": [{"when": {"platfrom": "x"}, "access": "off"}]}, "Did you mean `platform`?"),
        ({"rules": [{"when": {"platform": "discrod"}, "access": "off"}]}, "mean `discord`?"),
        ({"rules": [{"when": {"chat_type": "private"}, "access": "off"}]}, "'dm', 'group'"),
        ({"rules": [{"when": {"user_id": []}, "access": "full"}]}, "at least 1 item"),
        ({"rules": [{"plugins": ["dairy"], "access": "off"}]}, "Did you mean `diary`?"),
        ({"rules": [{"plugin": ["diary"], "access": "full"}]}, "Did you mean `plugins`?"),
        ({"rules": [{"access": "none"}]}, "'full', 'read', 'tools' or 'off'"),
        ({"rules": [{"when": {"platform": "cli"}}]}, "`rules.0.access`"),
        ({"rule": [{"access": "off"}]}, "Did you mean `rules`?"),
        ({"plugins": {"diary": {"privat": True}}}, "Did you mean `private`?"),
        ({"plugin": {"diary": {"private": True}}}, "Did you mean `plugins`?"),
        ({"plugins": {"dairy": {"private": True}}}, "Did you mean `diary`?"),
        ({"plugins": {"diary": {"access": "off"}}}, "`plugins.diary.access` is not a setting"),
        ({"policy": [{"access": "off"}]}, "`policy` is not a setting"),
        ({"owners": ["42"]}, "platform:user_id"),
        ({"owners": ["telegam:42"]}, "Did you mean `telegram`?"),
    ],
)
def test_a_rule_that_cannot_be_understood_silences_the_hub(make_hub, settings, message):
    hub = make_hub(Diary, settings=settings)
    recall = hub.prefetch("x")
    assert (recall.text, hub.tools(), hub.system_prompt()) == ("", [], "")
    assert "memhub.json" in recall.refusal
    assert message in recall.refusal


def test_a_platform_that_looks_misspelt_counts_once_hermes_lists_it(make_hub, home):
    (home / "config.yaml").write_text("platforms:\n  linear: {enabled: true}\n")
    assert reach(make_hub, {"owners": ["linear:42"]}, **OWNER | {"platform": "linear"}) == FULL


def test_a_plugins_entry_is_found_in_any_case(make_hub):
    assert reach(make_hub, {"plugins": {"DIARY": {"private": False}}}, **OWNER) == FULL


@pytest.mark.parametrize("who", [OWNER, OWNER | {"chat_type": "group", "chat_id": "-5"}])
def test_status_gives_the_line_that_lets_in_whoever_was_kept_out(make_hub, home, who):
    kept_out = status(make_hub(Diary, **who))["kept_out"]
    assert "telegram:42" in kept_out["who"]
    line = kept_out["cure"].partition("memhub.json: ")[2]
    assert "recall" in reach(make_hub, json.loads(f"{{{line}}}"), **who)


def test_the_way_in_keeps_other_owners_and_goes_once_the_settings_change(make_hub, home):
    hub = make_hub(Diary, settings={"owners": ["telegram:1"]}, **OWNER)
    make_hub(Diary, platform="tool")
    kept_out = status(hub)["kept_out"]
    assert kept_out["cure"].endswith('the list "owners" in memhub.json: "telegram:42"')
    os.utime(home / "memhub.json", (kept_out["time"] + 1,) * 2)
    assert status(hub)["kept_out"] is None
