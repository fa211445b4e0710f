import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

import memhub
from memhub.api.hub_settings import load_hub_settings
from memhub.hub import Hub
from memhub.hub.plugins import discovery

pytestmark = pytest.mark.libraries

MESSY = """// my hub
{
  "budget_chars": 4000, /* plenty */
  "embedding_model": "models//café # not a comment,}",
  "Plugins": {"Notes": {"Weight": 2,},},  # odd case
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_as_it_was_meant(home, encoding, newline):
    (home / "memhub.json").write_text(MESSY, encoding, newline=newline)
    settings, warnings = load_hub_settings(home)
    assert (settings.budget_chars, settings.plugins["Notes"].weight, warnings) == (4000, 2, [])
    assert settings.embedding_model == "models//café # not a comment,}"


def test_one_stray_byte_does_not_garble_a_utf8_file(tmp_path):
    (tmp_path / "note").write_bytes("naïve 京都 caf".encode() + b"\xe9")
    assert memhub.read_text(tmp_path / "note") == "naïve 京都 café"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"deadline_s": -1}', "`deadline_s`: should be greater than 0"),
        ('{"plugins": {"a": {"enabled": "maybe"}}}', "`plugins.a.enabled`: should be a valid bool"),
        ('{"plugins": {"../a": {}}}', "only letters"),
        ('{\n"budget_chars": 1\n"x": 2}', "line 3, column 1"),
        (r'{"embedding_model": "C:\Users\me"}', r"Write each \ as \\ or /"),
        ('{"rules": [], "rules": []}', "`rules` is given twice"),
        ('{"version": 2}', "`version`: should be 1"),
        ("[]", "one JSON object"),
        pytest.param("[" * 100_000, "memhub.json", id="deep"),
    ],
)
def test_a_wrong_value_names_the_file_the_key_and_what_is_allowed(home, text, message):
    (home / "memhub.json").write_text(text)
    with pytest.raises(memhub.SettingsError) as caught:
        load_hub_settings(home)
    assert str(home / "memhub.json") in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize("left", [b"", b" \r\n", b"\xef\xbb\xbf", b"\0" * 512])
@pytest.mark.parametrize("name", ["memhub", "skillsearch"])
def test_a_file_that_a_failed_save_left_empty_is_not_taken_for_no_settings(home, name, left):
    (path := home / f"{name}.json").write_bytes(left)
    hub = Hub(home, sources={"skillsearch": discovery.installed()["skillsearch"]})
    assert f"{path} is empty" in (hub.refusal or str(hub.plugins[name].problems[0]))
    assert all(plugin.state == "broken" for plugin in hub.plugins.values())
    with pytest.raises(memhub.SettingsError, match="is empty"):
        memhub.update_json(path, {"a": 1})


def test_a_file_with_only_comments_means_the_defaults(home):
    (home / "memhub.json").write_text("// nothing yet\n")
    assert load_hub_settings(home)[0].budget_chars == 12_000


def test_a_dangling_link_is_not_taken_for_no_settings(home):
    (home / "memhub.json").symlink_to(home / "moved.json")
    with pytest.raises(memhub.SettingsError, match="cannot be read"):
        load_hub_settings(home)


def test_a_misspelt_key_gets_a_warning_with_the_nearest_right_one(home):
    (home / "memhub.json").write_text('{"budget_char": 1, "plugins": {"a": {"wieght": 2}}}')
    settings, warnings = load_hub_settings(home)
    assert settings.budget_chars == 12_000
    cures = [warning.cure for warning in warnings]
    assert cures == ["Did you mean `budget_chars`?", "Did you mean `weight`?"]


def test_variables_override_the_file_and_are_named_when_wrong(home, monkeypatch):
    (home / "memhub.json").write_text('{"budget_chars": 1, "plugins": {"a": {"weight": 2}}}')
    monkeypatch.setenv("MEMHUB_BUDGET_CHARS", "2")
    monkeypatch.setenv("MEMHUB_PLUGINS__A__ENABLED", "false")
    settings, _ = load_hub_settings(home)
    entry = settings.plugins["a"]
    assert (settings.budget_chars, entry.weight, entry.enabled) == (2, 2, False)
    monkeypatch.setenv("MEMHUB_DEADLINE_S", "soon")
    with pytest.raises(memhub.SettingsError, match=r"\$MEMHUB_DEADLINE_S"):
        load_hub_settings(home)


class ServiceSettings(memhub.Settings):
    model: str = ""
    key: SecretStr = SecretStr("")


def test_a_plugin_reads_only_its_own_variables(home, monkeypatch):
    monkeypatch.setenv("MODEL", "someone else's")
    monkeypatch.setenv("MEMHUB_MY_SERVICE_KEY", "k")
    settings, _ = memhub.load_settings(ServiceSettings, home, "my-service")
    assert (settings.model, settings.key.get_secret_value()) == ("", "k")


@pytest.mark.parametrize("text", ['{"key": ["hunter2"]}', '{"key": hunter2}', '{"kye": "hunter2"}'])
def test_secrets_are_never_printed(home, text):
    (home / "service.json").write_text(text)
    try:
        said = repr(memhub.load_settings(ServiceSettings, home, "service"))
    except memhub.SettingsError as error:
        said = str(error)
    assert "service.json" in said
    assert "hunter2" not in said


def test_an_update_keeps_comments_and_other_keys(home):
    (path := home / "memhub.json").write_text(MESSY, "utf-8")
    memhub.update_json(path, {"plugins": {"Notes": {"enabled": False}, "b": {}}, "budget_chars": 1})
    assert memhub.read_json(path)["Plugins"] == {"Notes": {"Weight": 2, "enabled": False}, "b": {}}
    assert all(comment in path.read_text("utf-8") for comment in ("my hub", "plenty", "odd case"))


def test_an_update_never_overwrites_a_broken_file(home):
    (path := home / "memhub.json").write_text('{"a": ')
    with pytest.raises(memhub.SettingsError):
        memhub.update_json(path, {"b": 1})
    assert path.read_text() == '{"a": '


keys = st.text('ab"/,}é', max_size=2)
values = st.recursive(
    st.integers() | keys | st.lists(keys), lambda v: st.dictionaries(keys, v), max_leaves=4
)
objects = st.dictionaries(keys, values, max_size=4)


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


@given(objects, objects, st.sampled_from([None, 2]))
def test_an_update_is_a_deep_merge(tmp_path_factory, old, new, indent):
    path = tmp_path_factory.getbasetemp() / "merged.json"
    path.write_text(json.dumps(old, indent=indent).replace("\n", " // a, {b}\n"))
    memhub.update_json(path, new)
    assert memhub.read_json(path) == merged(old, new)


def test_a_variable_that_names_the_release_is_not_the_files_format(home, monkeypatch):
    monkeypatch.setenv("MEMHUB_VERSION", "0.1.0")
    assert load_hub_settings(home)[0].version == 1


def test_edits_made_at_the_same_time_are_all_kept(home):
    path, names = home / "memhub.json", ["bridge", "mindpouch", "mount", "skillsearch"]
    path.write_text("// a comment, to make each edit slow\n" * 5000 + "{}")

    def enable(name):
        memhub.update_json(path, {"plugins": {name: {"enabled": True}}})

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(enable, names))
    assert sorted(memhub.read_json(path)["plugins"]) == names
