"""Notes as Obsidian, Logseq and sync programs keep them; canvases and PDFs; several vaults."""

import io
import json
import shutil
import time

import pytest

import memhub
from memhub.manage import muting
from memhub_mindpouch import cli
from memhub_mindpouch.engine import attachments, layout
from memhub_mindpouch.engine.days import day_of

pytestmark = pytest.mark.libraries

HERON = "The heron census counted nine nests."
ASK = "How many nests did the heron census count?"


def found(pouch, query="heron"):
    return sorted(each["path"] for each in pouch.tool("search", query=query, limit=50)["results"])


def test_what_the_apps_leave_out_is_left_out(pouch):
    filters = ["archive/", "/\\.excalidraw\\.md$/", "Mindpouch/"]
    settings = {
        ".obsidian/app.json": "\ufeff" + json.dumps({"userIgnoreFilters": filters}),
        ".obsidian/templates.json": '{"folder": "Meta/Forms"}',
        ".obsidian/daily-notes.json": '{"template": "Meta/Day"}',
        "logseq/config.edn": '{;; :hidden ["/Meta"]\n :hidden ["/drafts"]}',
    }
    left_out = ["Archive/a.md", "b.excalidraw.md", "Meta/Forms/c.md", "Meta/Day.md", "drafts/d.md"]
    left_out += ["logseq/bak/pages/e.md", "Graph/logseq/version-files/base/f.md"]
    kept = ["Meta/Formsby.md", "Sub/Archive/g.md"]
    pouch.start(settings | dict.fromkeys(left_out + kept, HERON))
    assert found(pouch) == kept
    saved = pouch.tool("remember", content="Voles dig burrows.")["path"]
    assert found(pouch, "voles") == [saved]
    pouch.write({".obsidian/app.json": '{"userIgnoreFilters": ["Sub/", "Archive/", "b."]}'})
    assert found(pouch) == kept[:1]


@pytest.mark.parametrize(
    "text", ['{"userIgnoreFilters": ["Diary/"', '{"userIgnoreFilters": ["/(/"]}']
)
def test_filters_that_cannot_be_read_stop_recall(pouch, text):
    pouch.start({".obsidian/app.json": text, "Diary/a.md": HERON})
    assert pouch.hub.prefetch(ASK).text == ""
    assert "app.json" in pouch.problems()


def test_status_names_settings_that_a_failed_save_left_empty(pouch):
    assert "app.json is empty" in pouch.start({".obsidian/app.json": "", "a.md": HERON}).problems()


def test_a_conflict_copy_is_named_and_the_live_note_recalled(pouch):
    copies = [
        "a.sync-conflict-20310203-101500-ABCDEFG.md",
        "a (conflicted copy 2031-02-03).md",
        "a (Ines's Conflicted Copy 2031-02-03).md",
    ]
    pouch.start(dict.fromkeys([*copies, "a.md", "War (conflict).md"], HERON))
    assert found(pouch) == ["War (conflict).md", "a.md"]
    assert all(f"{copy}: It is a sync conflict" in pouch.problems() for copy in copies)


@pytest.mark.parametrize(
    ("path", "form", "day"),
    [
        ("journals/2031_02_03", "", "2031-02-03"),
        ("20310203", "", "2031-02-03"),
        ("Log/2031/02/03", "", "2031-02-03"),
        ("2031/02-February/03", "", "2031-02-03"),
        ("Call 2031-02-03 Ines", "", "2031-02-03"),
        ("Daily/03.02.2031", "DD.MM.YYYY", "2031-02-03"),
        ("2031-03-02", "YYYY-DD-MM", "2031-02-03"),
        ("Monday, February 3rd 2031", "dddd, MMMM Do YYYY", "2031-02-03"),
        ("D/2031/Feb/Day 3", "YYYY/MMM/[Day] D", "2031-02-03"),
        ("Old/310203", "YYYY/[W]ww/YYMMDD", "2031-02-03"),
        ("2031_02_30", "", ""),
        ("203102031230", "", ""),
        ("2031-02-03/Plan", "", ""),
        ("03.02.2031", "", ""),
    ],
)
def test_the_day_is_read_from_a_files_name(path, form, day):
    assert day_of(path, form) == day


def test_a_journal_is_dated_by_obsidians_format_even_after_it_changes(pouch):
    pouch.start({"03.02.2031.md": HERON, ".obsidian/daily-notes.json": '{"format": "DD.MM.YYYY"}'})
    assert "03.02.2031.md (2031-02-03)" in pouch.recall(ASK)
    pouch.write({".obsidian/daily-notes.json": '{"format": "MM.DD.YYYY"}'})
    assert pouch.tool("search", query="heron")["results"][0]["date"] == "2031-03-02"


