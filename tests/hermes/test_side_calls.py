"""What a plugin sees of a running Hermes: its model, its clock and its tools' schemas."""

import json

import pytest

import toys
from scripted_hermes import HermesChat, ScriptedModel, activate

ASKER = '''
import enum
import memhub

class Tone(enum.Enum):
    PLAIN = "plain"

class Plugin:
    def __init__(self, host):
        self.host = host

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.ask]

    def ask(self, text: str, session: memhub.Session, how: tuple[Tone, int] | None = None) -> list:
        """Ask the side model."""
        reply = session.agent.auxiliary_model()([{"role": "user", "content": text}], timeout=20)
        return [reply, str(self.host.now().tzinfo)]
'''


@pytest.mark.hermes
def test_a_side_call_that_fails_goes_to_no_other_provider(home, site):
    def main_model(request):
        return 402 if request["messages"][-1]["content"] == "fail" else "From the main model."

    toys.install(site, "asker", ASKER)
    toys.only_toys(home)
    other = ScriptedModel()
    spare = {"provider": "spare", "model": "spare", "base_url": other.url, "api_key": "unused"}
    config = {
        "timezone": "Asia/Tokyo",
        "providers": {"spare": spare},
        "fallback_providers": [spare],
        "auxiliary": {"memhub": {"fallback_chain": [spare]}},
    }
    activate(home)
    try:
        with HermesChat(home, aux=main_model) as chat:
            config["model"] = spare | {"provider": "custom", "base_url": chat.model.url}
            with (home / "config.yaml").open("a") as file:
                file.writelines(f"{key}: {json.dumps(value)}\n" for key, value in config.items())
            turn = chat.say("go", ("ask", {"text": "fail"}), ("ask", {"text": "work"}))
    finally:
        other.close()
    assert "402" in turn.tool_results[0]
    assert other.turn.aux_requests == []
    assert json.loads(turn.tool_results[1]) == ["From the main model.", "Asia/Tokyo"]
    assert not any(word in json.dumps(turn.schemas["ask"]) for word in ("$ref", "prefixItems"))
