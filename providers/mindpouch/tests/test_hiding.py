"""What was meant to be hidden is hidden, or the plugin says why not."""

import json
import sys

import pytest

import memhub
from memhub.search import model_problem
from memhub.search.models.embedding import Model
from memhub_mindpouch import cli
from memhub_mindpouch.engine.globs import Globs
from memhub_mindpouch.engine.privacy import is_private
from memhub_mindpouch.settings import MindpouchSettings

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks")
HERON = "The heron census counted nine nests."


def found(pouch):
    return sorted(each["path"] for each in pouch.tool("search", query="heron", limit=50)["results"])


def hidden(pouch):
    listed = pouch.plugin.transport.call("status", {"hidden": True})["hidden"]
    return {each["path"]: each["why"] for each in listed}


@pytest.mark.parametrize(
    "entry",
    [
        "{vault}/Life/Diary",
        "{vault}//Life/./Diary/",
        "{vault}/life/diary/*.md",
        "~/{name}/Life/Diary",
        "$HOME/{name}/Life",
        "{name}/Life/Diary",
        "../{name}/Life",
        '"Life/Diary"',
        "[[Monday]]",
        "#feelings",
    ],
)
def test_exclude_takes_a_path_however_it_is_written(pouch, monkeypatch, entry):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(pouch.vault.parent))
    entry = entry.format(vault=pouch.vault, name=pouch.vault.name)
    pouch.start({"Life/Diary/Monday.md": f"{HERON} #feelings", "kept.md": HERON}, exclude=[entry])
    assert found(pouch) == ["kept.md"]
    assert entry in hidden(pouch)["Life/Diary/Monday.md"]
    assert "matches nothing" not in pouch.problems()


def test_an_excluded_tag_hides_a_note_however_it_is_written(pouch):
    in_text = [
        *("## Budget #money", "tags:: money, home", "#[[money]]", "__#money__", "*#money*"),
        *("| a |\n|---|\n|#money|", "- a\n  tags:: [[home]], [[Money]]", "Paid [tags:: money]."),
        *("(#money)", "#home,#money/bills", "#home#money", "==#money==", "%% #money %%"),
        *("予算#money。", "#money💰", "#[[big plans]]", "- a\n\n\t\t- #money", "“#Money”"),
        *("bills/#money", "#home/#money."),
    ]
    in_properties = [
        *("tags: [#money]", "tags:\n  - #money", "tags:\n- home\n- #money", "tags: #home #money"),
        *('topic: "#money"', "tags: [[money]]", "a: b\n---\n---\nTags: money", "tags: [big plans]"),
    ]
    in_properties += ["tags： “money”", "tags:\xa0[money]"]
    no_tags = ["#moneybox", "`#money`", "[[a#money]]", "https://a.example/#money", "# money"]
    canvas = {"nodes": [{"type": "text", "text": f"## Budget #money\n{HERON}"}]}
    pouch.write({f"text {n}.md": f"{each}\n\n{HERON}" for n, each in enumerate(in_text)})
    pouch.write(
        {f"head {n}.md": f"---\n{each}\n---\n{HERON}" for n, each in enumerate(in_properties)}
    )
    pouch.write({f"kept {n}.md": f"{each}\n\n{HERON} {n}" for n, each in enumerate(no_tags)})
    pouch.start({"a.canvas": json.dumps(canvas)}, exclude=["#money", "#[[Big plans]]"])
    assert found(pouch) == [f"kept {n}.md" for n in range(len(no_tags))]
    assert pouch.tool("status")["notes"] == len(no_tags)
    pouch.tool("ask", question="Is the loan fixed? #money")
    assert pouch.tool("questions") == {"openQuestions": []}


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("Work?Old", "Work/Old/a.md"),
        ("Diary/??????????.md", "Diary/2031/02/03.md"),
        ("a*b*c*d*e*f*g.md", "a/b/c/d/e/f/g.md"),
        ("'Drafts'", "'Drafts'/a.md"),
        ("[[Inbox]]", "[[Inbox]]/a.md"),
        ("[^a].md", "a.md"),
        ("[^a].md", "b.md"),
        ("a/**/b/**/c", "a/b/x/c/d.md"),
    ],
)
def test_a_glob_covers_each_thing_that_it_may_mean(tmp_path, entry, path):
    globs = Globs([entry], {"": tmp_path})
    assert (globs.matching("", path), globs.matching("", "kept.md")) == ([entry], [])


@pytest.mark.parametrize("entry", ["work:/HR", "Work:HR", "work: HR/", "work:\\HR", "work:"])
def test_an_entry_for_one_vault_needs_no_slash_after_its_name(tmp_path, entry):
    globs = Globs([entry], {"": tmp_path / "home", "work:/": tmp_path / "job"})
    assert (globs.matching("work:/", "HR/a.md"), globs.matching("", "HR/a.md")) == ([entry], [])


