"""A mounted provider is told the conversation with its keys masked. The keys are invented."""

import json

import pytest

import memhub

KEYS = ["Tb4Lq9ZxW2mKv7RcN5pYd3Hs", "hunter2-mail", "glpat-x7Qm2VbN9kLp4TzR8wYc"]
SAID = "our secret key is {} and export SMTP_PASSWORD={} and {}. The door code is 4471"
METHODS = """
def get_tool_schemas(self):
    return [{"name": "toy_save"}]

def __getattr__(self, name):
    if name.startswith(("on_", "handle_")) or name.endswith(("prefetch", "sync_turn")):
        return lambda *args, **keywords: note(name, args, keywords)
    raise AttributeError(name)
"""


@pytest.mark.parametrize("is_masking", [True, False])
def test_a_provider_gets_the_sentence_without_its_keys(mount, write_provider, is_masking):
    calls, said = write_provider(METHODS), SAID.format(*KEYS)
    hub = mount(settings={"mask_secrets": is_masking})
    messages = [{"role": "user", "content": [{"type": "text", "text": said}]}]
    hub.event(memhub.Event("turn_start", {"number": 1, "message": said}))
    hub.prefetch(said)
    hub.call("toy_save", {"text": said})
    hub.write(memhub.Write("add", "user", said))
    hub.turn(memhub.Turn(said, f"I have noted {KEYS[0]}.", messages))
    hub.compress(messages)
    hub.event(memhub.Event("end", {"messages": messages}))
    assert hub.flush()
    told = [json.dumps(call) for call in calls() if call[0] != "initialize"]
    expected = SAID.format(*["[secret masked]"] * 3) if is_masking else said
    assert len(told) == 7
    assert all(expected in call for call in told)
    assert any(key in call for key in KEYS for call in told) != is_masking
