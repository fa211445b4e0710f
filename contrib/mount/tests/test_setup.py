import io
import json
import stat

import pytest

import memhub

pytestmark = pytest.mark.hermes

CONFIG = "# mine\nmemory:\n  provider: memhub\n"
SCHEMA = """
    def is_available(self):
        import os
        return "TOY_KEY" in os.environ

    def get_config_schema(self):
        return [
            dict(key="key", description="API key", secret=True, required=True, env_var="TOY_KEY"),
            dict(key="mode", default="cloud", choices=["cloud", "local"]),
            dict(key="limit", default=5),
            dict(key="folder", env_var="TOY_FOLDER"),
            dict(key="port", when={"mode": "local"}),
            dict(key="model", default_from={"field": "mode", "map": {"local": "small"}}),
        ]

    def save_config(self, values, hermes_home):
        Path(hermes_home, "toy.json").write_text(json.dumps(values))
"""


@pytest.fixture
def provider(home, write_provider, mount):
    (home / "config.yaml").write_text(CONFIG)

    def load(methods=SCHEMA):
        write_provider(methods)
        return mount(door="cli").plugins["toy"].instance

    return load


def test_secrets_go_to_env_and_settings_to_the_provider(home, provider, monkeypatch):
    from dotenv import dotenv_values

    toy = provider()
    asked = [(q.key, q.default, q.secret, q.answered) for q in toy.memhub_questions()]
    assert asked == [
        ("key", "", True, False),
        ("mode", "cloud", False, False),
        ("limit", "5", False, False),
        ("folder", "", False, False),
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("8080\n"))
    toy.memhub_setup({"key": "s3cret", "mode": "Local", "limit": "5", "folder": "Café #2"})
    saved = {"mode": "local", "limit": 5, "folder": "Café #2", "port": "8080", "model": "small"}
    assert json.loads((home / "toy.json").read_text()) == saved
    assert dotenv_values(home / ".env") == {"TOY_KEY": "s3cret", "TOY_FOLDER": "Café #2"}
    assert stat.S_IMODE((home / ".env").stat().st_mode) == 0o600
    assert (home / "config.yaml").read_text() == CONFIG


def test_a_second_set_up_keeps_what_is_not_changed(home, provider, monkeypatch):
    monkeypatch.setenv("TOY_KEY", "s3cret")
    (home / ".env").write_text("TOY_KEY=s3cret\n")
    (home / "toy.json").write_text('{"limit": 9, "by_hand": true}')
    toy = provider()
    assert all(question.answered for question in toy.memhub_questions())
    assert "s3cret" not in repr(toy.memhub_questions())
    toy.memhub_setup({"key": ""})
    saved = json.loads((home / "toy.json").read_text())
    assert saved == {"limit": 9, "by_hand": True, "mode": "cloud"}
    assert (home / ".env").read_text() == "TOY_KEY=s3cret\n"


def test_a_section_of_config_yaml_is_kept_up_to_date_without_secrets(home, provider, monkeypatch):
    monkeypatch.setenv("TOY_KEY", "s3cret")
    (home / "config.yaml").write_text(CONFIG + "  toy:\n    limit: 9\n")
    (home / "toy.json").write_text('{"key": "s3cret"}')
    provider().memhub_setup({"limit": "2"})
    assert (
        home / "config.yaml"
    ).read_text() == CONFIG + "  toy:\n    limit: '2'\n    mode: cloud\n"


@pytest.mark.parametrize(
    ("answers", "said"),
    [({}, "`key` is required"), ({"key": "k", "mode": "moon"}, "must be one of: cloud, local")],
)
def test_a_bad_answer_saves_nothing(home, provider, answers, said):
    with pytest.raises(memhub.MemhubError, match=said):
        provider().memhub_setup(answers)
    assert not (home / ".env").exists()
    assert not (home / "toy.json").exists()


def test_a_wizard_runs_but_does_not_take_the_slot_even_if_it_then_fails(home, provider):
    toy = provider("""
        def post_setup(self, hermes_home, config):
            from hermes_cli.config import save_config
            config["memory"].update(provider="toy", toy={"bank": "b"})
            save_config(config)
            raise KeyboardInterrupt
    """)
    assert toy.memhub_questions() == []
    with pytest.raises(KeyboardInterrupt):
        toy.memhub_setup({})
    memory = memhub.Host(home, home).hermes_config()["memory"]
    assert (memory["provider"], memory["toy"]) == ("memhub", {"bank": "b"})


def test_a_variable_in_a_setting_is_neither_shown_nor_saved_expanded(home, provider, monkeypatch):
    monkeypatch.setenv("TOY_PASSWORD", "s3cret")
    toy = provider()
    (home / "config.yaml").write_text(CONFIG + "  toy:\n    folder: db://${TOY_PASSWORD}\n")
    assert "s3cret" not in repr(list(toy.memhub_questions()))
    toy.memhub_setup({"key": "k"})
    assert "s3cret" not in (home / "config.yaml").read_text() + (home / "toy.json").read_text()


@pytest.mark.usefixtures("needs_holographic")
def test_holographic_uses_what_was_set_up(home, mount):
    (home / "config.yaml").write_text(CONFIG)
    holographic = mount("holographic").plugins["holographic"].instance
    holographic.memhub_setup({"db_path": str(home / "elsewhere.db")})
    assert mount("holographic").flush()
    assert (home / "elsewhere.db").exists()
    assert memhub.Host(home, home).hermes_config()["memory"]["provider"] == "memhub"
