"""Adding an entry to a settings file and removing it again gives back the same bytes."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memhub import SettingsError
from memhub.agents.documents import open_document

SERVER = {"command": '/opt/my "py"/pythön', "args": ["mcp"], "env": {"A": "C:\\b", "x.y": "1"}}
JSON_FILES = [
    "",
    "\n",
    "{}",
    "{ }\n",
    "{\n}\n",
    '{"a":1}',
    '{"a": 1, }',
    '{\n\t"a": "}, // no comment"\n}',
    '{\n    "a": 1 // why, and ]\n}\n',
    '// top\n{\n  "a": [1,], /* b, */\n  // last\n}\n',
    "{\n  // nothing yet\n}\n",
    '{"mcpServers": {}, "hooks": { }}',
    '{"mcpServers": {"Memhub": {"command": "x"}}, "hooks": {"Event": []}}',
    '{\n  "hooks": {\n    "Event": [\n      {"hooks": []} // mine\n    ]\n  }\n}\n',
]
TOML_FILES = [
    "",
    "\n",
    "# only a comment",
    'model = "x"',
    'model = "x"\n\n\n',
    '[mcp_servers.memhub2]\ncommand = "x"\n# about profiles\n[profiles.a]\nb = 1 # end\n',
    '[mcp_servers]\nother = { command = "x" }\n',
]
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed": lambda text: text.replace("\n", "\r\n", 1).encode(),
}


def add_and_remove(path, edits):
    before, document, blanks = path.read_bytes(), open_document(path), {}
    others, added = document.data(), dict(edits(document))
    for keys, value in added.items():
        blanks |= document.blanks(keys)
        document.set(keys, value)
        document.save()
        document = open_document(path)
        assert document.get(keys) == value
    assert all(document.get((key,)) == others[key] for key in others.keys() & {"a", "model"})
    if before.count(b"\r\n") == before.count(b"\n") > 0:
        assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    for keys in reversed(added):
        document.remove(keys, blanks)
    document.save()
    assert path.read_bytes() == before


def hook_and_server(document):
    groups = document.get(("hooks", "Event")) or []
    return [(("hooks", "Event", len(groups)), {"hooks": [1]}), (("mcpServers", "memhub"), SERVER)]


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("text", JSON_FILES)
def test_json_as_people_write_it(tmp_path, text, saved_as):
    (tmp_path / "a.json").write_bytes(SAVED_AS[saved_as](text))
    add_and_remove(tmp_path / "a.json", hook_and_server)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.text('a"\\/#,:{é', max_size=4),
        st.recursive(st.none() | st.text('"\\/*#,]}\n', max_size=5), st.lists, max_leaves=4),
        max_size=3,
    ),
    st.sampled_from([None, 0, 4, "\t"]),
)
def test_json_as_programs_write_it(tmp_path, data, indent):
    (tmp_path / "a.json").write_text(json.dumps(data, indent=indent))
    add_and_remove(tmp_path / "a.json", hook_and_server)


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("text", TOML_FILES)
def test_toml_as_people_write_it(tmp_path, text, saved_as):
    (tmp_path / "a.toml").write_bytes(SAVED_AS[saved_as](text))
    add_and_remove(tmp_path / "a.toml", lambda _: [(("mcp_servers", "memhub"), SERVER)])


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("a.json", '{"s": {"memhub": 1, "b": 2}}', '{"s": { "b": 2}}'),
        ("a.json", '{"s": {"a": 1, // a\n"memhub": 1, "b": 2}}', '{"s": {"a": 1, // a\n "b": 2}}'),
        ("a.json", '{"s": {"a": 1, // a\n"memhub": 1}}', '{"s": {"a": 1 // a\n}}'),
        (
            "a.toml",
            'a = 1\n\n[s."memhub"]\nargs = [\n  "x",\n]\n\n[s.memhub.env]\nA = "b"\n\n# b\n[b]\n',
            "a = 1\n\n# b\n[b]\n",
        ),
    ],
)
def test_an_entry_is_removed_from_between_later_edits(tmp_path, name, text, left):
    (tmp_path / name).write_text(text)
    document = open_document(tmp_path / name)
    document.remove(("s", "memhub"), {})
    assert document.text == left


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b'{"s": {', "line 1"),
        ("a.json", b"[]", "one JSON object"),
        ("a.json", b'{"s": null}', "`s` should be an object"),
        ("a.json", "{}".encode("utf-16"), "not UTF-8"),
        ("a.toml", b"a = ", "Correct the TOML"),
        ("a.toml", b"s = { other = 1 }", r"\[s.NAME\]"),
        ("a.toml", b"[s]\nmemhub = { a = 1 }", r"\[s.NAME\]"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SettingsError, match=f"{name}.*{message}"):
        open_document(tmp_path / name).set(("s", "memhub"), SERVER)
