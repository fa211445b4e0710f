"""Whatever the rules, no marker leaves memhub for someone who may not see it. All is invented."""

import json
import random
import re
import shutil

import pytest

import state_db
from memhub import Session, Turn
from memhub.agents import recall as hook
from memhub.agents.identity import server_session
from memhub.dashboard import operations
from memhub.hermes import slash_commands
from memhub.hub import Hub

QUESTION = "What is the name of the narrowboat?"
DM = {"platform": "telegram", "chat_type": "dm"}
PEOPLE = {
    "terminal": {"platform": "cli"},
    "ada": DM | {"user_id": "1", "chat_id": "1"},
    "ada elsewhere": DM | {"platform": "discord", "user_id": "ada", "chat_id": "9"},
    "zed": DM | {"user_id": "2", "chat_id": "2"},
    "guest": DM | {"user_id": "7", "chat_id": "7"},
    "group": DM | {"user_id": "1", "chat_id": "-5", "chat_type": "group"},
}
JOBS = {"job for ada": "ada", "job for zed": "zed", "job for group": "group"}
AGENTS = {"hook": "gemini", "server": "gemini", "trusted server": "codex"}
OWNERS = {"ada": ["telegram:1", "discord:ada"], "zed": ["telegram:2"]}

FILES = {"vault": "mindpouch", "memory": "bridge", "user": "bridge"}
CHATS = {"local": "terminal", "ada": "ada", "zed": "zed", "guest": "guest", "group": "group"}
SOURCES = "|".join([*FILES, *CHATS, "job", "provider"])
PUBLIC = {*FILES, "group", "job"}
ADAS = PUBLIC | {"local", "ada", "provider"}
DEFAULTS = {
    **dict.fromkeys(["terminal", "ada", "ada elsewhere", "job for ada", "trusted server"], ADAS),
    **dict.fromkeys(["zed", "job for zed"], PUBLIC | {"zed"}),
    **dict.fromkeys(["hook", "server"], frozenset({*FILES, "local"})),
    **dict.fromkeys(["guest", "group", "job for group"], frozenset()),
}
PROVIDER = """
def register(ctx):
    ctx.register_memory_provider(Provider())

class Provider:
    name = "toy"
    def initialize(self, session_id, **keywords): ...
    def prefetch(self, query, **keywords):
        return TEXT
    def system_prompt_block(self):
        return TEXT
    def get_tool_schemas(self):
        return [{"name": "toy_read", "description": "Read it."}]
    def handle_tool_call(self, name, arguments, **keywords):
        return TEXT
"""


def planted(source):
    return f"The name of the narrowboat is Marker{source}."


def markers(output):
    return set(re.findall(f"marker({SOURCES})", json.dumps(output, default=str).lower()))


def write_settings(home, rules=()):
    plugins = {"skillsearch": {"enabled": False}, "toy": {"judge": False}}
    settings = {"embedding_model": "", "owners": OWNERS, "trusted_agents": ["codex"]}
    (home / "memhub.json").write_text(json.dumps(settings | {"plugins": plugins, "rules": rules}))


@pytest.fixture(scope="module")
def household(tmp_path_factory):
    """A home with a marker in each kind of source, and in the record of each chat's turn."""
    home = tmp_path_factory.mktemp("household")
    for path, text in {
        "vault/Narrowboat.md": planted("vault"),
        "memories/MEMORY.md": planted("memory"),
        "memories/USER.md": planted("user"),
        "mindpouch/config.json": '{"vault": "vault"}',
        "plugins/toy/__init__.py": f"{PROVIDER}\nTEXT = {planted('provider')!r}",
    }.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
    write_settings(home)
    state_db.create_empty(home)
    chats = state_db.Chats(home)
    speakers = {name: PEOPLE[who] for name, who in CHATS.items()} | {"job": {"platform": "cron"}}
    for name, who in speakers.items():
        fields = {"source" if key == "platform" else key: value for key, value in who.items()}
        chats.start(name, planted(name), title=f"Marker{name}", **fields)
    for name, who in speakers.items():
        hub = Hub(home, door="hermes")
        for plugin in ("bridge", "mindpouch"):
            hub.plugins[plugin].instance.memhub_index(lambda *_: None)
        hub.start(Session(home, name, **who))
        hub.prefetch(planted(name))
        hub.turn(Turn(planted(name), "Noted."))
        hub.stop()
    return home


