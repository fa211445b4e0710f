"""Who gets private memory when the asker is not the only reader: scheduled jobs, shared chats."""

import json

import pytest

import memhub
import toys
from memhub.hermes import config_edit
from memhub.hermes.provider import MemhubProvider
from memhub.hub.plugins import discovery
from scripted_hermes import HermesChat, activate

DIARY = '''
import json
import os
import memhub

class Plugin:
    private = True

    def __init__(self, host):
        self.log = host.home / "diary.log"

    def note(self, session, what):
        with self.log.open("a") as log:
            print(json.dumps([session.user_id, str(what)]), file=log)

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return "A diary is attached."

    @memhub.hookimpl
    def memhub_prefetch(self, query, earlier, session):
        self.note(session, earlier)
        return f"The gate code is {len(query)}."

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.diary_read, self.diary_process]

    def diary_process(self, session: memhub.Session) -> dict:
        """Say where it runs."""
        return {"pid": os.getpid(), "toolsets": session.agent.toolsets()}

    @memhub.tool(read_only=True)
    def diary_read(self) -> str:
        """Read it."""
        return "Dear diary"

    @memhub.hookimpl
    def memhub_turn(self, turn, session):
        self.note(session, turn)

    @memhub.hookimpl
    def memhub_write(self, write, session):
        self.note(session, write)

    @memhub.hookimpl
    def memhub_event(self, event, session):
        self.note(session, event)
'''

RUN_JOB = """
from cron.jobs import create_job
from cron.scheduler import run_job
job = create_job("What is the gate code?", "every 1h", enabled_toolsets=["memory"], **options)
result = run_job(job)[3]
"""
HAS_SPOKEN = """
database.record_gateway_session_peer(
    f"{chat}-{user}", source=platform, session_key=f"{chat}:{user}", user_id=user, chat_id=chat,
    chat_type=kind,
)
"""


@pytest.fixture
def diary(home, site):
    """Real Hermes, if it is one that names authors and gives scheduled jobs a provider."""
    pytest.importorskip("agent.turn_author")
    toys.install(site, "diary", DIARY)
    activate(home)
    return home / "diary.log"


def reached(turn):
    """Whether the diary was in the turn's recall, prompt and tools: in all of them or in none."""
    (answer,) = {
        "gate code is" in turn.context,
        "diary" in turn.system_prompt,
        "diary_read" in turn.schemas,
    }
    return answer


@pytest.mark.hermes
@pytest.mark.parametrize("isolation", ["in_process", "host"])
def test_a_scheduled_job_gets_what_all_of_its_readers_may(home, diary, isolation):
    rules = [
        {"when": {"chat_id": "-300"}, "plugins": ["diary"], "access": "read"},
        {"when": {"platform": "cron"}, "plugins": ["diary"], "access": "full"},
    ]
    toys.only_toys(home, owners=["telegram:42", "discord:7"], rules=rules)
    with (home / "config.yaml").open("a") as config:
        print("cron: {preflight: false}", file=config)
    config_edit.set_value(home, "plugins", "isolation", isolation)
    expected = {"telegram:42": True, "telegram:42,telegram:-100": False}
    if isolation == "in_process":
        expected |= {"local": True, "telegram:-100": False, "telegram:-300": True}
        expected |= {"discord:900": True, "discord:901": False, "discord:902": False}
    with HermesChat(home) as chat:
        chat.run(HAS_SPOKEN, platform="discord", chat="900", user="7", kind="dm")
        chat.run(HAS_SPOKEN, platform="discord", chat="901", user="7", kind="group")
        found = {}
        for deliver in expected:
            assert chat.run(RUN_JOB, options={"deliver": deliver}) is None
            found[deliver] = reached(chat.model.turn)
        chat.run(RUN_JOB, options={"deliver": "local", "failure_deliver": "telegram:-100"})
        assert not reached(chat.model.turn)
        where = json.loads(chat.say("and here?", ("diary_process", {})).tool_results[0])
    assert found == expected
    assert (where["pid"] == chat.process.pid) is (isolation == "in_process")
    assert where["toolsets"] != []


@pytest.mark.hermes
def test_in_a_shared_thread_each_turn_has_its_authors_access(home, diary):
    rules = [{"when": {"user_id": ["42", "43"]}, "plugins": ["diary"], "access": "full"}]
    toys.only_toys(home, rules=rules)
    read = ("diary_read", {})

    def save(text):
        return "memory", {"action": "add", "target": "memory", "content": text}

    with HermesChat(home, platform="telegram", chat_type="group", user_id="42") as chat:
        first = chat.say("ann asks", read, save("ann saves"), turn_author={"id": "42"})
        guest = chat.say("guest asks so", read, save("guest saves"), turn_author={"id": "7"})
        other = chat.say("bob asks in turn", read, save("bob saves"), turn_author={"id": "43"})
        unnamed = chat.say("guest asks, with no name", read)
        again = chat.say("ann asks once more", read, turn_author={"id": "42"})
    turns = (first, guest, other, unnamed, again)
    assert ["gate code" in turn.context for turn in turns] == [True, False, True, False, True]
    assert ["Dear" in turn.tool_results[0] for turn in turns] == [True, False, True, False, True]
    assert "diary is attached" not in first.system_prompt
    heard = {"42": "", "43": ""}
    for user, what in map(json.loads, diary.read_text().splitlines()):
        heard[user] += what
    for user, name in (("42", "ann"), ("43", "bob")):
        for anyone in ("ann", "bob", "guest"):
            assert (f"{anyone} asks" in heard[user]) is (anyone == name)
            assert (f"{anyone} saves" in heard[user]) is (anyone == name)


