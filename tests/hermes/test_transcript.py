"""What a plugin is told of the conversation, from the transcript that real Hermes stored."""

import json

import pytest

import toys
from scripted_hermes import HermesChat, activate

pytestmark = pytest.mark.hermes

WATCHER = """
import json
import memhub

class Plugin:
    def __init__(self, host):
        self.log = host.home / "seen.json"

    @memhub.hookimpl
    def memhub_prefetch(self, session, earlier):
        seen = {
            "earlier": [[turn.user, turn.assistant] for turn in earlier],
            "skills": sorted(session.agent.loaded_skills()),
            "prompt": session.agent.system_prompt(),
        }
        self.log.write_text(json.dumps(seen))
"""


def invocation(skill, instruction):
    """The message that Hermes makes of `/name instruction`."""
    from agent.skill_commands import _build_skill_message

    note = (
        f'[IMPORTANT: The user has invoked the "{skill.name}" skill, indicating they want you to'
        " follow its instructions. The full skill content is loaded below.]"
    )
    loaded = {"content": (skill / "SKILL.md").read_text()}
    return _build_skill_message(loaded, skill, note, user_instruction=instruction)


def test_a_rebuilt_agent_knows_the_last_exchanges_the_skills_and_the_prompt(home, site):
    def seen():
        return json.loads((home / "seen.json").read_text())

    toys.install(site, "watcher", WATCHER)
    toys.only_toys(home)
    activate(home)
    for name in ("tides", "knots", "sails"):
        (skill := home / "skills" / name).mkdir(parents=True)
        (skill / "SKILL.md").write_text(f"---\nname: {name}\ndescription: On {name}.\n---\nSteps.")

    with HermesChat(home, toolsets=("memory", "skills")) as chat:
        first = chat.say("when is high water?", ("skill_view", {"name": "tides"}), answer="At six.")
        assert (seen()["earlier"], seen()["skills"]) == ([], [])
        chat.say(invocation(home / "skills/knots", "tie a bowline"), answer="Make a loop.")
        assert seen()["skills"] == ["knots", "tides"]
    with HermesChat(home, toolsets=("memory", "skills"), session_id=chat.session_id) as rebuilt:
        rebuilt.say("and then?")

    assert seen() == {
        "earlier": [["when is high water?", "At six."], ["tie a bowline", "Make a loop."]],
        "skills": ["knots", "tides"],
        "prompt": first.system_prompt,
    }