def test_a_name_that_is_no_valid_glob_is_excluded(pouch):
    notes = dict.fromkeys(["[2031-02] Diary/x.md", "kept.md"], HERON)
    assert found(pouch.start(notes, exclude=["[2031-02] Diary"])) == ["kept.md"]


@needs_links
@pytest.mark.parametrize(
    ("links", "entry"),
    [
        ({"Shortcut": "Diary"}, "Diary"),
        ({"a/Shortcut": "Diary/2031"}, "Diary/"),
        ({"Latest.md": "Diary/2031/x.md"}, "Diary"),
        ({"a/b/Shortcut": "Diary"}, "Shortcut"),
        ({"Shortcut": "Diary"}, "Shortcut/2031"),
    ],
)
def test_an_excluded_folder_is_excluded_by_every_name(pouch, links, entry):
    pouch.write({"Diary/2031/x.md": f"{HERON} Zanzibar.", "a/b/kept.md": HERON})
    for link, target in links.items():
        (pouch.vault / link).symlink_to(pouch.vault / target)
    assert found(pouch.start(exclude=[entry])) == ["a/b/kept.md"]
    assert b"anzibar" not in pouch.index.read_bytes()


@needs_links
@pytest.mark.parametrize("entry", ["Diary", "{outside}"])
def test_exclude_covers_links_that_leave_the_vault_or_loop_back(pouch, tmp_path, entry):
    memhub.write_text(tmp_path / "outside/x.md", HERON)
    memhub.write_text(tmp_path / "shared/y.md", HERON)
    links = {"Diary": "outside", "Other": "outside", "Shared": "shared", "Loop": pouch.vault}
    for link, target in links.items():
        (pouch.vault / link).symlink_to(tmp_path / target)
    pouch.start({"kept.md": HERON}, exclude=[entry.format(outside=tmp_path / "outside"), "Loop"])
    assert found(pouch) == ["Shared/y.md", "kept.md"]
    assert "matches nothing" not in pouch.problems()


@needs_links
def test_exclude_works_in_a_vault_that_is_named_through_a_link(pouch, tmp_path):
    (tmp_path / "alias").symlink_to(pouch.vault)
    notes = dict.fromkeys(["A/x.md", "B/x.md", "kept.md"], HERON)
    exclude = [f"{pouch.vault}/A", f"{tmp_path}/alias/B"]
    assert found(pouch.start(notes, vault=str(tmp_path / "alias"), exclude=exclude)) == ["kept.md"]


def test_status_names_an_entry_that_matches_nothing(pouch):
    notes = {"Diary/Old/x.md": HERON, "Work/y.md": HERON}
    pouch.start(notes, exclude=["Diary", "Old"], search_only=["Work"])
    assert "matches nothing" not in pouch.problems()
    (pouch.vault / "Diary").rename(pouch.vault / "Journal")
    (pouch.vault / "Work").rename(pouch.vault / "Job")
    assert "`Diary` in `exclude` matches nothing" in pouch.problems()
    assert "`Work` in `search_only` matches nothing" in pouch.tool("status")["warnings"][1]
    assert "`Old`" not in pouch.problems()


@pytest.mark.parametrize(
    "key", ["exlude", "excludes", "excluded_folders", "Scopes", "scpoe", "searchOnly", "ignore"]
)
def test_a_misspelt_key_stops_the_plugin(pouch, key):
    pouch.start({"Diary/x.md": HERON}, **{key: ["Diary"]})
    assert pouch.hub.prefetch("heron census nests").text == ""
    assert f"`{key}` is not a setting" in str(pouch.hub.plugins["mindpouch"].problems[0])


def test_a_blank_entry_does_not_widen_scope():
    assert MindpouchSettings(scope=["Work", " "]).scope == ("Work",)


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: a\n---\n---\nprivate: true\n---\nText",
        "---\r\ntitle: a\r\n---\r\n\r\n---\r\n{Private: ja}\r\n---\r\nText",
        "---\n---\n---\nprivate: true\n---",
        "# Monday\n\nText.\n\n---\nprivate: 'yes' # for now\n---",
        "---\nprivate: ture\n---",
        "title:: Monday\nprivate:: true\n\n- Text",
        "- Text\n\t- More\n\t  Private::true",
        "Text.\n\nSaw the doctor [private:: true] today.",
        "Text (**private**:: oui).",
        "Text.\n\n%% private: true %%",
        "```\nnever closed\n\nprivate:: true",
        "---\nprivate: false\n---\nprivate:: true",
    ],
)
def test_a_private_mark_counts_anywhere_in_the_note(text):
    assert is_private(text)


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: false # for now\n---\nText",
        "---\nprivate:\n---\nText",
        "Text [private:: no].",
        "Text.\n\n```yaml\nprivate: true\n```",
        "Text.\n\nWrite `private:: true` to hide a page.",
        "Text.\n\nThe trait is private::Sealed, and the beach is private: yes, really.",
        "Text.\n\nPrivate: 1 room, with a bath.",
    ],
)
def test_a_mention_is_no_private_mark(text):
    assert not is_private(text)