class Diary:
    private = True

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return "A diary is attached."

    @memhub.hookimpl
    def memhub_prefetch(self):
        return "The gate code is 5."


@pytest.fixture
def start(home, monkeypatch):
    """Starts a provider that has the diary, with these settings and keywords of Hermes's."""
    monkeypatch.setattr(discovery, "installed", lambda: {"diary": Diary})
    provider = MemhubProvider()

    def start(settings, session_id="s", **details):
        (home / "memhub.json").write_text(json.dumps(settings))
        provider.initialize(session_id, **details)
        return provider

    yield start
    provider.shutdown()


def recalls(provider, **author):
    provider.on_turn_start(1, "the gate?", **author)
    return bool(provider.prefetch("the gate?"))


def test_a_job_whose_audience_is_unknown_gets_nothing_private(start, home, monkeypatch):
    assert not recalls(start({}, platform="cron"))
    monkeypatch.setenv("HERMES_CRON_AUTO_DELIVER_PLATFORM", "")
    (home / "cron").mkdir(exist_ok=True)
    (home / "cron/jobs.json").write_text('{"jobs": []}')
    assert not recalls(start({}, "cron_deleted_20260101_000000", platform="cron"))


def test_a_bot_that_writes_into_a_local_chat_is_no_owner_unless_listed(start):
    provider = start({"owners": ["desktop:bot:coder"]}, platform="desktop")
    authors = [None, "bot:far/away", "bot:coder", *map(str, range(9)), None, "bot:coder"]
    expected = [author in (None, "bot:coder") for author in authors]
    assert [recalls(provider, author_id=author) for author in authors] == expected
    assert not recalls(provider, author_name="Someone")


def test_an_author_whom_an_api_client_names_can_only_lose_access(start):
    opens = {"when": {"user_id": "42"}, "access": "full"}
    assert not recalls(start({"rules": [opens]}, platform="api_server"), author_id="42")
    rules = [{"when": {"user_id": "7"}, "access": "off"}, {"plugins": "diary", "access": "full"}]
    provider = start({"rules": rules}, platform="api_server")
    assert [recalls(provider, author_id=each) for each in ("42", "7")] == [True, False]


def test_a_system_prompt_that_serves_a_whole_thread_holds_only_what_all_may_see(start):
    group = {"platform": "telegram", "chat_type": "group", "user_id": "42"}
    all_read = {"plugins": "diary", "access": "read"}
    not_seven = {"rules": [{"when": {"user_id": "7"}, "access": "off"}, all_read]}
    assert start({"rules": [all_read]}, **group).system_prompt_block()
    assert not start(not_seven, **group).system_prompt_block()
    own_session = "agent:main:telegram:group:-100:42"
    assert start(not_seven, **group, gateway_session_key=own_session).system_prompt_block()


@pytest.mark.parametrize(
    ("owner", "details", "expected"),
    [
        ("email:Kim@Example.org", {"user_id": "kim@example.org"}, True),
        ("email:kim@example.org", {"user_id": "\N{KELVIN SIGN}im@example.org"}, False),
        ("signal:5f0c-uuid", {"user_id": "+1555", "user_id_alt": "5F0C-UUID"}, True),
        ("discord:Kim", {"user_id": "7", "chat_name": "kim"}, True),
        ("discord:kim", {"user_id": "8", "chat_name": "mallory", "user_name": "kim"}, False),
        ("discord:7", {"user_id": "8", "chat_name": "7"}, False),
        ("telegram:kim", {"user_id": "8", "chat_name": "kim"}, False),
    ],
)
def test_an_owner_is_known_by_each_id_that_nobody_else_can_take(start, owner, details, expected):
    platform = owner.partition(":")[0]
    provider = start({"owners": [owner]}, platform=platform, chat_type="dm", **details)
    assert recalls(provider) is expected


@pytest.mark.hermes
@pytest.mark.parametrize("owner", ["whatsapp:15550001@s.whatsapp.net", "whatsapp:+15550001"])
def test_whatsapps_hidden_address_leads_to_the_owners_number(start, home, owner):
    (folder := home / "whatsapp/session").mkdir(parents=True)
    (folder / "lid-mapping-999_reverse.json").write_text('"15550001"')
    for user_id, expected in (("999@lid", True), ("998@lid", False)):
        provider = start({"owners": [owner]}, platform="whatsapp", chat_type="dm", user_id=user_id)
        assert recalls(provider) is expected
