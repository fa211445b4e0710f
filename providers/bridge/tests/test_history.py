import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import state_db
from memhub import Session
from memhub.hub import Hub
from memhub_bridge.plugin import Bridge


@pytest.fixture(params=["0.13", "0.19", "0.22"])
def history(request, home, alter):
    state_db.unpack(home, request.param)
    alter("UPDATE sessions SET user_id = '42' WHERE source = 'telegram'")


@pytest.fixture
def call(make_hub):
    hub = make_hub("bridge", door="cli", settings={"owners": ["telegram:42"]})
    return lambda tool, **arguments: json.loads(hub.call(tool, arguments))


@pytest.fixture(params=["0.19", "0.22"])
def newest_history(request, home):
    state_db.unpack(home, request.param)


@pytest.fixture
def alter(home):
    def alter(script):
        with closing(sqlite3.connect(home / "state.db")) as db:
            db.executescript(script)

    return alter


def found(call, query, **more):
    return [hit["session_id"] for hit in call("session_search", query=query, **more)["results"]]


def listed(call, **more):
    return [chat["session_id"] for chat in call("recent_sessions", limit=50, **more)["sessions"]]


def said(call, session_id, **more):
    messages = call("session_read", session_id=session_id, **more)["messages"]
    return [message["content"] for message in messages]


QUERIES = {
    "case_punctuation": ["my-app", "don't", "src/app.py", "a@b.test", "50%", "TODO:", "C++", "%"],
    "case_cjk": ["北京机房", "北京", "北京 备份", "needlecjk 北京", "北京？", "docker", "京"],
    "case_scripts": ["Привет", "हिन्दी", "สวัสดี", "배포", "🦦"],
    "case_multimodal": ["needleimage", "上海", "海的照", "CAFÉ", "cafe", "secondline", "quoted"],
    "case_parent": ["needleparent", "NeedleParent"],
    "case_long": ["needlelong needledeep", '"word needledeep"'],
}


@pytest.mark.parametrize("indexes", ["both", "no trigrams", "none"])
def test_text_in_any_script_finds_its_one_message(call, history, alter, indexes):
    if indexes != "both":
        alter("DROP TABLE messages_fts_trigram")
    if indexes == "none":
        alter("DROP TABLE messages_fts")
    expected = {query: [session] for session, queries in QUERIES.items() for query in queries}
    if indexes == "no trigrams":
        del expected["docker"]  # It is inside a run of Chinese.
    assert {query: found(call, query) for query in expected} == expected


def test_signs_around_part_of_a_word_do_not_hide_it(call, history):
    assert found(call, "docker?") == found(call, "needlecj*") == ["case_cjk"]


def test_half_a_character_in_an_argument_is_named(call, history):
    for result in (
        call("session_read", session_id="\ud83d"),
        call("recent_sessions", source="\ud83d"),
    ):
        assert "is not valid text" in result["error"]


def test_words_match_whatever_their_case_and_accents(call, history):
    assert found(call, "привет ecole") == found(call, "E\u0301COLE ?") == ["case_scripts"]


def test_neither_syntax_nor_storage_shows_through(call, history):
    for query in ("_", "image_url", "QUJD", "needlemeta", "which image_url is needlemeta?"):
        assert found(call, query) == []
    assert found(call, "NOT needleparent") == ["case_parent"]
    assert "No message has" in call("session_search", query="needleparent OR needlecjk")["note"]


@pytest.mark.parametrize("has_index", [True, False])
def test_a_whole_question_finds_the_chats_with_most_of_its_key_words(
    call, home, history, alter, has_index
):
    store(home, "case_branch", ["Ines booked the ferry.", "Tickets to Skye cost 40 pounds."])
    store(home, "case_revived", ["Is the ferry to Skye late? I have a ticket."])
    store(home, "case_dream", ["What did the ferry do when we were on it?"])
    if not has_index:
        alter("DROP TABLE messages_fts; DROP TABLE messages_fts_trigram")
    answer = call("session_search", query="What did Ines's ferry ticket to Skye cost in June?")
    assert [(hit["session_id"], hit["snippet"]) for hit in answer["results"]] == [
        ("case_branch", "Tickets to Skye cost 40 pounds."),
        ("case_revived", "Is the ferry to Skye late? I have a ticket."),
    ]
    assert "No message has every word" in answer["note"]
    assert found(call, "备份放在哪个机房？") == ["case_cjk"]
    assert found(call, "Where is the zeppelin?") == found(call, '"Skye ferry"') == []
    assert found(call, "Where is needlerewound or needletoolsource?") == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text(st.sampled_from("\"'*^:()-+ {}\\%_!\0AND茶é\u0301"), max_size=600))
def test_any_text_is_a_valid_query(call, home, query):
    if not (home / "state.db").exists():
        state_db.unpack(home)
    result = call("session_search", query=query)
    assert "results" in result or not query.replace("\0", "").replace('"', "").strip(), result


