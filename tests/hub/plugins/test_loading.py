import os
from dataclasses import dataclass
from importlib.metadata import EntryPoint

import pytest
from pydantic import SecretStr

import memhub
from memhub.hub.plugins import loading
from toys import Says

pytestmark = pytest.mark.libraries


class Misspelt:
    @memhub.hookimpl
    def memhub_prefech(self): ...


class Unmarked:
    def memhub_prefetch(self): ...


class Async:
    @memhub.hookimpl
    async def memhub_prefetch(self): ...


class KeywordOnly:
    @memhub.hookimpl
    def memhub_prefetch(self, *, query): ...


class WrongArgument:
    @memhub.hookimpl
    def memhub_prefetch(self, question): ...


@dataclass
class Unhashable:
    size: int = 0


class Needy:
    def __init__(self, database): ...


class Untyped:
    def __init__(self, settings): ...


class Exits:
    def __init__(self):
        raise SystemExit(2)


class WrapsAndAnswers(Says):
    @memhub.hookimpl(wrapper=True, specname="memhub_prefetch")
    def redact(self):
        return (yield)


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        (WrapsAndAnswers, "Make those two plugins"),
        (Misspelt, "Did you mean `memhub_prefetch`?"),
        (Unmarked, "@memhub.hookimpl"),
        (Async, "plain method"),
        (KeywordOnly, "Remove the `*`"),
        (WrongArgument, "query, session, deadline"),
        (Unhashable, "eq=False"),
        (Needy, "only `settings` and `host`"),
        (Untyped, "memhub.Settings"),
        (Exits, "memhub disable bad"),
        (EntryPoint("bad", "no_such_module:Plugin", "memhub"), "No module named 'no_such_module'"),
        (EntryPoint("bad", "json", "memhub"), "must name a class"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused_with_a_fix(make_hub, source, fix):
    recall = make_hub({"bad": source}, Says("fine")).prefetch("x")
    assert recall.text == "## [says]\nfine"
    assert fix in recall.outcomes["bad"].detail


def test_a_load_that_hangs_holds_up_only_the_first_hub(make_hub, release, monkeypatch):
    monkeypatch.setattr(loading, "LEAST_LOAD_S", 0.1)
    built = []

    class Hangs:
        def __init__(self):
            built.append(self)
            release.wait()

    settings = {"plugins": {"hangs": {"deadline_s": 0.1}}}
    hubs = [make_hub(Hangs, settings=settings) for _ in range(2)]
    assert [hub.plugins["hangs"].state for hub in hubs] == ["broken", "broken"]
    assert len(built) == 1


class KeySettings(memhub.Settings):
    key: SecretStr = SecretStr("")
    size: int = 1


class Keyed:
    def __init__(self, settings: KeySettings, host: memhub.Host):
        self.settings, self.host = settings, host

    @memhub.hookimpl
    def memhub_prefetch(self):
        raise ConnectionError(f"refused key {self.settings.key.get_secret_value()}")


def test_a_plugin_is_built_from_its_own_file_and_secrets_stay_out_of_errors(make_hub, home):
    (home / "keyed.json").write_text('{"key": "hunter2", "size": 3}')
    hub = make_hub(Keyed)
    plugin = hub.plugins["keyed"].instance
    assert (plugin.settings.size, plugin.host.state_dir) == (3, home / "memhub" / "keyed")
    assert "refused key ***" in hub.prefetch("x").outcomes["keyed"].detail


def test_nested_secrets_and_keys_from_the_environment_stay_out_of_the_log(
    make_hub, home, monkeypatch, caplog
):
    class Accounts(memhub.Settings):
        keys: dict[str, list[SecretStr]]

    class Leaks:
        def __init__(self, settings: Accounts):
            self.keys = [settings.keys["work"][0].get_secret_value(), os.environ["OTHER_API_KEY"]]

        @memhub.hookimpl
        def memhub_prefetch(self):
            raise ConnectionError(f"401 for {self.keys}")

    monkeypatch.setenv("OTHER_API_KEY", "sk-from-environment")
    (home / "leaks.json").write_text('{"keys": {"work": ["sk-nested"]}}')
    assert "['***', '***']" in make_hub(Leaks).prefetch("x").outcomes["leaks"].detail
    assert "Traceback" in caplog.text
    assert "sk-" not in caplog.text


def test_false_is_no_reason_to_be_unavailable(make_hub):
    class Ready(Says):
        @memhub.hookimpl
        def memhub_unavailable(self):
            return False

    assert "here" in make_hub(Ready("here")).prefetch("x").text


def test_bad_settings_cost_only_their_plugin(make_hub, home):
    (home / "keyed.json").write_text('{"size": "big"}')
    recall = make_hub(Keyed, Says("fine")).prefetch("x")
    assert "fine" in recall.text
    assert "keyed.json: `size`: should be a valid integer" in recall.outcomes["keyed"].detail


def test_a_disabled_plugin_is_never_built(make_hub):
    hub = make_hub(Exits, settings={"plugins": {"exits": {"enabled": False}}})
    assert (hub.plugins["exits"].state, hub.plugins["exits"].problems) == ("disabled", [])


def test_a_name_with_no_entry_point_goes_to_the_resolvers(make_hub):
    class Supplier:
        @memhub.hookimpl
        def memhub_resolve(self, name):
            return Says("supplied") if name == "guest" else None

    recall = make_hub(Supplier, settings={"plugins": {"guest": {}, "gest": {}}}).prefetch("x")
    assert recall.text == "## [guest]\nsupplied"
    assert "Did you mean `guest`?" in recall.outcomes["gest"].detail


def test_a_hub_with_no_plugin_is_silent(make_hub):
    hub = make_hub()
    assert (hub.prefetch("x").text, hub.system_prompt(), hub.tools()) == ("", "", [])