def test_a_mark_is_found_below_any_run_of_characters():
    runs = "\n".join(f"private:{each * 200_000}\n{each * 200_000}" for each in "~` -\n")
    assert is_private(f"{runs}\n\nText [private:: true]")


def test_status_lists_what_is_hidden_and_why(pouch, capsys):
    notes = dict.fromkeys(["In/Old/a.md", "In/Clips/c.md", "In/kept.md", "d.md"], HERON)
    notes["In/b.md"] = f"{HERON}\nprivate:: true"
    pouch.start(notes, exclude=["Old"], search_only=["Clips"], scope=["In"])
    assert cli.main(["status", "--hidden", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["hidden"]
    reasons = ["`search_only`", "`Old` in `exclude`", "private", "`scope`"]
    assert [each["path"] for each in listed] == ["In/Clips/c.md", "In/Old/a.md", "In/b.md", "d.md"]
    assert all(reason in each["why"] for reason, each in zip(reasons, listed, strict=True))
    assert "hidden" not in pouch.tool("status")


def test_search_only_notes_are_found_by_tools_and_never_injected(pouch):
    notes = {"Clips/Heron.md": HERON, "Otter.md": "The otter survey found two holts. [[Heron]]"}
    pouch.start(notes, search_only="clips/*")
    assert "nine nests" not in pouch.recall("How many nests did the heron census count?")
    block = pouch.recall("How many holts did the otter survey find?")
    assert "two holts" in block
    assert "nine nests" not in block
    assert found(pouch)[0] == "Clips/Heron.md"
    assert "nine nests" in str(pouch.tool("recall", query="heron census nests"))


@pytest.mark.parametrize("setting", ["exclude", "search_only"])
def test_a_merged_note_is_hidden_when_an_original_is(pouch, setting):
    pouch.start({"Diary/a.md": f"{HERON} Zanzibar.", "b.md": HERON})
    (proposal,) = pouch.tool("propose_consolidation")["proposals"]
    pouch.tool("accept_proposal", id=proposal["id"])
    assert "Zanzibar" in pouch.recall("heron census nests zanzibar")
    assert "Zanzibar" not in pouch.start(**{setting: ["Diary"]}).recall("heron census zanzibar")


def test_setup_adds_an_exclusion_to_the_vault_that_is_set(pouch, capsys):
    assert cli.main(["setup", "--exclude", "Diary"]) == 1
    assert "--vault DIR" in capsys.readouterr().err
    pouch.start({"Diary/x.md": HERON, "kept.md": HERON}, exclude=["Old"])
    assert cli.main(["setup", "--exclude", "Diary", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["notes"] == 1
    stored = memhub.read_json(pouch.home / "mindpouch/config.json")
    assert (stored["vault"], stored["exclude"]) == (str(pouch.vault), ["Old", "Diary"])


MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.mark.skipif(bool(model_problem(MODEL)), reason="needs the embedding model")
def test_editing_scope_embeds_no_text_again(pouch, monkeypatch):
    embedded, embed = [], Model.embed
    monkeypatch.setattr(
        Model, "embed", lambda self, text: embedded.append(text) or embed(self, text)
    )
    pouch.write({"Birds/a.md": HERON, "Beasts/b.md": "The heron fled from an otter."})
    for scope, notes in [([], 2), (["Birds"], 1), (["Beasts"], 1), ([], 2)]:
        pouch.start(scope=scope, hub={"embedding_model": MODEL}, session={"door": "cli"})
        status = pouch.plugin.transport.call("index", {})
        assert (status["notes"], status["search"]) == (notes, "keywords and embeddings")
    assert len([text for text in embedded if "heron" in text]) == 2


def test_a_phrase_that_starts_in_a_title_a_heading_or_a_property_is_hidden_too(pouch):
    notes = {"Gate code.md": "4471", "Gym.md": "---\nlocker code: 9034\n---\nIt opens at six."}
    pouch.start(notes | {"House.md": "## Alarm code\n\n5512\n\n## Bin code\n\n7788"})
    pouch.tool("remember", title="Van code", content="It is 6060")
    for text in ("gate code 4471", "locker code 9034", "alarm code 5512", "van code 6060"):
        assert '"hidden": 1' in pouch.hub.call("memhub_forget", {"text": text})
    asked = [f"What is the {name} code?" for name in ("gate", "locker", "alarm", "van", "bin")]
    shown = [pouch.tool(name, query=each) for name in ("recall", "search") for each in asked]
    shown += [pouch.tool("open_note", note=name) for name in ("Gate code", "Gym", "House")]
    shown += [pouch.tool("list_notes"), *map(pouch.recall, asked)]
    codes = ("4471", "9034", "5512", "6060", "7788")
    assert [code for code in codes if code in str(shown)] == ["7788"]