def test_a_snippet_is_decoded_and_shows_the_match(call, history):
    def snippet(query):
        return call("session_search", query=query)["results"][0]["snippet"]

    assert snippet("上海") == "needleimage 上海的照片 café\nsecondline “quoted”\n[image]"
    assert snippet("needledeep").startswith("…") and snippet("needledeep").endswith("needledeep")
    assert snippet("needlecommand") == '[calls terminal {"command": "dig needlecommand"}]'


def test_undone_messages_are_hidden_and_compacted_ones_found_once(call, newest_history):
    assert found(call, "needlerewound") == found(call, "撤回") == found(call, "撤回的") == []
    assert found(call, "needlecompacted") == found(call, "needletail") == ["case_compacted"]
    assert said(call, "case_rewound") == ["needlekept"]
    assert said(call, "case_compacted") == ["needlecompacted", "summary", "needletail"]


def test_hermes_own_errands_appear_only_when_their_source_is_named(call, history):
    assert found(call, "needletoolsource") == []
    assert found(call, "needletoolsource", source="tool") == ["case_tool_source"]
    assert listed(call, source="tool") == ["case_tool_source"]
    assert listed(call, source="Telegram") == ["case_scripts"]
    assert found(call, "needleparent", source="telegram") == []


def test_chats_are_listed_once_by_their_last_activity(call, history):
    sessions = listed(call)
    assert sessions[:2] == ["case_dream", "case_revived"]
    assert {"case_continuation", "case_branch"} <= set(sessions)
    assert not {"case_parent", "case_delegate", "case_archived", "case_tool_source"} & {*sessions}


def test_a_compressed_chat_reads_as_one(call, history):
    chats = {chat["session_id"]: chat for chat in call("recent_sessions", limit=50)["sessions"]}
    chat = chats["case_continuation"]
    assert (chat["title"], chat["preview"]) == ("A long chat", "needleparent")
    assert said(call, "case_continuation") == ["needleparent", "needlecontinuation"]
    assert said(call, "case_branch") == ["needlebranch"]
    assert call("session_read", session_id="case_parent")["continued_in"] == "case_continuation"


def store(home, session_id, rows, **flags):
    """Append the user's messages, each given as its content or as `(content, tool_calls)`."""
    columns = ["session_id", "role", "timestamp", "content", "tool_calls", *flags]
    insert = f"INSERT INTO messages ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        for row in rows:
            texts = row if isinstance(row, tuple) else (row, None)
            db.execute(insert, [session_id, "user", 2e9, *texts, *flags.values()])


def test_a_message_that_compression_copied_is_found_and_read_once(call, home, history):
    store(home, "case_parent", ["needlecopy"])
    store(home, "case_continuation", ["needlecopy"])
    store(home, "case_branch", ["needlecopy"])
    assert sorted(found(call, "needlecopy")) == ["case_branch", "case_continuation"]
    assert said(call, "case_continuation").count("needlecopy") == 1


def test_two_tool_calls_without_text_are_not_copies_of_each_other(call, home, history):
    for session_id, tool in (("case_parent", "first"), ("case_continuation", "second")):
        store(home, session_id, [(None, json.dumps([{"name": tool, "arguments": "{}"}]))])
    assert {"[calls first {}]", "[calls second {}]"} < set(said(call, "case_continuation"))


def test_a_chat_that_was_compacted_many_times_reads_each_message_once(call, home, newest_history):
    one, two, three = (f"[CONTEXT COMPACTION — REFERENCE ONLY] {number}" for number in "123")
    older = [*"abcd", "needlebranch", "a", one, *"cdef", two, *"efgh"]
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("UPDATE messages SET active = 0, compacted = 1 WHERE content = 'needlebranch'")
    store(home, "case_branch", older, active=0, compacted=1)
    store(home, "case_branch", [three, *"ghi"])
    opening = ["needlebranch", "a"]
    whole = [*opening, "b", *opening, one, *"cd", two, *"ef", three, *"ghi"]
    for count in range(1, len(whole) + 2):
        read = call("session_read", session_id="case_branch", last_n=count)
        assert [message["content"] for message in read["messages"]] == whole[-count:]
        assert read["truncated"] is (count < len(whole))


def test_the_best_match_comes_first(call, home, history):
    for session_id, filler in (("case_cjk", 30), ("case_dream", 0), ("case_long", 60)):
        store(home, session_id, ["otter" + " and" * filler])
    assert found(call, "otter") == ["case_dream", "case_cjk", "case_long"]


def test_part_of_a_word_is_found_beside_a_picture(call, home, history):
    store(home, "case_cjk", ["\0json:" + json.dumps(state_db.with_image("The Lighthouse"))])
    assert found(call, "house") == found(call, "GHTHO") == ["case_cjk"]
    assert found(call, "boathouse") == []


def test_a_subagent_without_a_mark_is_no_continuation(call, history, alter):
    alter("UPDATE sessions SET model_config = NULL WHERE id = 'case_delegate'")
    assert "case_continuation" in listed(call) and "case_delegate" not in listed(call)


