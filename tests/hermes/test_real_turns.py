import json

import pytest

import toys
from scripted_hermes import HermesChat, activate

pytestmark = pytest.mark.hermes

DIARY = '''
import memhub

class Plugin:
    private = True

    def __init__(self, host):
        self.log = host.home / "diary.log"
        self.started = False

    @memhub.hookimpl
    def memhub_start(self):
        self.started = True

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return "A diary is attached."

    @memhub.hookimpl
    def memhub_prefetch(self, query):
        return [memhub.Item("The kiln is at 900 C.", "Tuesday")] if "kiln" in query else None

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.read_file] + [self.diary_late] * self.started

    def read_file(self, page: int) -> dict:
        """Read a page."""
        return {"page": page}

    def diary_late(self) -> str:
        """Appear only after the start."""
        return "here"

    @memhub.hookimpl
    def memhub_turn(self, turn):
        with self.log.open("a") as log:
            print(turn, file=log)
'''


@pytest.fixture
def diary(home, site):
    toys.install(site, "diary", DIARY)
    toys.only_toys(home, owners=["telegram:42"])
    activate(home)
    return home / "diary.log"


def test_hermes_own_providers_package_is_not_hidden_by_our_folder():
    from providers.base import ProviderProfile

    assert ProviderProfile.__module__ == "providers.base"


def test_clashing_and_late_tools_can_be_called(home, diary):
    with HermesChat(home) as chat:
        turn = chat.say(
            "go",
            ("diary_read_file", {"page": 3}),
            ("memhub_tool", {"name": "diary_late", "arguments": {}}),
        )
    assert [json.loads(result) for result in turn.tool_results] == [{"page": 3}, "here"]
    assert "`read_file` of diary is called `diary_read_file`" in turn.system_prompt
    assert "diary_late" in turn.system_prompt


@pytest.mark.recent_hermes
def test_recall_is_not_repeated_unless_its_turn_was_undone(home, diary):
    with HermesChat(home) as chat:
        assert "900 C" in chat.say("how is the kiln?").context
        chat.undo()
        assert "900 C" in chat.say("how is the kiln?").context
        assert chat.say("and the kiln now?").context == ""
    with HermesChat(home, session_id=chat.session_id) as resumed:
        assert resumed.say("the kiln again").context == ""


def test_recall_is_always_repeated_on_the_api_server(home, diary):
    toys.only_toys(home, plugins={"diary": {"private": False}})
    with HermesChat(home, platform="api_server") as chat:
        assert chat.say("the kiln?").context == chat.say("the kiln!").context != ""


def test_an_echoed_block_is_not_handed_over_for_storing(home, diary):
    block = "## [diary]\nTuesday\nThe kiln is at 900 C."
    with HermesChat(home) as chat:
        assert chat.say("the kiln?", answer=f"I know this:\n{block}\nSo wait.").context == block
        chat.say("thanks")
    assert diary.read_text().count("So wait.") >= (1 if toys.is_oldest_hermes() else 2)
    assert "900 C" not in diary.read_text()


@pytest.mark.parametrize(
    ("user_id", "chat_type", "is_let_in"),
    [("42", "dm", True), ("42", "group", False), ("7", "dm", False)],
)
def test_only_the_owner_in_private_reaches_a_private_plugin(
    home, diary, user_id, chat_type, is_let_in
):
    with HermesChat(home, platform="telegram", user_id=user_id, chat_type=chat_type) as chat:
        turn = chat.say("the kiln?")
    assert ("900 C" in turn.context) is is_let_in
    assert ("diary" in turn.system_prompt) is is_let_in
    assert ("diary_read_file" in turn.schemas) is is_let_in
    assert diary.exists() is is_let_in


def test_broken_hub_settings_cost_the_turn_only_its_recall(home, diary):
    (home / "memhub.json").write_text('{"rules": [{"access": "of"}]}')
    with HermesChat(home) as chat:
        turn = chat.say("the kiln?")
    assert turn.context == ""
    assert list(turn.schemas) == ["memory"]
