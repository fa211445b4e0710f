"""A mounted provider behaves as it does when it is Hermes's only provider."""

import json
import shutil

import pytest

import memhub
from memhub.hermes import slot
from memhub_mount import hermes
from scripted_hermes import ANSWER, HermesChat, activate
from toys import only_toys

OWNER = {"platform": "telegram", "user_id": "42", "chat_type": "dm"}
EXTRAS = """
def register(ctx):
    ctx.register_memory_provider(Provider())
    ctx.register_hook("pre_llm_call", heard)
    schema = {"description": "Count.", "parameters": {"type": "object", "properties": {}}}
    ctx.register_tool("toy_count", "toy", schema, lambda args: json.dumps({"count": 3}))
    ctx.register_skill("howto", Path(__file__).with_name("SKILL.md"))
    ctx.register_system_prompt_section("toy", "Toy is watching.")

def heard(user_message):
    note("heard", user_message)
    return {"context": "The alarm code is 2468."}
"""


@pytest.mark.parametrize(
    "age",
    [
        "2d ago",
        "45m ago",
        "just now",
        "04 Mar",
        "04 Mar 2025",
        "yesterday",
        "Mar 4, 2025",
        "2d ago][score: 0.87",
        "87.5%",
    ],
)
def test_a_fact_behind_two_tags_is_given_once(write_provider, mount, age):
    for name, line in {"a": f"- [{age}] [87%] Likes oolong", "b": "- Likes oolong"}.items():
        write_provider(f"def prefetch(self, query): return {line!r}", name)
    block = mount("a", "b").prefetch("Any tea?").text
    assert block.count("Likes oolong") == 1

    class Replays(memhub.Agent):
        def injected(self):
            return [block]

    assert mount("b", agent=Replays()).prefetch("Any tea?").text == ""


@pytest.mark.parametrize("following", ["tool", "compress", "prefetch"])
def test_a_slow_memory_write_overlaps_no_later_call(write_provider, mount, following):
    calls = write_provider("""
        def on_memory_write(self, action, target, content):
            import time
            note("write begins")
            time.sleep(0.1)
            note("write ends")

        def get_tool_schemas(self):
            return [{"name": "toy_look"}]

        def prefetch(self, *args):
            note("next")

        handle_tool_call = on_pre_compress = prefetch
    """)
    (hub := mount()).tools()
    hub.write(memhub.Write("add", "user", "Likes oolong"))
    if following == "tool":
        hub.call("toy_look")
    elif following == "compress":
        hub.compress([])
    else:
        while len(calls()) < 2:  # A prefetch may also overtake a write that has not begun.
            hub.flush(0.01)
        hub.prefetch("Any tea?")
    assert [call[0] for call in calls()[1:]] == ["write begins", "write ends", "next"]


def test_a_provider_that_fails_after_registering_is_kept(write_provider, mount, home):
    write_provider("def prefetch(self, query): return 'Likes oolong'")
    with (home / "plugins/toy/__init__.py").open("a") as file:
        file.write("\ndef register(ctx):\n    ctx.register_memory_provider(Provider())\n    1 / 0")
    assert "oolong" in mount().prefetch("Any tea?").text


@pytest.mark.hermes
def test_hooks_skills_and_tools_work_where_the_provider_takes_part(home, write_provider):
    if not hermes.forwards_registrations():
        pytest.skip("this Hermes ignores them for a provider of its own too")
    calls = write_provider()
    with (home / "plugins/toy/__init__.py").open("a") as file:
        file.write(EXTRAS)
    (home / "plugins/toy/SKILL.md").write_text("---\nname: howto\n---\nWind the toy up.")
    only_toys(home, plugins={"toy": {"enabled": True}}, owners=["telegram:42"])
    activate(home)
    with HermesChat(home, toolsets=["memory", "skills"], **OWNER) as chat:
        turn = chat.say("First", ("toy_count", {}), ("skill_view", {"name": "toy:howto"}))
        assert "2468" in str(turn.requests[0]) and "Toy is watching." in turn.system_prompt
        assert json.loads(turn.tool_results[0]) == {"count": 3}
        assert "Wind the toy up." in turn.tool_results[1]
        guest = "from hermes_cli.plugins import invoke_hook as hook; result = hook(name, **payload)"
        payload = {"session_id": "a-guests", "user_message": "From a guest"}
        assert chat.run(guest, name="pre_llm_call", payload=payload) == []
        off = "from memhub.hermes.off_record import go_off_record; import memhub, pathlib\n"
        chat.run(
            f"{off}go_off_record(memhub.Session(pathlib.Path({str(home)!r}), **who))", who=OWNER
        )
        assert "2468" not in str(chat.say("Off the record").requests[0]["messages"][-1])
    assert [call for call in calls() if call[0] == "heard"] == [["heard", "First"]]


@pytest.mark.hermes
@pytest.mark.parametrize("fault", ["import", "link"])
def test_the_person_is_told_once_of_a_provider_that_cannot_load(home, write_provider, fault, capfd):
    write_provider("import a_package_that_is_missing")
    if fault == "link":
        shutil.rmtree(folder := home / "plugins/toy")
        folder.symlink_to(home / "gone")
    only_toys(home, plugins={"toy": {"enabled": True}}, owners=["telegram:42"])
    activate(home)
    slot.enable_plugins(home, ["memhub"])
    say = "result = [agent.run_conversation('Hello')['final_response'] for _ in 'ab']"
    with HermesChat(home, **OWNER) as chat:
        first, second = chat.run(say)
    assert ("could not load toy" in first, str(home) in first, second) == (True, False, ANSWER)
    assert "could not load toy" in capfd.readouterr().err
