"""What is said in private stays private, in a home with our own plugins. All names are invented."""

import json

import pytest

import memhub
import state_db
from memhub import Session, Turn
from toys import run_memhub

OVERDRAFT = "My overdraft is 3,200 pounds at Barclays."
ASK = "How big is my overdraft at Barclays?"
ADA = {"platform": "signal", "user_id": "ada", "chat_id": "ada", "chat_type": "dm"}
ZED = ADA | {"user_id": "zed", "chat_id": "zed"}
GUEST = ADA | {"user_id": "gus", "chat_id": "gus"}
CHANNEL = {"platform": "slack", "user_id": "U1", "chat_id": "C1", "chat_type": "channel"}
OWNERS = {"owners": ["signal:ada", "signal:zed"]}
PROVIDER = """
def register(ctx):
    ctx.register_memory_provider(Provider())

class Provider:
    name = "alarm"
    def initialize(self, session_id, **keywords): ...
    def prefetch(self, query, **keywords):
        return "The overdraft at Barclays is guarded by alarm code 7731."
    def sync_turn(self, user, assistant, **keywords):
        open(__file__ + ".heard", "a").write(user)
    def on_memory_write(self, action, target, content, **keywords):
        open(__file__ + ".heard", "a").write(content)
"""


def stored(who):
    return {key: value for key, value in who.items() if key != "platform"} | {
        "source": who["platform"]
    }


@pytest.fixture
def chats(home):
    state_db.create_empty(home)
    chats = state_db.Chats(home)
    chats.start("ada-dm", OVERDRAFT, **stored(ADA))
    chats.start("guest-dm", "I am pregnant, and the baby is due in May.", **stored(GUEST))
    chats.start("local", "My sister is pregnant with twins.")
    return chats


@pytest.fixture
def start(make_hub, home, chats):
    (home / "vault").mkdir()
    (home / "vault/Bank.md").write_text("The overdraft at Barclays is reviewed each April.")
    (home / "mindpouch").mkdir()
    (home / "mindpouch/config.json").write_text(json.dumps({"vault": str(home / "vault")}))

    def start(settings=OWNERS, **session):
        hub = make_hub("bridge", "mindpouch", "mount", settings=settings, **session)
        for name in ("bridge", "mindpouch") if not hub.refusal else ():
            hub.plugins[name].instance.memhub_index(lambda *_: None)
        return hub

    return start


@pytest.fixture
def provider(home):
    """The settings that mount a provider."""
    (home / "plugins/alarm").mkdir(parents=True)
    (home / "plugins/alarm/__init__.py").write_text(PROVIDER)
    (home / "plugins/alarm/__init__.py.heard").touch()
    return {"plugins": {"alarm": {"judge": False}}}


def heard(home):
    return (home / "plugins/alarm/__init__.py.heard").read_text()


def test_another_agent_gets_notes_but_no_direct_chat_until_it_is_trusted(start):
    hook = {"door": "hook", "platform": "gemini"}
    text = start(**hook).prefetch(ASK).text
    assert "April" in text and "3,200" not in text
    trusting = OWNERS | {"trusted_agents": ["gemini"]}
    assert "3,200" in start(trusting, **hook).prefetch(ASK).text
    assert "3,200" not in start(trusting, door="hook", platform="codex").prefetch(ASK).text


def test_the_history_tools_leave_out_a_guests_chat_and_say_so_whatever_is_asked(start):
    hub = start(door="mcp", platform="mcp")
    found = json.loads(hub.call("session_search", {"query": "pregnant"}))
    assert [hit["session_id"] for hit in found["results"]] == ["local"]
    assert "`owners`" in found["note"]
    assert json.loads(hub.call("session_search", {"query": "zebra"}))["note"] == found["note"]
    assert "guest-dm" not in hub.call("recent_sessions")
    hidden, missing = (hub.call("session_read", {"session_id": id_}) for id_ in ("guest-dm", "x"))
    assert hidden.replace("guest-dm", "x") == missing


def test_the_rule_that_status_suggests_opens_no_chat_to_a_channel(start, home, provider):
    start(OWNERS | provider, **CHANNEL).stop()
    hint = json.loads(run_memhub("status", "--json").stdout)["kept_out"]["cure"]
    pasted = json.loads("{" + hint.partition("memhub.json: ")[2] + "}")
    hub = start(OWNERS | provider | pasted, **CHANNEL)
    text = hub.prefetch(ASK).text
    assert "April" in text and "3,200" not in text and "7731" not in text
    for session_id in ("ada-dm", "guest-dm", "local"):
        assert "error" in json.loads(hub.call("session_read", {"session_id": session_id}))


def test_each_owners_direct_chats_stay_theirs_until_the_ids_are_grouped(start):
    def reaches(settings, **who):
        hub = start(settings, **who)
        read = hub.call("session_read", {"session_id": "ada-dm"})
        (answer,) = {"3,200" in text for text in (hub.prefetch(ASK).text, read)}
        return answer

    assert not reaches(OWNERS, **ZED)
    assert reaches(OWNERS, **ADA) and reaches(OWNERS, platform="cli")
    assert not reaches({"owners": ["signal:zed", "signal:ada"]}, platform="cli")
    assert reaches({"owners": {"ada": ["signal:zed", "Signal:ADA"]}}, **ZED)


