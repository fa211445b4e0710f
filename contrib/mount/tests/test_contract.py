import json
from pathlib import Path

import pytest

import toys
from memhub import Event, Turn, Write

MESSAGES = [{"role": "user", "content": "hi"}]

NEWEST = """
    def on_turn_start(self, turn_number, message, **more): note("turn", turn_number, message, more)
    def queue_prefetch(self, query, *, session_id=""): note("queue", query, session_id)
    def sync_turn(self, user, assistant, **more): note("sync", user, assistant, more)
    def on_memory_write(self, action, target, content, metadata=None):
        note("write", action, target, content, metadata)
    def on_delegation(self, task, result, **more): note("delegation", task, result, more)
    def on_session_switch(self, new_session_id, **more): note("switch", new_session_id, more)
    def on_session_end(self, messages): note("end", messages)
    def on_pre_compress(self, messages): return f"Keep {messages[0]['content']}."
    def system_prompt_block(self): return "Toy is on."
    def backup_paths(self): return ["~/.toy"]
    def shutdown(self): note("shutdown")
"""


def converse(hub):
    hub.event(Event("turn_start", {"number": 1, "message": "hi", "author": "me"}))
    hub.prefetch("hi")
    hub.write(Write("replace", "user", "Likes tea", "Likes coffee", {"tool_name": "memory"}))
    hub.turn(Turn("hi", "hello", MESSAGES))
    hub.event(Event("queue_prefetch", {"query": "hi"}))
    hub.event(Event("delegation", {"task": "count", "result": "3", "child_session_id": "kid"}))
    hub.switch("second", {"parent_session_id": "first", "reset": True, "rewound": False})
    hub.event(Event("end", {"messages": MESSAGES}))
    assert hub.flush()


def test_the_whole_contract_is_forwarded_in_order(write_provider, mount):
    calls = write_provider(NEWEST)
    hub = mount(id="first")
    assert hub.system_prompt() == "Toy is on."
    assert hub.compress(MESSAGES) == "Keep hi."
    assert hub.collect("memhub_backup_paths") == [Path.home() / ".toy"]
    converse(hub)
    hub.stop()
    assert calls()[1:] == [
        ["turn", 1, "hi", {"author": "me"}],
        [
            "write",
            "replace",
            "user",
            "Likes tea",
            {"tool_name": "memory", "old_text": "Likes coffee"},
        ],
        ["sync", "hi", "hello", {"session_id": "first", "messages": MESSAGES}],
        ["queue", "hi", "first"],
        ["delegation", "count", "3", {"child_session_id": "kid"}],
        ["switch", "second", {"parent_session_id": "first", "reset": True}],
        ["end", MESSAGES],
        ["shutdown"],
    ]


def test_old_signatures_get_only_what_they_take(write_provider, mount):
    calls = write_provider("""
        def initialize(self, sid): note("initialize", sid)
        def on_turn_start(self, number, message): note("turn", number)
        def sync_turn(self, user, assistant): note("sync", user)
        def on_memory_write(self, action, target, content): note("write", content)
        def on_session_switch(self, new): note("switch", new)
    """)
    converse(mount(id="first"))
    assert calls() == [
        ["initialize", "first"],
        ["turn", 1],
        ["write", "Likes tea"],
        ["sync", "hi"],
        ["switch", "second"],
    ]


def test_metadata_reaches_a_parameter_of_another_name(write_provider, mount):
    calls = write_provider("def on_memory_write(self, a, t, c, meta=None): note(meta)")
    hub = mount()
    hub.write(Write("remove", "memory", old_text="tea"))
    assert hub.flush()
    assert calls()[-1] == [{"old_text": "tea"}]


def test_missing_methods_are_no_error(write_provider, mount, caplog):
    write_provider()
    hub = mount()
    converse(hub)
    assert (hub.system_prompt(), hub.compress(MESSAGES)) == ("", "")
    assert hub.prefetch("hi").outcomes["toy"].status == "silent"
    hub.stop()
    assert not [record for record in caplog.records if record.name == "memhub"]


def test_the_terminal_fills_in_what_hermes_would_pass(home, write_provider, mount):
    calls = write_provider()
    assert mount(door="cli", id="s").flush()
    [(_, session_id, keywords)] = calls()
    assert session_id == "s"
    assert keywords == {
        "hermes_home": str(home),
        "platform": "cli",
        "agent_context": "primary",
        "agent_identity": "default",
        "agent_workspace": "hermes",
    }


def test_every_keyword_from_hermes_is_passed_on(write_provider, mount):
    calls = write_provider()
    details = {"agent_identity": "coder", "session_title": "Kiln", "added_later": 1}
    assert mount(details=details).flush()
    assert details.items() <= calls()[0][2].items()