def test_long_results_are_capped_and_say_so(call, history):
    search = call("session_search", query="filler", limit=5000)
    assert (len(search["results"]), search["truncated"]) == (100, True)
    read = call("session_read", session_id="case_long", last_n=5000)
    assert (len(read["messages"]), read["truncated"]) == (200, True)
    assert read["messages"][-1]["content"] == "filler number 229"
    assert call("recent_sessions", limit=2)["truncated"]
    assert "first 500" in call("session_search", query="filler " * 1_000_000)["note"]
    assert "between 1 and 50" in call("recent_sessions", limit=-1)["error"]


def test_long_messages_are_cut_with_a_mark(call, history, alter):
    alter("UPDATE messages SET content = hex(zeroblob(1500)) WHERE session_id = 'case_long'")
    read = call("session_read", session_id="case_long", last_n=200)
    assert {len(message["content"]) for message in read["messages"]} == {2000}
    assert read["messages"][0]["content"].endswith("[cut: 3,000 characters in all]")
    assert "Only the last 50" in read["note"]


def test_no_cut_leaves_half_of_a_key_unmasked(call, home, newest_history, alter):
    key = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY2zA4"
    alter("DELETE FROM messages WHERE session_id = 'case_dream'")
    parts = [(25, key), (8, "otter"), (37, key), (398, key), (30, "")]
    store(home, "case_dream", [" ".join("tea " * count + word for count, word in parts)])
    answers = [
        call("session_search", query="otter"),
        call("session_read", session_id="case_dream"),
        call("recent_sessions", limit=1),
    ]
    assert all("tea tea" in str(answer) for answer in answers)
    assert "aB3d" not in str(answers) and "Y2zA4" not in str(answers)


def test_damaged_values_cost_nothing_else(call, history, alter):
    alter("""
        UPDATE messages SET content = CAST(x'636166e9' AS TEXT), tool_calls = '{', timestamp = 1e99
        WHERE session_id = 'case_cjk';
        UPDATE sessions SET model_config = '[', end_reason = 'compression', parent_session_id = id
        WHERE id = 'case_cjk';
    """)
    assert said(call, "case_cjk") == ["caf\ufffd"]
    assert "case_dream" in listed(call)


@pytest.mark.parametrize("data", [None, b""])
def test_no_database_is_an_empty_history(call, home, data):
    if data is not None:
        (home / "state.db").write_bytes(data)
    assert found(call, "tea") == listed(call) == []
    assert "recent_sessions" in call("session_read", session_id="x")["error"]
    assert (home / "state.db").exists() is (data is not None)


def test_a_file_that_is_no_database_is_named(call, home):
    (home / "state.db").write_text("not a database " * 100)
    assert f"{home / 'state.db'} cannot be read" in call("recent_sessions")["error"]


def test_reading_changes_no_byte_whatever_the_homes_name(tmp_path):
    (home := tmp_path / "é #1 %41").mkdir()
    state_db.unpack(home)
    before = (home / "state.db").read_bytes()
    hub = Hub(home, sources={"bridge": Bridge})
    hub.start(Session(home))
    assert "case_cjk" in hub.call("session_search", {"query": "北京"})
    hub.stop()
    assert (home / "state.db").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX locks are dropped this way")
def test_reading_keeps_the_locks_of_a_writer_in_this_process(call, make_hub, home, history):
    rival = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    )
    with closing(sqlite3.connect(home / "state.db", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = DELETE")
        writer.execute("BEGIN IMMEDIATE")
        assert found(call, "北京") and listed(call) and said(call, "case_cjk")
        make_hub("bridge").prefetch("hello")
        attempt = subprocess.run(
            [sys.executable, "-c", rival, home / "state.db"], capture_output=True, text=True
        )
    assert "database is locked" in attempt.stderr


WRITER = """
import pathlib, sys
from hermes_state import SessionDB
db = SessionDB(db_path=pathlib.Path(sys.argv[1]))
db.create_session("live", "cli")
for number in range(200):
    db.append_message("live", "user", f"streaming {number}")
    print(number, flush=True)
sys.stdin.read()
"""


@pytest.mark.hermes
def test_each_message_of_a_live_hermes_is_found_at_once(call, home):
    state_db.build(home / "state.db")
    assert found(call, "北京") == ["case_cjk"]
    command = [sys.executable, "-P", "-c", WRITER, home / "state.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        for _ in range(200):
            number = json.loads(writer.stdout.readline())
            assert found(call, f"streaming {number}") == ["live"]
    with closing(sqlite3.connect(home / "state.db")) as db:
        # Later versions keep no WAL where SQLite is old, and then there is none to count.
        assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() in [(0, 0, 0), (0, -1, -1)]


def test_what_hermes_wrote_is_not_passed_off_as_the_persons_words(call, history, alter):
    alter(
        "INSERT INTO messages (session_id, role, content, timestamp) VALUES"
        " ('case_revived', 'user', '[CONTEXT COMPACTION — REFERENCE ONLY] needlesummary', 2e9),"
        " ('case_revived', 'user', '[IMPORTANT: Background process ended] needlesummary', 2e9)"
    )
    hits = call("session_search", query="needlesummary")["results"]
    assert sorted(hit["role"] for hit in hits) == ["summary", "system"]
    messages = call("session_read", session_id="case_revived")["messages"]
    assert [each["role"] for each in messages] == ["user", "assistant", "summary", "system"]