def test_a_note_saved_a_moment_ago_is_found(pouch, tmp_path):
    (work := tmp_path / "work").mkdir()
    pouch.start({"a.md": "Otter survey."}, vaults={"work": str(work)}, reindex_seconds=3600)
    assert found(pouch) == []
    pouch.write({"New/b.md": HERON})
    (work / "c.md").write_text(HERON)
    limit = time.monotonic() + 20  # The system reports a change from another thread.
    while found(pouch) != ["New/b.md", "work:/c.md"]:
        assert time.monotonic() < limit
    assert "nine nests" in pouch.recall(ASK)


def test_a_canvas_is_read_by_its_cards(pouch):
    box = {"x": 10, "y": 10, "width": 50, "height": 50}
    nodes = [
        {"id": "g", "type": "group", "label": "Spring", "width": 99, "height": 99},
        {"id": "a", "type": "text", "text": HERON, **box},
        {"id": "b", "type": "file", "file": "Marsh.md", **box, "x": 500},
    ]
    edges = [{"fromNode": "a", "toNode": "b", "label": "surveyed at"}]
    secret = [{"type": "text", "text": HERON}, {"type": "text", "text": "private:: true"}]
    pouch.start(
        {
            "Plan.canvas": json.dumps({"nodes": nodes, "edges": edges}),
            "Secret.canvas": json.dumps({"nodes": secret}),
            "Broken.canvas": '{"nodes": [',
            "New.canvas": "",
            "Marsh.md": "Boots are needed after rain.",
        }
    )
    sections = pouch.sections(ASK)
    assert "Plan.canvas › Spring" in sections["Your notes"]
    assert "Boots" in sections["Linked notes"]
    assert found(pouch) == found(pouch, "surveyed") == ["Plan.canvas"]
    assert [line.partition(".")[0] for line in pouch.tool("status")["warnings"]] == ["Broken"]


def pdf(*pages, password=None):
    pypdf = pytest.importorskip("pypdf")
    name, dictionary = pypdf.generic.NameObject, pypdf.generic.DictionaryObject
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = dictionary({name("/F"): dictionary({name(k): name(v) for k, v in font.items()})})
    writer = pypdf.PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(600, 800), pypdf.generic.DecodedStreamObject()
        lines = " ".join(f"({line}) Tj 0 -14 Td" for line in text.splitlines())
        content.set_data(f"BT /F 12 Tf 50 700 Td {lines} ET".encode())
        page[name("/Resources")] = dictionary({name("/Font"): fonts})
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_a_pdf_is_cited_by_page_and_a_bad_one_is_named(pouch, capfd):
    report = pdf("Contents.", "", "# The heron cen-\nsus counted\nnine nests.")
    pouch.start(
        {
            "Report.PDF": report,
            "Restricted.pdf": pdf("Voles dig burrows.", password=""),
            "Locked.pdf": pdf(HERON, password="secret"),
            "Scan.pdf": pdf("", ""),
            "Torn.pdf": report[:200],
        }
    )
    assert (found(pouch), found(pouch, "voles")) == (["Report.PDF"], ["Restricted.pdf"])
    block = pouch.recall(ASK)
    assert "Report.PDF › page 3" in block
    assert f"> # {HERON}" in block
    for problem in ("Locked.pdf: It is encrypted", "Scan.pdf: It has no text", "Torn.pdf: It is b"):
        assert problem in pouch.problems()
    assert capfd.readouterr().err == ""
    traces = pouch.plugin.transport.call("find", {"query": "nine nests"})["traces"]
    assert traces[0]["source"] == "Report.PDF"


def test_pdfs_are_read_once_the_extra_is_installed(pouch, monkeypatch):
    with monkeypatch.context() as without:
        for module in (attachments, layout):
            without.setattr(module, "can_read_pdfs", lambda: False)
        assert found(pouch.start({"Report.pdf": pdf(HERON)})) == []
        assert "1 PDF is not read" in pouch.problems()
    pouch.plugin.transport.call("index", {"keywords_only": True})
    assert found(pouch) == ["Report.pdf"]


@pytest.fixture
def work(pouch, tmp_path):
    notes = {
        "Birds.md": "The heron census at the harbour counted four nests. [[Site]]",
        "Site.md": "Hard hats are worn on the quay.",
        "Old/Birds.md": HERON,
        "Mindpouch/Memory/m.md": f"---\nmindpouch: memory\n---\n{HERON}",
    }
    for path, text in notes.items():
        memhub.write_text(tmp_path / "job" / path, text)
    ours = {"Birds.md": HERON, "Site.md": "Boots are needed.", "Old/Birds.md": "Heron, once."}
    pouch.start(ours, vaults={"work": str(tmp_path / "job")}, exclude=["work:/Old"])
    return tmp_path / "job"


def test_several_vaults_are_searched_as_one_and_told_apart(pouch, work):
    assert found(pouch) == ["Birds.md", "Old/Birds.md", "work:/Birds.md"]
    sections = pouch.sections(ASK)
    assert "work:/Birds.md (" in sections["Your notes"]
    assert f"in {pouch.vault.name})\n> {HERON}" in sections["Your notes"]
    assert "Hard hats" in sections["Linked notes"]
    assert "Boots" not in sections["Linked notes"]
    assert pouch.tool("status")["vaults"] == {"work": str(work)}