@pytest.mark.parametrize(
    ("session", "context"),
    [
        ({"settings": {"rules": [{"access": "read"}]}}, "subagent"),
        ({"settings": {"rules": [{"access": "tools"}]}}, "subagent"),
        ({"platform": "cron"}, "cron"),
    ],
)
def test_below_full_access_it_is_told_not_to_write(write_provider, mount, session, context):
    calls = write_provider(NEWEST)
    hub = mount(details={"agent_context": "primary"}, **session)
    converse(hub)
    hub.stop()
    assert calls()[0][2]["agent_context"] == context
    assert not {"write", "sync", "end", "delegation"} & {call[0] for call in calls()}


def test_a_stranger_never_starts_it(write_provider, mount):
    calls = write_provider(NEWEST)
    converse(mount(platform="telegram", user_id="7", chat_type="dm"))
    assert calls() == []


def test_a_failed_write_is_tried_again_and_never_twice_at_once(write_provider, mount):
    calls = write_provider("""
        tries = 0
        def on_memory_write(self, action, target, content, metadata=None):
            self.tries += 1
            note(content, metadata is not None)
            if self.tries == 1:
                raise TypeError("a bug of its own")
    """)
    hub = mount()
    hub.write(Write("add", "memory", "one"))
    hub.write(Write("add", "memory", "two"))
    assert hub.flush()
    assert calls()[1:] == [["one", True], ["one", True], ["two", True]]


def test_a_turn_outlives_a_failed_start_and_keeps_its_session(write_provider, mount):
    calls = write_provider("""
        def initialize(self, session_id):
            if session_id == "first":
                raise ConnectionError("the database is down")
        def sync_turn(self, user, assistant, **more): note(user, more)
    """)
    hub = mount(id="first")
    hub.turn(Turn("hi", "hello", MESSAGES))
    hub.stop()
    assert mount(id="second").flush()
    assert calls() == [["hi", {"session_id": "first"}]]


def test_one_provider_cannot_change_the_messages_of_another(write_provider, mount):
    write_provider("""
        def on_pre_compress(self, messages):
            messages[0]["content"] = "changed"
            messages.clear()
    """)
    messages = [{"role": "user", "content": "hi"}]
    mount().plugins["toy"].instance.memhub_compress(messages)
    assert messages == MESSAGES


def test_tools_in_every_shape_reach_their_owner(write_provider, mount):
    methods = """
        def get_tool_schemas(self):
            return [{"name": "find"}, {"type": "function", "function": {"name": "keep"}}, {}]
        def handle_tool_call(self, tool, args):
            owner = Path(__file__).parent.name
            return f"{owner}  found {args}" if tool == "find" else {"kept by": owner}
    """
    write_provider(methods, name="one")
    write_provider(methods, name="two")
    hub = mount("one", "two")
    assert hub.call("find", {"q": 1}) == "one  found {'q': 1}"
    assert json.loads(hub.call("two_keep")) == {"kept by": "two"}
    assert all(schema["parameters"]["type"] == "object" for schema in hub.tools())
    [warning] = hub.plugins["one"].instance.memhub_check()
    assert "1 of its tool schemas" in warning.message


def test_a_tool_that_appears_after_the_start_can_be_called(write_provider, mount):
    write_provider("""
        tools = ()
        def initialize(self, session_id): self.tools = [{"name": "late"}]
        def get_tool_schemas(self): return self.tools
        def handle_tool_call(self, tool, args): return '"here"'
    """)
    assert mount().call("memhub_tool", {"name": "late", "arguments": {}}) == '"here"'


def test_recall_that_is_not_text_costs_only_its_provider(write_provider, mount):
    write_provider("def prefetch(self, query): return ['tea']")
    recall = mount(beside=[toys.Says("Bread rises.")]).prefetch("hello")
    assert "Bread rises." in recall.text
    assert "prefetch() gave a list" in recall.outcomes["toy"].detail


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ("def unavailable_reason(self): return 'The daemon is off.'", "The daemon is off."),
        (
            "def get_config_schema(self): return [dict(key='k', secret=True, env_var='TOY_KEY')]",
            ".env has no TOY_KEY",
        ),
        ("", "It says that it is not available"),
    ],
)
def test_an_unavailable_provider_says_why(write_provider, mount, problems, method, said):
    calls = write_provider(f"def is_available(self): return False\n{method}")
    hub = mount()
    assert hub.plugins["toy"].state == "unavailable"
    assert said in problems(hub)
    assert "`memhub setup toy`" in problems(hub)
    assert calls() == []
