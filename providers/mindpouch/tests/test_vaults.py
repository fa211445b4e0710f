"""Vaults as people really keep them."""

import os
import shutil
import sys
import time

import pytest

from memhub_mindpouch.engine import note, reading


def test_an_edit_or_a_deletion_counts_at_once(pouch):
    pouch.start({"Shed.md": "The shed gate code is 4417."})
    file = pouch.vault / "Shed.md"
    assert "4417" in pouch.recall("What is the shed gate code?")
    before = file.stat()
    file.write_text("The shed gate code is 9902.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    block = pouch.recall("What is the shed gate code?")
    assert "9902" in block
    assert "4417" not in block
    file.unlink()
    assert pouch.recall("What is the shed gate code?") == ""


def test_many_notes_that_vanish_together_are_never_injected(pouch):
    pouch.start({f"old/{n}.md": f"The gate code is {n}." for n in range(300)})
    assert pouch.recall("gate code")
    shutil.rmtree(pouch.vault / "old")
    assert pouch.recall("gate code") == ""


def test_a_new_note_is_found_when_the_index_is_due(pouch):
    pouch.start({"a.md": "Heron census."}, reindex_seconds=0, session={"door": "cli"})
    assert pouch.recall("otter census totals") == ""
    pouch.write({"b.md": "Otter census totals."})
    assert "b.md" in pouch.recall("otter census totals")


def test_without_auto_index_a_new_note_waits_for_the_command(pouch):
    pouch.start({"a.md": "Heron census."}, reindex_seconds=0, auto_index=False)
    assert pouch.recall("heron census")
    pouch.write({"b.md": "Otter sightings."})
    assert pouch.recall("otter sightings") == ""
    pouch.plugin.memhub_index(lambda *_: None)
    assert pouch.recall("otter sightings")


def test_a_slow_first_index_is_waited_for_only_once(pouch, monkeypatch, release):
    read = reading.read
    monkeypatch.setattr(reading, "read", lambda *arguments: release.wait() and read(*arguments))
    transport = pouch.start({"a.md": "Heron census."}).plugin.transport
    transport.call("recall", {"query": "heron census"}, 0.05)
    an_hour_on = time.monotonic() + 3600
    with monkeypatch.context() as clock:
        clock.setattr(time, "monotonic", lambda: an_hour_on)
        recall = transport.call("recall", {"query": "heron census"}, 3000)
    assert "The first index is not finished." in recall["explanation"]
    release.set()
    assert transport.call("recall", {"query": "heron census"}, None)["blocks"]


def test_a_subprocess_engine_indexes_in_the_background(pouch, command, monkeypatch):
    monkeypatch.setenv("MEMHUB_DEADLINE_S", "60")
    pouch.start({"a.md": "Heron census."}, cli_path=command, session={"door": "mcp"})
    transport = pouch.plugin.transport
    assert pouch.recall("heron census")
    transport._indexer.join()
    pouch.write({"b.md": "Otter sightings."})
    transport._next_index = 0
    assert pouch.recall("otter sightings") == ""
    transport._indexer.join()
    assert pouch.recall("otter sightings")


def test_broken_frontmatter_is_found_reported_and_left_alone(pouch):
    notes = {
        "log.md": "---\nsummary: firing: cone 6\n---\nGlaze log.",
        "a.md": "---\ntitle: *Draft*\n---\nOtter census.",
        "b.md": "Heron census.",
    }
    before = pouch.start(notes).snapshot()
    assert "Glaze log." in pouch.recall("glaze log")
    assert "summary: firing: cone 6" in pouch.recall("firing cone")
    assert "Otter" in pouch.recall("otter census")
    assert "Heron" in pouch.recall("heron census")
    assert "a.md: The frontmatter" in pouch.problems()
    assert "b.md" not in pouch.problems()
    assert pouch.snapshot() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("我们下周去京都看红叶", "京都红叶"),
        ("我们下周去京都看红叶", "我们什么时候去京都？"),
        ("Ключ от дачи лежит под ведром.", "Где ключ от дачи?"),
        ("Le café de Zoë ouvre à 7 h.", "quand ouvre le cafe de zoe ?"),
        ("Ines's e-bike is in bay B/7.", "where's Ines's e-bike (B/7) AND \"why"),
    ],
)
def test_a_note_is_found_in_any_script_and_with_any_punctuation(pouch, text, message):
    assert f"> {text}" in pouch.start({"a.md": text, "b.md": "Heron census."}).recall(message)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