def test_only_the_first_vault_is_written_to(pouch, work):
    before = {file: file.read_bytes() for file in work.rglob("*") if file.is_file()}
    pouch.tool("relate", source="Birds.md", target="work:/Birds.md", type="continues")
    (accepted,) = pouch.tool("relationships", note=str(work / "Birds.md"))["accepted"]
    assert (accepted["source"], accepted["target"]) == ("Birds.md", "work:/Birds.md")
    assert "never changed" in pouch.tool("retract", note="work:/Birds.md")["error"]
    assert "work:" not in str(pouch.tool("propose_consolidation"))
    call = pouch.plugin.transport.call
    listed = call("find", {"query": "four nests"})["traces"]
    call("erase", {"query": "four nests", "digests": [each["digest"] for each in listed]})
    trace = call("find", {"query": "four nests"})["traces"][0]
    assert (trace["place"], trace["source"]) == (str(work / "Birds.md"), "work:/Birds.md")
    assert {file: file.read_bytes() for file in work.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize("what", ["work:/Birds.md", "work:/", "{work}", "{work}/Birds.md"])
def test_a_mute_holds_for_one_vault(pouch, work, what):
    muting.mute(pouch.hub, what.format(work=work))
    block = pouch.recall(ASK)
    assert ("nine nests" in block, "four nests" in block) == (True, False)


def test_a_further_vault_that_is_missing_stops_nothing(pouch, work):
    assert "work:/Birds.md" in found(pouch)
    shutil.rmtree(work)
    assert found(pouch) == ["Birds.md", "Old/Birds.md"]
    pouch.plugin.transport.call("index", {"keywords_only": True})
    assert f"The folder {work} cannot be read" in pouch.problems()


def test_a_vault_inside_another_is_read_once_and_hides_what_the_outer_does(pouch):
    notes = dict.fromkeys(["a.md", "Job/b.md", "Job/Pay/c.md"], HERON)
    pouch.start(notes, vaults={"work": str(pouch.vault / "Job")}, exclude=["Job/Pay"])
    assert found(pouch) == ["a.md", "work:/b.md"]


def test_setup_offers_the_vaults_that_obsidian_lists(
    pouch, make_hub, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    vaults = {
        "a": {"path": str(tmp_path), "ts": 1},
        "b": {"path": str(pouch.vault), "ts": 2},
        "c": {"path": str(tmp_path / "gone"), "ts": 3},
    }
    memhub.write_text(tmp_path / "config/obsidian/obsidian.json", json.dumps({"vaults": vaults}))
    offer = f"  1. {pouch.vault}\n  2. {tmp_path}"
    assert cli.main(["setup"]) == 1
    assert offer in capsys.readouterr().err
    plugin = make_hub("mindpouch").plugins["mindpouch"].instance
    (question,) = plugin.memhub_questions()
    assert offer in question.prompt
    assert question.default == ""
    plugin.memhub_setup({"vault": "1"})
    assert plugin.settings.vault == str(pouch.vault)


def test_what_is_filled_into_a_pdf_form_is_searched_and_quoted(pouch):
    pypdf = pytest.importorskip("pypdf")
    name, text = pypdf.generic.NameObject, pypdf.generic.TextStringObject
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Allotment application.")))
    fields = {"Plot": ("Plot 14 by the orchard", 0), "PIN": ("heron", 1 << 13)}
    for label, (value, flags) in fields.items():
        field = {"/Subtype": name("/Widget"), "/FT": name("/Tx"), "/T": text(label)}
        field |= {"/V": text(value), "/Ff": pypdf.generic.NumberObject(flags)}
        writer.add_annotation(0, {name(key): each for key, each in field.items()})
    writer.write(pouch.vault / "Form.pdf")
    assert "> Plot: Plot 14 by the orchard" in pouch.start().recall("Which plot is by the orchard?")
    assert found(pouch) == []


def test_status_names_a_note_that_icloud_has_not_downloaded(pouch):
    notes = dict.fromkeys(
        ["Recipes/.Dal.md.icloud", "Diary/.May.md.icloud", ".a.png.icloud"], b"bplist"
    )
    problems = pouch.start(notes, exclude=["Diary"]).problems()
    assert "Recipes/.Dal.md.icloud: Dal.md is in iCloud and not downloaded" in problems
    assert problems.count("iCloud") == 1


@pytest.mark.parametrize(
    "mark", [".sync-conflict-20310203-101112-ABCDEF7", " (Ann's conflicted copy 2031-02-03 (1))"]
)
def test_a_conflict_copy_is_to_be_merged_or_if_it_is_the_last_one_renamed(pouch, mark):
    pouch.start({"Dal.md": HERON, f"Dal{mark}.md": HERON})
    assert "Merge it into Dal.md" in pouch.problems()
    (pouch.vault / "Dal.md").unlink()
    assert "rename the copy to Dal.md" in pouch.problems()