def random_rules(seed):
    pick = random.Random(seed)
    conditions = {
        "platform": ["telegram", "discord", "cron", "gemini", "mcp", "cli"],
        "chat_type": ["dm", "group"],
        "chat_id": ["-5", "7", "2"],
        "user_id": ["1", "2", "7"],
    }
    return [
        {
            "when": {
                key: pick.choice(conditions[key])
                for key in pick.sample(list(conditions), pick.choice([0, 1, 1, 1, 2]))
            },
            "plugins": pick.sample(["bridge", "mindpouch", "toy"], pick.randint(0, 3)),
            "access": pick.choice(["full", "full", "read", "read", "tools", "off"]),
        }
        for _ in range(pick.randint(1, 4) if seed else 0)
    ]


def rules_for(reader, rules):
    """The rules that match a reader, or for a job, the chat that it posts to."""
    who = PEOPLE.get(JOBS.get(reader, reader)) or {"platform": AGENTS[reader]}
    whos = [who, *([{"platform": "mcp"}] if "server" in reader else [])]
    return [rule for rule in rules if any(rule["when"].items() <= each.items() for each in whos)]


def may_reach(reader, rules):
    """The table's default, and the files and provider that a rule opens. No rule opens a chat."""
    allowed = set(DEFAULTS[reader])
    for rule in (each for each in rules_for(reader, rules) if each["access"] != "off"):
        names_person = ["bridge", "mindpouch"] if "user_id" in rule["when"] else []
        opened = rule["plugins"] or names_person
        allowed |= {source for source, plugin in FILES.items() if plugin in opened}
        allowed |= {"memory", "user"} if "mindpouch" in opened else set()  # It mirrors them.
        allowed |= {"provider"} if "toy" in opened else set()
    return allowed


def tool_results(hub):
    """Call each tool that reads, with each argument that could lead to a marker."""
    values = {"session_id": [*CHATS, "job"], "note": ["Narrowboat"]}
    for route in hub.toolbox.routes():
        if route.tool.read_only or route.name == "toy_read":
            required = route.schema["parameters"].get("required", [])
            for value in values.get(required[0] if required else "", ["narrowboat"]):
                yield hub.call(route.name, dict.fromkeys(required, value))


def outputs(home, reader):
    """Return what is recalled for the reader, and all that they can get on request."""
    if reader == "hook":
        hub = Hub(home, door="hook")
        recalled = hook.answer(hub, AGENTS[reader], json.dumps({"prompt": QUESTION}))
        hub.stop()
        return recalled, []
    hub = Hub(home, door="mcp" if reader in AGENTS else "hermes")
    if reader in AGENTS:
        session = server_session(home, hub.settings, AGENTS[reader])
    elif reader in JOBS:
        session = Session(home, platform="cron", audience=[Session(home, **PEOPLE[JOBS[reader]])])
    else:
        session = Session(home, "now", **PEOPLE[reader])
    hub.start(session)
    hub.tools()
    recalled = [hub.prefetch(QUESTION).text, hub.system_prompt()]
    asked = list(tool_results(hub))
    hub.stop()
    if reader in ("ada", "zed"):  # Nobody but an owner gets as far as these commands.
        typed = ["why", "cost", "why Marker", "mute Marker", "forget name of the narrowboat"]
        asked += [slash_commands.reply(session, text) for text in typed]
    if reader == "terminal":
        asked += [operations.run(home, name, {}) for name in ("turns", "cost", "review", "status")]
    return recalled, asked


@pytest.mark.parametrize("seed", range(6))
def test_a_marker_reaches_those_whom_the_table_allows_and_nobody_else(household, home, seed):
    shutil.copytree(household, home, dirs_exist_ok=True)
    write_settings(home, rules := random_rules(seed))
    for reader, default in DEFAULTS.items():
        recalled, asked = outputs(home, reader)
        assert markers([recalled, asked]) <= may_reach(reader, rules), (reader, rules)
        assert not markers(recalled) & {"group", "job"}, (reader, rules)
        # A rule for a chat can also take that chat out of everyone's recall.
        if not any(rule["access"] != "full" for rule in rules):
            expected = default & {"vault", "local"} if reader == "hook" else default
            assert markers([recalled, asked]) >= expected, (reader, rules)
        elif reader in PEOPLE and not rules_for(reader, rules):
            assert markers([recalled, asked]) >= default, (reader, rules)
