import inspect

import pytest

import memhub
from memhub import Write
from memhub.hermes.provider import MemhubProvider
from memhub.hub.plugins import discovery
from toys import Keeps


class Everything(Keeps):
    @memhub.hookimpl
    def memhub_event(self, event, session):
        self.keep(event, session)

    @memhub.hookimpl
    def memhub_prefetch(self, query, session):
        return None if query == "thanks" else [f"{session.home.name} {session.chat_type}", "two"]

    @memhub.hookimpl
    def memhub_backup_paths(self):
        return ["/elsewhere/vault"]

    @memhub.hookimpl
    def memhub_questions(self):
        return [memhub.Question("vault", "Where?"), memhub.Question("online", "Go online?", False)]

    @memhub.hookimpl
    def memhub_setup(self, answers):
        self.answers = answers


@pytest.fixture
def plugin(monkeypatch):
    everything = Everything()
    monkeypatch.setattr(discovery, "installed", lambda: {"everything": everything})
    return everything


@pytest.fixture
def provider(plugin):
    yield (provider := MemhubProvider())
    provider.shutdown()


@pytest.mark.hermes
def test_every_method_of_hermes_contract_is_our_own():
    from agent.memory_provider import MemoryProvider

    assert issubclass(MemhubProvider, MemoryProvider)
    for name, method in inspect.getmembers(MemoryProvider, inspect.isfunction):
        ours = inspect.signature(vars(MemhubProvider)[name]).parameters
        assert set(inspect.signature(method).parameters) <= set(ours), name


def test_a_whole_session_reaches_a_plugin_in_order(provider, plugin, home):
    provider.initialize("s1", hermes_home=str(home), platform="cli", from_a_later_version=1)
    plugin.wait_for(1)
    provider.on_turn_start(1, "hi", author="me")
    provider.prefetch("hi")
    provider.on_memory_write("remove", "user", "", metadata={"old_text": "tea"})
    provider.sync_turn([{"type": "text", "text": "hi"}], "hello", turn_author="me")
    provider.queue_prefetch("hi")
    provider.on_delegation("task", "result", child_session_id="c")
    provider.on_session_end([])
    provider.on_session_switch("s2", reset=True, reason="new_session")
    provider.shutdown()
    kinds = [getattr(each, "kind", each) for each in plugin.got]
    removal = Write("remove", "user", "", "tea", {"old_text": "tea"})
    rest = ["queue_prefetch", "delegation", "end", "switch", "stop"]
    assert kinds == ["start", "turn_start", removal, memhub.Turn("hi", "hello"), *rest]
    assert [session.id for session in plugin.sessions] == ["s1"] * 7 + ["s2"] * 2


def test_recall_status_counts_this_turns_items(provider):
    provider.initialize("s")
    provider.prefetch("hi")
    assert (provider.recall_status().provider_label, provider.recall_status().count) == (
        "memhub",
        2,
    )
    provider.prefetch("thanks")
    assert provider.recall_status() is None


def test_calls_before_initialize_do_nothing(provider, plugin):
    provider.sync_turn("a", "b")
    assert (provider.prefetch("hi"), provider.system_prompt_block(), plugin.got) == ("", "", [])
    assert provider.backup_paths() == ["/elsewhere/vault"]


def test_the_home_that_initialize_names_wins(provider, tmp_path):
    provider.get_tool_schemas()
    (tmp_path / "work").mkdir()
    provider.initialize("s", hermes_home=str(tmp_path / "work"))
    assert "work" in provider.prefetch("hi")


def test_a_slack_group_dm_is_a_group(provider):
    provider.initialize("s", platform="slack", chat_type="dm", chat_id="C0123", user_id="U1")
    assert "group" in provider.prefetch("hi")


def test_availability_and_identity_follow_the_settings_without_loading_plugins(provider, home):
    signature = provider.identity_signature()
    assert (provider.is_available(), provider.unavailable_reason()) == (True, "")
    (home / "memhub.json").write_text('{"owners": 5}')
    assert not provider.is_available()
    assert "`owners`" in provider.unavailable_reason()
    assert provider.identity_signature() != signature
    assert provider._built is None


def test_the_dashboards_form_reaches_the_plugins_set_up(provider, plugin, home):
    assert [field["key"] for field in provider.get_config_schema()] == ["vault", "online"]
    provider.save_config({"vault": "~/Notes", "online": "no"}, str(home))
    assert plugin.answers == {"vault": "~/Notes", "online": False}
