"""The status shows what is true now."""

import pytest

import memhub
import toys
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.manage import maintenance, retry
from memhub.manage.status import status


class Down:
    @memhub.hookimpl
    def memhub_write(self):
        raise memhub.MemhubError("The diary is away.")


def leave_a_write(make_hub):
    hub = make_hub({"diary": Down}, settings={"deadline_s": 0.2})
    hub.write(memhub.Write("add", "memory", "Likes tea"))
    hub.stop()


def problems(home, **sources):
    report = status(Hub(home, sources=sources))
    found = (each["problems"] for each in (report, *report["plugins"].values()))
    return " ".join(str(memhub.Problem(**problem)) for each in found for problem in each)


def test_a_plugin_that_is_newer_than_the_process_needs_a_restart(make_hub, home, site, monkeypatch):
    leave_a_write(make_hub)
    assert "--discard" in problems(home)
    discovery.installed()
    toys.install(site, "diary", "class Plugin: pass")
    monkeypatch.syspath_prepend(site)
    assert problems(home) == (
        "diary was installed after the dashboard started. Restart `hermes dashboard` to load it."
    )


def test_a_failed_write_is_no_longer_reported_once_it_is_delivered(make_hub, home):
    leave_a_write(make_hub)
    assert "The diary is away." in problems(home, diary=toys.Keeps)
    retry.retry(home, load=lambda home: Hub(home, sources={"diary": toys.Keeps}))
    assert problems(home, diary=toys.Keeps) == ""


def test_a_failure_to_load_is_no_longer_reported_once_the_plugin_loads(make_hub, home):
    class Missing(toys.Says):
        def __init__(self):
            raise ImportError("no such library")

    assert make_hub({"diary": Missing}).prefetch("x").outcomes["diary"].status == "failed"
    assert problems(home, diary=toys.Says) == ""


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("MEMHUB_PLUGINS__DIARY__ENABLED", "false"),
        ("MEMHUB_PLUGINS", '{"diary": {"enabled": false}}'),
    ],
)
def test_a_variable_that_overrides_a_switch_is_named(home, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert f"unset `{variable}`" in problems(home, diary=toys.Says)
    with pytest.raises(memhub.MemhubError, match=f"`{variable}` keeps diary off"):
        maintenance.switch(home, "diary", enabled=True)


def test_a_mute_that_matches_nothing_is_reported(home):
    class Notes:
        @memhub.hookimpl
        def memhub_sources(self):
            return [memhub.Source("Archive/Diary.md"), memhub.Source("Work/Plan.md")]

    (home / "memhub.json").write_text('{"muted": {"notes": ["Diary.md", "Work/"]}}')
    shown = problems(home, notes=Notes)
    assert ("`Diary.md` is muted, but" in shown, "Work" in shown) == (True, False)


def test_a_provider_that_is_missing_because_mount_is_off_says_so(home):
    plugins = '{"mount": {"enabled": false}, "holographic": {}}'
    (home / "memhub.json").write_text(f'{{"plugins": {plugins}}}')
    hub = Hub(home, sources={"mount": discovery.installed()["mount"]})
    (problem,) = status(hub)["plugins"]["holographic"]["problems"]
    assert problem["cure"].endswith("Run `memhub enable mount`.")