def test_a_note_is_read_in_any_encoding(pouch, encoding):
    text = "---\r\nCreated: 2031-02-03\r\n---\r\nThe café opens at seven.\r\n"
    pouch.start({"Café.MD": text.encode(encoding)})
    assert pouch.recall("When does the cafe open?").endswith(
        "Café.MD (2031-02-03)\n> The café opens at seven."
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and sparse files")
def test_bad_files_are_reported_and_stop_nothing(pouch):
    bomb = "\n".join(f"l{n}: &l{n} [{f'*l{n - 1}, ' * 9}]" for n in range(1, 30))
    pouch.write({"bomb.md": f"---\nl0: &l0 x\n{bomb}\n---\nBadger sett.", "huge.md": ""})
    os.truncate(pouch.vault / "huge.md", 10**9)
    (pouch.vault / "dangling.md").symlink_to("nowhere.md")
    pouch.start({"ok.md": "Heron census.", "image.md": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})
    assert "Heron" in pouch.recall("heron census")
    assert "Badger" in pouch.recall("badger sett")
    problems = pouch.problems()
    assert "dangling.md: It is a link to something that is missing" in problems
    assert "huge.md: It was skipped: it is 1,000 MB, and the limit is 10 MB" in problems
    assert "bomb.md: The frontmatter repeats too much through YAML aliases" in problems
    assert "image.md: It was skipped: it is not text" in problems


def test_a_missing_folder_is_reported_and_wipes_nothing(pouch):
    pouch.start({"a.md": "Heron census."}, reindex_seconds=0, session={"door": "cli"})
    assert pouch.recall("heron census")
    away = pouch.vault.rename(pouch.vault.with_name("away"))
    assert pouch.hub.prefetch("heron census").text == ""
    assert "does not exist. Run `mindpouch setup --vault DIR`" in pouch.problems()
    assert "does not exist" in pouch.tool("remember", content="Otter.")["error"]
    assert not pouch.vault.exists()
    away.rename(pouch.vault)
    assert pouch.plugin.transport.call("index", {})["changed"] == 0


@pytest.mark.parametrize("damage", [b"", b"junk" * 5000])
def test_a_damaged_index_rebuilds_within_the_turn(pouch, damage):
    block = pouch.start({"a.md": "Heron census."}).recall("heron census")
    pouch.index.write_bytes(damage)
    assert pouch.recall("heron census") == block != ""


def test_callouts_and_tasks_are_only_text(pouch):
    text = "> [!warning] Ladder\n> Third rung is loose.\n\n- [x] buy rope"
    pouch.start({"Jobs.md": text, "x.md": "Unrelated.", "!warning.md": "Other."})
    sections = pouch.sections("Which ladder rung is loose?")
    assert list(sections) == ["Your notes"]
    assert "> > [!warning] Ladder\n> > Third rung is loose." in sections["Your notes"]
    assert "buy rope" in pouch.recall("buy rope")
    assert pouch.tool("relationships", note="Jobs")["links"] == []


def test_obsidians_own_syntax_is_understood(pouch):
    pouch.start(
        {
            "People/Ines.md": "---\nphone: 0123\nemployer: '[[Work/Index]]'\ntags:\n-\n- null\n---",
            "Work/Index.md": "Harbour office, second floor. %%salary talks%%",
            "Home/Index.md": "Mortgage papers.",
            "Home/Loft.md": "Vinyl. See [[Index]], ![[Ines#Top]] and [it](../Work/Index.md)",
            "Templates/Day.md": "---\ncreated: {{date}}\n---\n# {{title}}\n\nGratitude prompts.",
        }
    )
    sections = pouch.sections("What is Ines's phone?")
    assert "> phone: 0123" in sections["Your notes"]
    assert "Harbour office" in sections["Linked notes"]
    assert "salary" not in sections["Linked notes"]
    assert pouch.tool("search", query="salary talks null") == {"results": []}
    assert "{{" not in pouch.recall("gratitude prompts")
    links = pouch.tool("relationships", note="Loft")["links"]
    assert links == ["Home/Index.md", "People/Ines.md", "Work/Index.md"]
    backlinks = pouch.tool("relationships", note="Work/Index")["backlinks"]
    assert backlinks == ["Home/Loft.md", "People/Ines.md"]
    assert "Home/Index.md, Work/Index.md" in pouch.tool("relationships", note="Index")["error"]
    assert "frontmatter" not in pouch.problems()


@pytest.mark.parametrize(
    "header",
    [
        "---\nprivate: true\n---",
        "\ufeff---\r\nPrivate: 'Yes'\r\n---",
        "---\ntitle: *a: [b\nprivate: true # for now\n---",
        "---\ntitle: x\n  private:true\n---",
        "---\nprivate: true\nprivate: false\n---",
        "---\n{a: b, private: true}\n---",
        "---\ntitle: x\n\nprivate: true",
        "private: true\n---",
    ],
)
def test_a_private_note_is_never_indexed(pouch, header):
    pouch.start({"a.md": f"{header}\nZanzibar diagnosis.", "b.md": "Heron census. [[a]]"})
    assert "Zanzibar" not in pouch.recall("heron census") + pouch.recall("zanzibar diagnosis")
    assert b"anzibar" not in pouch.index.read_bytes()


def test_a_note_made_private_leaves_recall_and_its_proposals_at_once(pouch):
    pouch.start({"Diary.md": "Zanzibar diagnosis, told to Ines.", "Ines.md": "Lives in Porto."})
    assert pouch.tool("propose_relationships")["proposals"]
    pouch.write({"Diary.md": "---\nprivate: true\n---\nZanzibar diagnosis, told to Ines."})
    assert pouch.tool("list_proposals")["proposals"] == []
    assert "Diary" not in pouch.recall("Ines in Porto") + pouch.recall("zanzibar diagnosis")


@pytest.mark.parametrize(
    "glob", ["Old", "old/", "A/Old", "**/Old/**", "A/*/x.md", "A/**/Old/*", "x.md", "/A", "A\\Old"]
)
def test_excluded_and_hidden_files_are_never_indexed(pouch, glob):
    notes = dict.fromkeys(["A/Old/x.md", ".trash/y.md", "._kept.md", "kept.md"], "Heron census.")
    results = pouch.start(notes, exclude=[glob]).tool("search", query="heron")["results"]
    assert [each["path"] for each in results] == ["kept.md"]


def test_scope_takes_folders_and_tags(pouch):
    notes = {
        "Work/a.md": "Heron one. [[d]]",
        "b.md": "Heron two. #birds/waders",
        "Workshop/c.md": "---\ntags: [Birds]\n---\nHeron three.",
        "Workshop/d.md": "Heron four. `#birds`",
    }
    block = pouch.start(notes, scope=["work", "#birds"]).recall("heron")
    assert [word in block for word in ("one", "two", "three", "four")] == [True, True, True, False]
    assert "outside `scope`" in pouch.tool("remember", content="Heron five.")["warning"]


def test_the_files_of_format_1_still_open(pouch, request):
    shutil.copytree(request.path.parent / "data/vault-1", pouch.vault, dirs_exist_ok=True)
    status = pouch.start().tool("status")
    counts = ["notes", "unreviewed", "relationships", "openProposals", "openQuestions", "warnings"]
    assert [status[key] for key in counts] == [9, 2, 1, 1, 1, []]
    assert "Grogged" in pouch.sections("Which clay suits raku?")["Captured, unreviewed"]
    assert "Open questions" in pouch.sections("Is borax safe?")
    assert "Mindpouch/Notes/" in pouch.sections("celadon feldspar")["Your notes"]
    assert "coffee" not in pouch.recall("drinks coffee")
    before = pouch.files()
    pouch.mirror("add", "Drinks oolong", target="user")
    assert pouch.tool("propose_relationships") == {"proposals": []}
    assert pouch.files() == before


def test_a_file_of_a_later_format_is_not_misread(pouch):
    pouch.start({"a.md": f"---\nmindpouch: note\nversion: {note.FORMAT + 1}\n---\nHeron census."})
    assert pouch.recall("heron census") == ""
    assert "a.md: A newer Mindpouch wrote it" in pouch.problems()
