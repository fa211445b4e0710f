"""Real Hermes turns, with loopback catalogs and Hermes's own auxiliary client as the model."""

import json

import pytest

import memhub
import toys
from memhub_skillsearch.settings import CATALOG_TITLES
from scripted_hermes import HermesChat, activate

pytestmark = pytest.mark.hermes

DEADLINE_S = 5
MOUNTS = """
from tools.credential_files import get_skills_directory_mount
result = [mount["container_path"] for mount in get_skills_directory_mount()]
"""


def test_catalogs_rewriter_and_gate_in_one_conversation(
    home, configure, write_skill, evermind, clawhub, skillhub_cn, model
):
    off = {name: {"enabled": False} for name in ("mindpouch", "bridge")}
    settings = {"plugins": off, "embedding_model": "", "deadline_s": DEADLINE_S}
    (home / "memhub.json").write_text(json.dumps(settings))
    configure(evermind, clawhub, skillhub_cn)
    activate(home)
    keep_all = model.gate

    def turn(subject, verdict="safe"):
        """Which of a new local skill and a new catalog skill on this subject reach the model."""
        write_skill(f"my-{subject}", f"Look after {subject} at home.", f"My way with {subject}.")
        clawhub.publish(
            subject, f"All on {subject}.", f"Their way with {subject}.", verdict=verdict
        )
        model.rewriter = json.dumps({"rewritten_query": subject})
        model.calls.clear()
        context = chat.say(f"help me with {subject}").context
        return [whose for whose in ("My", "Their") if f"{whose} way with {subject}." in context]

    with HermesChat(home, aux=lambda request: model.reply(request["messages"])) as chat:
        # Hermes's main model, which is all that skillsearch needs.
        main = {"provider": "custom", "default": "scripted", "base_url": chat.model.url}
        with (home / "config.yaml").open("a") as config:
            print("model:", json.dumps(main | {"api_key": "unused"}), file=config)

        assert chat.say("thanks").context == ""
        assert model.calls == []

        model.rewriter = '{"rewritten_query": ""}'
        assert chat.say("How tall is Everest?").context == ""
        assert model.calls == ["rewriter"]

        # The first search imports libraries, which a busy machine may not finish by the deadline.
        turn("looms")

        assert turn("tides") == ["My", "Their"]
        assert model.calls == ["rewriter", "gate"]
        assert "memory" in model.inputs["gate"]["agent_tools"]

        assert turn("bees", verdict="flagged") == ["My"]

        # Each of these blocks would be empty, had the hub's deadline passed.
        evermind.faults["skills"] = "hang"
        assert turn("kilns") == ["My", "Their"]

        evermind.faults["skills"] = skillhub_cn.faults["skills"] = (200, '{"status": 0, "res')
        assert turn("orchids") == ["My", "Their"]

        model.gate = "Certainly! {skills"
        assert turn("violins") == ["My"]

        model.gate = "hang"
        assert turn("kayaks") == ["My"]

        model.gate = keep_all
        assert turn("telescopes") == ["My", "Their"]


@pytest.mark.recent_hermes
def test_on_a_gateway_a_tool_without_its_key_counts_as_missing(home, configure, write_skill):
    configure()
    (home / "config.yaml").write_text("platform_toolsets:\n  telegram: [memory, image_gen]\n")
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    activate(home)
    for name, condition in [("free", "fallback_for_tools"), ("paid", "requires_tools")]:
        front = f"metadata:\n  hermes:\n    {condition}: [image_generate]"
        write_skill(f"{name}-search", "Search the web for tide tables.", front=front)
    with HermesChat(home, platform="telegram", toolsets=("memory", "image_gen")) as chat:
        turn = chat.say("search the web for tide tables")
    assert "image_generate" not in turn.schemas
    assert "free-search" in turn.context
    assert "paid-search" not in turn.context


def test_skills_are_counted_found_and_located_as_hermes_does(
    home, configure, write_skill, monkeypatch, tmp_path
):
    configure()
    toys.only_toys(home, plugins={"skillsearch": {}}, budget_chars=3000)
    activate(home)
    monkeypatch.setenv("TEAM", str(tmp_path / "team"))
    with (home / "config.yaml").open("a") as config:
        print("skills: {create_dir: made, external_dirs: ['${TEAM}']}", file=config)
    steps = "Run ${HERMES_SKILL_DIR}/run.sh, then see [notes](docs/notes.md)."
    tasks = {
        "tides": ("Look up tide tables for a harbour", home / "skills"),
        "kilns": ("Fire stoneware pottery in a gas kiln", tmp_path / "team"),
        "bees": ("Inspect a beehive for varroa mites", home / "made"),
        "violins": ("Restring and tune an antique violin", home / "skills"),
    }
    for name, (task, root) in tasks.items():
        write_skill(name, task, steps + "\nPractise." * 900 * (name == "violins"), root=root)
    write_skill("chat-only", tasks["bees"][0], front="metadata: {hermes: {session_platforms: sms}}")
    told = {}
    with HermesChat(home) as chat:
        for name, backend in zip(tasks, ("docker", "ssh", "docker", "docker"), strict=True):
            chat.run("import os; os.environ['TERMINAL_ENV'] = backend", backend=backend)
            told[name] = chat.say(f"{tasks[name][0]}.").context
        mounts = chat.run(MOUNTS)
    assert {"/root/.hermes/skills", "/root/.hermes/external_skills/0"} == set(mounts)
    there = "/root/.hermes/skills/tides"
    assert (
        f"in {there}\nRun {there}/run.sh, then see [notes]({there}/docs/notes.md)" in told["tides"]
    )
    assert "Run ~/.hermes/external_skills/0/kilns/run.sh" in told["kilns"]
    assert "does not have this skill's files" in told["bees"]
    assert "chat-only" not in told["bees"]
    assert "the rest in /root/.hermes/skills/violins/SKILL.md" in told["violins"]
    assert str(tmp_path) not in str(told)
    usage = json.loads((home / "skills/.usage.json").read_text())
    assert (usage["tides"]["use_count"], usage.get("violins", {}).get("use_count", 0)) == (1, 0)


@pytest.mark.recent_hermes
def test_a_trusted_projects_skill_overrides_the_homes(home, write_skill, tmp_path):
    if not hasattr(pytest.importorskip("agent.skill_utils"), "get_project_skills_dirs"):
        pytest.skip("this Hermes has no project skills")
    about = "Deploy the tide service to production."
    write_skill("deploy-tides", about, "Use the home's script.")
    (project := tmp_path / "project").joinpath(".git").mkdir(parents=True)
    skill = f"---\nname: deploy-tides\ndescription: {about}\n---\nUse the project's script.\n"
    memhub.write_text(project / ".agents/skills/deploy-tides/SKILL.md", skill)
    memhub.update_json(home / "memhub.json", {"embedding_model": ""})
    memhub.update_json(home / "skillsearch.json", dict.fromkeys(CATALOG_TITLES, ""))
    activate(home)
    with HermesChat(home) as chat:
        chat.run(f"import os; os.environ['TERMINAL_CWD'] = {str(project)!r}")
        assert "the home's script" in chat.say("deploy the tide service").context
        with (home / "config.yaml").open("a") as config:
            print("skills:", json.dumps({"trusted_project_dirs": [str(project)]}), file=config)
        context = chat.say("deploy the tide service to production").context
        assert "the project's script" in context
        assert "the home's script" not in context
