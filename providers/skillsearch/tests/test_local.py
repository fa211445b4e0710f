"""Local skills, with no catalog and no model."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memhub
from memhub import search

TIDES = "Tide tables for ports and harbours."
ASK = "tide tables for Falmouth"
EXAMPLES = Path(__file__).parents[3] / "examples/home"
HERE = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")
ELSEWHERE = "windows" if HERE != "windows" else "linux"


class Equipped(memhub.Agent):
    def tool_names(self):
        return frozenset({"terminal", "web_search"})

    def toolsets(self):
        return frozenset({"terminal", "web"})


def names(hub, message=ASK):
    recall = hub.prefetch(message)
    assert recall.outcomes["skillsearch"].status in ("ok", "silent"), recall.outcomes
    return re.findall(r"^### Skill: (.+?) \[", recall.text, re.MULTILINE)


def warnings(hub):
    plugin = hub.plugins["skillsearch"].instance
    found = plugin.memhub_check(memhub.Session(hub.home))
    return [str(problem) for problem in found if problem.level != "note"]


def save(home, content, folder="tides", name="SKILL.md"):
    path = home / "skills" / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def hermes_config(home, **skills):
    (home / "config.yaml").write_text(json.dumps({"skills": skills}))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("How do I deploy the staging site?", ["deploy-site"]),
        ("the TLS certificate has expired", ["renew-certificate"]),
        (
            "restore the database backup, then deploy to staging",
            ["restore-database", "deploy-site"],
        ),
        ("Where is the site of ancient Troy?", []),
        ("What is the capital of Australia?", []),
        ("thanks", []),
    ],
)
def test_the_example_skills_answer_only_their_own_messages(start, message, expected):
    assert names(start(skills_dir=str(EXAMPLES / "skills")), message) == expected


def test_a_large_folder_is_as_quiet_as_a_small_one(start, write_skill):
    for number in range(600):
        write_skill(f"tool{number}", f"Operate machine{number}.", f"Takes {number} hours a week.")
    write_skill("tides", TIDES)
    hub = start()
    assert names(hub) == ["tides"]
    assert names(hub, "How many hours are there in a week?") == []


def test_a_skill_is_headed_by_its_name_source_and_folder(start, write_skill):
    folder = write_skill("sea/tides", TIDES, "Open the almanac.")
    assert f"### Skill: tides [local] in {folder}\nOpen the almanac." in start().prefetch(ASK).text


def test_placeholders_and_relative_links_are_resolved(start, write_skill, home):
    body = (
        "Run {baseDir}/a.py and ${HERMES_SKILL_DIR}/b.py as ${HERMES_SESSION_ID}.\n"
        "See [ports](references/ports.md#uk), [web](https://a.test/b.md), [up](#top), [t](url).\n"
        "`[code](a.md)`\n```\n[fenced](a.md)\n```\n[ref]: ./c.md\n"
        "[site](www.a.test/b.html), handlers[0](config.json)"
    )
    folder = write_skill("tides", TIDES, body, root=home / "mes données")
    text = start(skills_dir="mes données", session={"id": "s7"}).prefetch(ASK).text
    assert f"Run {folder}/a.py and {folder}/b.py as s7." in text
    assert f"[ports](<{folder / 'references/ports.md'}#uk>)" in text
    assert f"[ref]: <{folder / 'c.md'}>" in text
    assert "[web](https://a.test/b.md), [up](#top), [t](url).\n`[code](a.md)`" in text
    assert "[fenced](a.md)" in text
    assert "[site](www.a.test/b.html), handlers[0](config.json)" in text


def test_placeholders_stay_when_hermes_is_told_to_leave_them(start, write_skill, home):
    write_skill("tides", TIDES, "In ${HERMES_SKILL_DIR}")
    hermes_config(home, template_vars=False)
    assert "In ${HERMES_SKILL_DIR}" in start().prefetch(ASK).text


@pytest.mark.parametrize(("top_k", "count"), [(0, 0), (1, 1), (2, 2), (5, 3)])
def test_at_most_top_k_go_in(start, write_skill, top_k, count):
    for sea in ("baltic", "irish", "arctic"):
        write_skill(f"{sea}-tides", TIDES)
    assert len(names(start(top_k=top_k))) == count


def test_a_far_weaker_skill_is_left_out(start, write_skill):
    write_skill("tides", TIDES)
    write_skill("joinery", "Build chairs and tables.")
    assert names(start()) == ["tides"]


def test_a_huge_skill_stays_in_budget_and_says_where_the_rest_is(start, write_skill):
    folder = write_skill("tides", TIDES, "```\n" + "high water\n" * 27_300 + "```")
    text = start().prefetch("tide tables for ports").text
    assert len(text) < 12_000
    assert f"read the rest in {folder / 'SKILL.md'}" in text
    assert text.count("```") == 2


def test_changes_show_on_the_next_turn(start, write_skill):
    hub = start()
    assert names(hub) == []
    assert warnings(hub) == []
    folder = write_skill("tides", TIDES, "Use page 4417.")
    assert "4417" in hub.prefetch(ASK).text
    write_skill("tides", TIDES, "Use page 9902.")
    assert "9902" in hub.prefetch(ASK).text
    shutil.rmtree(folder)
    assert names(hub) == []


CLEAN = f"---\nname: marées\ndescription: {TIDES}\n---\nRègle des douzièmes.\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "\n" + CLEAN.replace("name", "Name").replace("description", "DESCRIPTION"),
    ],
)
@pytest.mark.parametrize("file_name", ["SKILL.md", "skill.MD"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(start, home, content, file_name):
    folder = save(home, content, name=file_name).parent
    hub = start()
    assert hub.prefetch(ASK).text.endswith(f"marées [local] in {folder}\nRègle des douzièmes.")
    assert warnings(hub) == []


@pytest.mark.parametrize(("platform", "expected"), [(HERE, ["tides"]), (ELSEWHERE, [])])
def test_broken_yaml_is_kept_with_a_warning_and_its_restriction(start, home, platform, expected):
    path = save(home, f"---\ndescription: Use for: tides\nplatforms: [{platform}]\n---\nAlmanac.")
    hub = start()
    assert names(hub, "tides") == expected
    [warning] = warnings(hub)
    assert str(path) in warning
    assert "quotes" in warning


def test_a_folded_description_is_searched(start, home):
    save(home, "---\ndescription: >-\n  Tide tables\n  for ports\n---\nAlmanac.")
    assert names(start(), "ports") == ["tides"]


def test_odd_values_are_read_as_text(start, home):
    front = "name: 2048\ndescription: [sliding, tiles]\nmetadata:\n  hermes:\n    requires_tools:"
    save(home, f"---\n{front}\n---\nKeep a corner.")
    assert names(start(session={"agent": Equipped()}), "sliding tiles") == ["2048"]


def test_a_skill_without_frontmatter_is_named_for_its_folder(start, home):
    save(home, f"# Tides\n\n{TIDES}\n")
    assert names(start()) == ["tides"]


def test_chinese_is_found(start, write_skill):
    write_skill("tides", "查询港口潮汐时间")
    hub = start()
    assert names(hub, "明天潮汐怎么样") == ["tides"]
    assert names(hub, "明天你有时间陪我去商场买衣服吗") == []


def test_a_link_loop_and_a_linked_folder_give_one_skill_each(start, write_skill, home, tmp_path):
    (write_skill("tides", TIDES) / "again").symlink_to(".")
    (home / "skills/linked").symlink_to(write_skill("river-tides", TIDES, root=tmp_path))
    assert sorted(names(start(top_k=5))) == ["river-tides", "tides"]


def test_the_folders_that_hermes_skips_are_skipped(start, write_skill):
    write_skill("tides", TIDES)
    for skipped in ("tides/references/old-tides", ".archive/past-tides", "node_modules/js-tides"):
        write_skill(skipped, TIDES)
    write_skill("scripts/shell-tides", TIDES)
    assert sorted(names(start(top_k=5))) == ["shell-tides", "tides"]


def test_oversize_files_and_alias_bombs_are_named_and_cost_only_themselves(
    start, write_skill, home
):
    write_skill("tides", TIDES)
    with save(home, CLEAN, "huge").open("ab") as file:
        file.truncate(2**28)
    layers = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    save(home, "\n".join(["---", "a0: &a0 [x]", *layers, "---", "Boom."]), "bomb")
    hub = start()
    assert names(hub) == ["tides"]
    bomb, huge = warnings(hub)
    assert "aliases" in bomb
    assert "huge" in huge
    assert "2 MiB" in huge


def test_external_folders_are_searched_and_lose_a_clash(start, write_skill, home, monkeypatch):
    write_skill("tides", "Tide tables.", "Mine.")
    write_skill("tides", TIDES + " Falmouth.", "Theirs.", root=home / "team")
    write_skill("sourdough", "Bake sourdough bread.", root=home / "team")
    hub = start()
    assert names(hub, "bake sourdough") == []
    monkeypatch.setenv("TEAM", "team")
    hermes_config(home, external_dirs=["${TEAM}", "missing"])
    assert names(hub, "bake sourdough") == ["sourdough"]
    assert "Mine." in hub.prefetch(ASK).text
    assert "Theirs." not in hub.prefetch(ASK).text


@pytest.mark.parametrize(
    ("section", "shown"),
    [
        ({"disabled": ["tide-tables"]}, False),
        ({"disabled": "tides"}, False),
        ({"platform_disabled": {"telegram": ["tides"]}}, False),
        ({"platform_disabled": {"discord": ["tides"]}, "disabled": None}, True),
    ],
)
def test_a_skill_is_disabled_by_name_or_folder(start, home, section, shown):
    save(home, f"---\nname: tide-tables\ndescription: {TIDES}\n---\nAlmanac.")
    hermes_config(home, **section)
    assert bool(names(start(session={"platform": "telegram"}))) == shown


def test_many_disabled_skills_do_not_bury_an_enabled_one(start, write_skill, home):
    disabled = [write_skill(f"tide-tables-{n}", TIDES + " Falmouth.").name for n in range(40)]
    write_skill("tides", TIDES)
    hermes_config(home, disabled=disabled)
    assert names(start()) == ["tides"]


def test_a_broken_config_shows_no_skill_that_it_might_disable(start, write_skill, home):
    write_skill("tides", TIDES)
    (home / "config.yaml").write_text("skills: {disabled: [tides")
    recall = start().prefetch(ASK)
    assert recall.text == ""
    assert "config.yaml" in recall.outcomes["skillsearch"].detail


@pytest.mark.parametrize(
    ("condition", "shown"),
    [
        ("requires_tools: [terminal]", True),
        ("requires_tools: [terminal, browser]", False),
        ("requires_tools: terminal, web_search", True),
        ("requires_toolsets: [vision]", False),
        ("fallback_for_tools: [web_search]", False),
        ("fallback_for_toolsets: [web]", False),
        ("fallback_for_toolsets: [vision]", True),
    ],
)
def test_tool_conditions_bind_when_the_tools_are_known(start, write_skill, condition, shown):
    write_skill("tides", TIDES, front=f"metadata:\n  hermes:\n    {condition}")
    assert bool(names(start(session={"agent": Equipped()}))) == shown
    assert names(start()) == ["tides"]


def test_environments_bind(start, write_skill, monkeypatch):
    write_skill("tides", TIDES, front="environments: [kanban]")
    hub = start()
    assert names(hub) == []
    monkeypatch.setenv("HERMES_KANBAN_TASK", "7")
    assert names(hub) == ["tides"]


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_hermes_lists_the_same_skills(start, write_skill, home):
    from agent.prompt_builder import build_skills_system_prompt

    fronts = {
        "plain": "",
        "off": "",
        "here": f"platforms: [{HERE}]",
        "elsewhere": f"platforms: [{ELSEWHERE}]",
        "kanban": "environments: [kanban]",
        "container": "environments: [docker]",
        "equipped": "metadata: {hermes: {requires_toolsets: [web]}}",
        "lacking": "metadata: {hermes: {requires_tools: [browser]}}",
        "with-app": "requires_apps: [no-such-app]",
        "spare": "metadata: {hermes: {fallback_for_tools: [terminal]}}",
    }
    for name, front in fronts.items():
        write_skill(f"tides-{name}", TIDES, front=front)
    write_skill("tides-plain/assets/tides-asset", TIDES)
    write_skill("tides-shared", TIDES, root=home / "team")
    hermes_config(home, disabled=["tides-off"], external_dirs="team")
    agent = Equipped()
    prompt = build_skills_system_prompt(set(agent.tool_names()), set(agent.toolsets()))
    listed = re.findall(r"- (tides-\w+):", prompt)
    assert "tides-shared" in listed
    assert sorted(names(start(top_k=20, session={"agent": agent}))) == sorted(listed)


def test_a_damaged_index_is_rebuilt(start, write_skill, home):
    write_skill("tides", TIDES)
    hub = start()
    assert names(hub) == ["tides"]
    (home / "memhub/skillsearch/index.db").write_bytes(b"garbage" * 1000)
    assert names(hub) == ["tides"]


def test_any_message_is_only_text(start, write_skill):
    write_skill("tides", TIDES)
    hub = start()

    @settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
    @given(st.text(st.characters() | st.sampled_from('"*():^-{}\\\ud800'), max_size=8))
    def check(noise):
        assert names(hub, f"{noise} tide tables AND {noise}") == ["tides"]

    check()


def test_embeddings_find_what_keywords_miss(start, write_skill):
    model = "Xenova/all-MiniLM-L6-v2"
    if problem := search.model_problem(model):
        pytest.skip(str(problem))
    write_skill("car-repair", "Repair a car that has broken down.", "Test the battery first.")
    write_skill("tides", TIDES)
    message = "how do I fix a damaged vehicle?"
    assert names(start(), message) == []
    hub = start(session={"settings": {"embedding_model": model}})
    steps = []
    hub.plugins["skillsearch"].instance.memhub_index(lambda *step: steps.append(step))
    assert steps[-1] == ("Embedding", 2, 2)
    assert names(hub, message) == ["car-repair"]
    assert names(hub, "What is the capital of Australia?") == []
    write_skill("sourdough", "Bake sourdough bread.")
    assert names(hub, "bake sourdough") == ["sourdough"]
