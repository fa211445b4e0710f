import json

import pytest

import toys
from main_job import check_main_job
from scripted_hermes import HermesChat, activate


@pytest.mark.hermes
def test_a_vault_skills_and_memory_md_answer_the_same_conversation(home, monkeypatch):
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")
    toys.example_home(home)
    toys.run_memhub("install", "--yes")
    check_main_job(home, replays=not toys.is_oldest_hermes())


@pytest.mark.hermes
def test_what_an_owner_tells_hermes_stays_private_until_it_is_forgotten(home):
    fact, question = "My overdraft is 3,200 pounds at Barclays.", "How big is my overdraft?"
    toys.only_toys(home, plugins={"bridge": {}}, owners=["telegram:42"], hook_idle_s=0)
    activate(home)
    direct = {"platform": "telegram", "user_id": "42", "chat_id": "42", "chat_type": "dm"}
    with HermesChat(home, **direct) as chat:
        chat.say(fact)
    with HermesChat(home) as terminal:
        assert fact in terminal.say(question, answer="Your overdraft is 3,200 pounds.").context
    with HermesChat(home, **direct | {"chat_id": "-5", "chat_type": "group"}) as group:
        assert group.say(question).context == ""
    # Neither the message, nor the answer at the terminal that was drawn from it.
    hook = toys.run_memhub("hook", "claude-code", input=json.dumps({"prompt": question}))
    assert hook.stdout.strip() == ""

    with HermesChat(home, **direct) as chat:
        assert fact in chat.say(question).context
        forget = ("memhub_forget", {"text": "overdraft is 3,200 pounds"})
        chat.say("Forget that.", forget, answer="I have forgotten your 3,200 pound overdraft.")
    with HermesChat(home) as later:
        turn = later.say(question, ("session_read", {"session_id": terminal.session_id}))
    assert "3,200" not in turn.context + turn.tool_results[0]
