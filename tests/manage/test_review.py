import json
from functools import partial

import pytest

import memhub
from memhub import Review
from memhub.cli import main
from memhub.hub.plugins import discovery
from memhub.manage import review


class Inbox:
    def __init__(self):
        self.decided = {}

    @memhub.hookimpl
    def memhub_review(self):
        for id in sorted({"a", "b", "c"} - set(self.decided)):
            decide = partial(self.decided.__setitem__, id)
            choices = {choice: partial(decide, choice) for choice in ("keep", "discard")}
            answer = decide if id == "c" else None
            yield Review(id, "note", f"Title {id}", "\x1b[2J text", choices=choices, answer=answer)


class Breaks:
    @memhub.hookimpl
    def memhub_review(self):
        raise OSError("no vault")


def test_a_choice_is_carried_out_once_and_one_plugins_failure_hides_no_other(make_hub):
    hub = make_hub(Breaks, inbox := Inbox())
    digests = {each["id"]: each["digest"] for each in review.pending(hub)["entries"]}
    review.decide(hub, "inbox", "a", "keep", digest=digests["a"])
    for arguments, error in [
        (("a", "discard"), "no longer waits"),
        (("b", "answer", "Yes"), "choices are: keep, discard"),
        (("c", "answer", " "), "answer is empty"),
    ]:
        with pytest.raises(memhub.MemhubError, match=error):
            review.decide(hub, "inbox", *arguments, digest=digests[arguments[0]])
    found = review.pending(hub)
    assert (inbox.decided, [each["id"] for each in found["entries"]]) == ({"a": "keep"}, ["b", "c"])
    assert "breaks: memhub_review failed: OSError: no vault" in found["problems"][0]


def test_the_command_asks_about_each_entry(monkeypatch, capsys, tmp_path):
    inbox = Inbox()
    monkeypatch.setattr(discovery, "installed", lambda: {"inbox": inbox})
    (typed := tmp_path / "typed").write_text("what\nD\n\na\nCone 6\n")
    with typed.open() as stdin, pytest.raises(SystemExit, match="0"):
        monkeypatch.setattr("sys.stdin", stdin)
        main(["review"], inside_hermes=True)
    shown = capsys.readouterr().out
    assert inbox.decided == {"a": "discard", "c": "Cone 6"}
    assert "Decided: 2. Left: 1." in shown
    assert "\x1b" not in shown
    with pytest.raises(SystemExit, match="0"):
        main(["review", "--json"], inside_hermes=True)
    assert [each["id"] for each in json.loads(capsys.readouterr().out)["entries"]] == ["b"]
