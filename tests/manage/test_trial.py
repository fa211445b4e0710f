import memhub
from memhub.hub import Hub
from memhub.manage.trial import try_message
from toys import Says


def test_a_trial_leaves_out_what_a_new_chat_has_in_its_system_prompt(home):
    def trial():
        return try_message(Hub(home, sources={"says": Says("Drinks oolong", "Owns a cat")}), "x")

    memhub.write_text(home / "memories/USER.md", "Drinks oolong\n§\nLives in Leeds")
    assert trial()["text"] == "## [says]\nOwns a cat"
    (home / "config.yaml").write_text("memory: {user_profile_enabled: false}")
    assert "Drinks oolong" in trial()["text"]


def test_a_trial_names_the_plugins_that_are_switched_off(home):
    (home / "memhub.json").write_text('{"plugins": {"says": {"enabled": false}}}')
    trial = try_message(Hub(home, sources={"says": Says("Owns a cat")}), "x")
    assert "memhub enable says" in trial["inactive"]["says"]
