"""Rows as Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72 write them, less their other fields."""

import json

import pytest

from memhub import Turn
from memhub.agents.transcripts import Transcript, framed, read_transcript


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def seen(transcript):
    return {block.rpartition("\n")[2] for block in transcript.blocks}


def claude_exchange(name, parent):
    context = {"type": "hook_additional_context", "content": [framed(f"note {name}")]}
    rows = [
        {"type": "user", "message": {"content": f"ask {name}"}},
        {"type": "attachment", "attachment": context},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Let me look."}]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "a file"}]}},
        {"type": "user", "isMeta": True, "message": {"content": "the text of a skill"}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": f"reply {name}"}]}},
    ]
    ids = [parent, *(f"{name}{number}" for number in range(len(rows) - 1)), name]
    chain = [row | {"parentUuid": ids[n], "uuid": ids[n + 1]} for n, row in enumerate(rows)]
    return [*chain, {"type": "last-prompt", "leafUuid": name}]


def codex_message(role, text):
    message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "payload": message}


def codex_exchange(name):
    return [
        codex_message("user", "<environment_context>\n<cwd>/</cwd>"),
        codex_message("user", f"ask {name}"),
        codex_message("developer", framed(f"note {name}")),
        codex_message("assistant", f"reply {name}"),
    ]


def gemini_exchange(name):
    context = f"<hook_context>{framed(f'note {name}')}</hook_context>"
    return [
        {"id": name, "type": "user", "content": [{"text": f"ask {name}"}, {"text": context}]},
        {"$set": {"lastUpdated": "2026-01-01T00:00:00.000Z"}},
        {"id": f"{name}!", "type": "gemini", "content": f"reply {name}"},
    ]


def turns(names):
    return tuple(Turn(f"ask {name}", f"reply {name}") for name in names)


def test_claude_code_loses_blocks_to_a_compaction_and_whole_turns_to_a_rewind(tmp_path):
    boundary = {"subtype": "compact_boundary", "uuid": "x", "parentUuid": None}
    path = write(
        tmp_path / "t.jsonl",
        *claude_exchange("a", None),
        boundary | {"logicalParentUuid": "a"},
        *claude_exchange("b", "x"),
        *claude_exchange("rewound", "b"),
        *claude_exchange("c", "b"),
        *({**row, "isSidechain": True} for row in claude_exchange("subagent", None)),
    )
    transcript = read_transcript("claude-code", path)
    assert (seen(transcript), transcript.earlier) == ({"note b", "note c"}, turns("abc"))


def test_codex_goes_on_in_the_file_that_it_was_rewound_from(tmp_path):
    old = tmp_path / "2026/01/01/rollout-2026-01-01-thread.jsonl"
    kept = [*codex_exchange("a"), {"type": "compacted", "payload": {}}, *codex_exchange("b")]
    write(old, *kept)
    base = {"thread_id": "thread", "end_byte_offset": old.stat().st_size}
    write(old, *kept, *codex_exchange("rewound"))
    path = write(
        tmp_path / "2026/01/02/rollout-2026-01-02-thread_2.jsonl",
        {"type": "session_meta", "payload": {"history_base": base}},
        *codex_exchange("undone"),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        *codex_exchange("c"),
    )
    transcript = read_transcript("codex", path)
    assert (seen(transcript), transcript.earlier) == ({"note b", "note c"}, turns("abc"))


def test_gemini_removes_messages_and_escapes_angle_brackets(tmp_path):
    path = write(
        tmp_path / "t.jsonl",
        *gemini_exchange("a"),
        *gemini_exchange("&lt;b&gt;"),
        {"$patch": {"removeIds": ["a", "a!"]}},
        *gemini_exchange("rewound"),
        {"$rewindTo": "rewound"},
    )
    transcript = read_transcript("gemini", path)
    assert seen(transcript) == {"note <b>"}
    assert transcript.earlier == turns(["&lt;b&gt;"])


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_what_is_not_understood_is_skipped(tmp_path, agent):
    odd = [[], 7, {"message": 1, "payload": []}, {"id": "a", "type": "user", "content": [None]}]
    path = write(tmp_path / "t.jsonl", *odd)
    with open(path, "ab") as file:
        file.write(b'\xff\xfe\n{"type": "user", "mess')
    for unreadable in (path, "", str(tmp_path), str(tmp_path / "none"), "\0"):
        assert read_transcript(agent, unreadable) == Transcript()