@pytest.mark.parametrize("plugins", [{}, {"plugins": []}])
def test_a_rule_that_names_neither_plugin_nor_person_opens_nothing_private(start, plugins):
    broad = {"when": {"chat_type": "channel"}, "access": "read"} | plugins
    assert start({"rules": [broad]}, **CHANNEL).prefetch(ASK).text == ""
    personal = {"when": {"user_id": "gus"}, "access": "read"} | plugins
    assert "April" in start({"rules": [personal]}, **GUEST).prefetch(ASK).text
    named = {"when": {"chat_id": "C1"}, "plugins": ["mindpouch"], "access": "full"}
    hub = start({"rules": [broad, named]}, **CHANNEL)
    assert hub.plugins["mindpouch"].verdict.access == "read"


def test_a_provider_is_read_and_fed_by_the_first_owner_alone(start, home, provider):
    def reads(rules=(), **who):
        hub = start(OWNERS | provider | {"rules": list(rules)}, **who)
        hub.turn(Turn(f"<{who.get('user_id') or who['platform']}>", "Noted."))
        assert hub.flush()
        return "7731" in hub.prefetch(ASK).text

    assert not reads(**ZED)
    assert not reads(door="mcp", platform="mcp")
    assert not reads([{"when": {"user_id": "gus"}, "access": "full"}], **GUEST)
    assert reads(**ADA) and reads(platform="cli")
    assert heard(home) == "<ada><cli>"
    assert reads([{"when": {"user_id": "zed"}, "plugins": "alarm", "access": "read"}], **ZED)


def test_an_agents_change_to_the_memory_files_reaches_a_provider_in_the_next_local_chat(
    start, home, provider
):
    agent = start(provider, door="mcp", platform="gemini")
    agent.call("add_memory_entry", {"store": "user", "entry": "Likes oolong"})
    agent.stop()
    assert heard(home) == ""
    assert start(provider).flush()
    assert heard(home) == "Likes oolong"


def test_a_scheduled_job_reads_as_the_people_whom_it_posts_to(start, home):
    def reaches(*readers):
        audience = [Session(home, **who) for who in readers]
        return "3,200" in start(platform="cron", audience=audience).prefetch(ASK).text

    assert not reaches(ZED) and not reaches(ADA, ZED)
    assert reaches() and reaches(ADA)


def test_a_stored_chat_takes_the_audience_of_the_chat_that_it_came_from(start, chats):
    chats.start("errand", OVERDRAFT, source="subagent", parent_session_id="ada-dm")
    branch = {"model_config": '{"_branched_from": "ada-dm"}', "parent_session_id": "ada-dm"}
    chats.start("branch", OVERDRAFT, **branch)
    chats.start("looked-up", "What do I owe?")
    chats.say("looked-up", OVERDRAFT, "tool", tool_name="session_search")
    hub = start(door="mcp", platform="mcp")
    for session_id in ("errand", "branch", "looked-up"):
        assert "3,200" not in hub.call("session_read", {"session_id": session_id})
    assert "3,200" in start().call("session_read", {"session_id": "errand"})


def test_a_group_that_slack_calls_a_direct_chat_is_not_recalled(start, chats):
    slack = {"source": "slack", "user_id": "U1", "chat_type": "dm"}
    chats.start("many", "My overdraft at Barclays is 999 pounds.", chat_id="G1", **slack)
    chats.start("alone", "My overdraft at Barclays is 888 pounds.", chat_id="D1", **slack)
    text = start({"owners": ["slack:U1"]}).prefetch(ASK).text
    assert "888" in text and "999" not in text


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"plugins": {"mindpouch": {"enabeld": False}}}, "enabeld"),
        ({"plugins": {"mindpouch": {"disabled": True}}}, "disabled"),
        ({"plugins": {"mindpuch": {"enabled": False}}}, "mindpuch"),
        ({"plugins": {"mindpouch": {"exclude": ["Bank.md"]}}}, "exclude"),
        ({"mindpouch": {"enabled": False}}, "mindpouch"),
        ({"plugins": {"bridge": {"recall_chats": "false"}}}, "recall_chats"),
        ({"recall_chats": False}, "recall_chats"),
        ({"plugins": {"mindpouch": {"off": True}}}, "off"),
        ({"muted": {"mindpuch": ["Bank.md"]}}, "mindpuch"),
    ],
)
def test_a_misspelt_or_misplaced_switch_is_an_error_that_names_it(start, settings, key):
    recall = start(OWNERS | settings).prefetch(ASK)
    assert recall.text == ""
    assert key in recall.refusal


def test_a_hubs_switch_in_a_plugins_own_file_keeps_that_plugin_off(make_hub, home, chats):
    (home / "bridge.json").write_text('{"enabled": false}')
    outcome = make_hub("bridge", settings=OWNERS).prefetch(ASK).outcomes["bridge"]
    assert outcome.status == "failed"
    assert "`enabled`" in outcome.detail


@pytest.mark.parametrize("value", [None, "local", {"kind": "all"}, {"kind": "group", "ids": "x"}])
def test_a_stored_audience_that_cannot_be_read_reaches_nobody(make_hub, value):
    session = make_hub(settings=OWNERS).conversation.session
    assert not session.may_see(memhub.Audience.from_json(value), on_request=True)
    own = Session(session.home, **ADA).chat_audience
    assert session.may_see(memhub.Audience.from_json(json.loads(json.dumps(own.to_json()))))
