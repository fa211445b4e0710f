"""Names and cues lead to a note, and only the lines that matter are quoted. All is invented."""

import json

import pytest

import memhub
from memhub import search
from memhub.search.text.names import keys_in, name_keys, stated_relations

OTHERS = {
    "Birds.md": "Heron census by the weir.",
    "Kiln.md": "The kiln fires to cone 6.",
    "Boiler.md": "The boiler is serviced each October.",
    "Bike.md": "The rear tyre is 32 mm wide.",
}
WARFARIN = "On warfarin, so never aspirin or ibuprofen."
HEADACHE = "what can I take for a headache"


def with_cues(text, *cues):
    return f"---\ncues: {json.dumps(cues)}\n---\n{text}"


def best(hub, message):
    return hub.prefetch(message).as_json()["plugins"]["mindpouch"]["items"][0]


@pytest.mark.parametrize(
    ("opening", "name"),
    [
        ("---\naliases: [Wiggy]\n---\n", "Wiggy"),
        ("", "hedwig"),
        ("---\nrelation: boss\n---\n", "my manager"),
        ("---\nwho: my big sister\n---\n", "my sis"),
        ("Our neighbour since May.\n\n", "the neighbor"),
    ],
)
def test_a_name_or_a_relation_leads_to_its_note(serve, model, opening, name):
    hub = serve({"Hedwig Brandt.md": f"{opening}Only drinks rooibos.", **OTHERS}, model)
    assert "rooibos" in hub.prefetch(f"going to the cafe, what would {name} want?").text
    assert 'name "' in best(hub, f"what would {name} like?")["basis"]


def test_a_nickname_leads_to_what_other_notes_say_of_the_person(serve, model):
    notes = {
        "Hedwig Brandt.md": "---\naliases: [Wiggy]\n---\nPlays the oboe.",
        "Loans.md": "Hedwig borrowed the tent.",
    }
    assert "tent" in serve(notes | OTHERS, model).prefetch("what did Wiggy borrow?").text


@pytest.mark.parametrize(
    ("names", "message", "is_named"),
    [
        (["Hope"], "I hope it stays dry", False),
        (["Hope"], "a present for Hope", True),
        (["a"], "book a room", False),
        (["Budget"], "find a budget airline", False),
        (["Garten"], "was wächst im Garten?", False),
        (["Ann", "Mum"], "ring my mother", True),
        (["Ann", "Mum"], "ring my mother-in-law", False),
        (["Ann", "Trixie"], "trixies address", True),
        (["Ann", "our singer"], "a lift for my singer", True),
        (["Ann", "our singer"], "name a famous singer", False),
        (["Ann", "the bean"], "bean soup", False),
    ],
)
def test_an_ordinary_word_is_no_name(names, message, is_named):
    assert bool(name_keys(names) & keys_in(message).keys()) is is_named


@pytest.mark.parametrize("opening", ["Ann's sister.", "The boss wants it by May.", "Ask my dad."])
def test_a_relation_that_is_only_mentioned_is_not_stated(opening):
    assert stated_relations(opening) == []


def test_a_cue_brings_its_note_and_is_never_quoted(serve, model):
    hub = serve({"Tablets.md": with_cues(WARFARIN, HEADACHE), **OTHERS}, model)
    message = "got a headache, what should I take?"
    assert f'cue "{HEADACHE}"' in best(hub, message)["basis"]
    hub.switch("new", {"reset": True})
    block = hub.prefetch(message).text
    assert (WARFARIN in block, "headache" in block) == (True, False)


def test_a_cue_matches_by_meaning(serve, english):
    hub = serve({"Tablets.md": with_cues(WARFARIN, HEADACHE), **OTHERS}, english)
    assert WARFARIN in hub.prefetch("my head hurts, which painkiller is best?").text


def test_no_cue_lowers_a_score(home, model):
    def scores(folder, notes):
        for path, text in notes.items():
            memhub.write_text(home / folder / path, text)
        collection = search.Collection(
            memhub.Host(home, home / f"{folder}-index", model), home / folder
        )
        collection.prepare()
        return {m.row.text: m.score for m in collection.search("when is the boiler serviced?")}

    plain = scores("plain", OTHERS)
    misled = {"Bike.md": with_cues(OTHERS["Bike.md"], "when is the boiler serviced")}
    junk = {"Boiler.md": with_cues(OTHERS["Boiler.md"], "is a planet a colour")}
    cued = scores("cued", OTHERS | misled | junk)
    assert plain[OTHERS["Boiler.md"]] > 0.5
    assert all(cued[text] >= score - 1e-6 for text, score in plain.items())


def test_a_cue_that_fits_everything_counts_for_nothing(serve, model):
    notes = {
        f"{n}.md": with_cues(f"Shelf {n} holds jars.", "write a birthday poem") for n in range(9)
    }
    notes["Vague.md"] = with_cues("Spare fuses are in the tin.", "can you help me with something")
    hub = serve(notes, model)
    assert hub.prefetch("write a birthday poem").text == ""
    assert hub.prefetch("can you help me with something else").text == ""


def test_cues_from_outside_the_file_follow_its_text(home):
    memhub.write_text(file := home / "notes/Tablets.md", WARFARIN)
    known = {}
    notes = search.Collection(
        memhub.Host(home, home / "state"), file.parent, cues=lambda digest: known.get(digest, ())
    )
    assert notes.search(HEADACHE) == []
    known[search.text_digest(f"\ufeff{WARFARIN}\r\n")] = [HEADACHE]
    notes.reload_cues(known)
    assert notes.search(HEADACHE)[0].row.text == WARFARIN
    memhub.write_text(file, "Off all tablets now.")
    assert notes.search(HEADACHE) == []


@pytest.mark.parametrize(
    "note",
    [
        "- Home wifi password: otter-62\n- Guest wifi password: plum-904\n- Router is by the door",
        "Home wifi password: otter-62\nGuest wifi password: plum-904",
        "| Wifi | Password |\n|---|---|\n| Home | otter-62 |\n| Guest | plum-904 |",
    ],
)
def test_only_the_line_that_was_asked_for_is_quoted(serve, model, note):
    hub = serve({"House.md": f"## Internet\n{note}", **OTHERS}, model)
    block = hub.prefetch("what is the guest wifi password?").text
    assert ("plum-904" in block, "otter-62" in block) == (True, False)
    assert "House.md › Internet" in block


def test_a_list_that_is_asked_for_as_a_whole_is_quoted_whole(serve, model):
    items = ["200 g oats", "100 g butter", "3 tbsp syrup", "a pinch of salt"]
    note = "## Ingredients\n" + "\n".join(f"- {item}" for item in items)
    block = serve({"Flapjack.md": note, **OTHERS}, model).prefetch("flapjack ingredients?").text
    assert [item for item in items if item not in block] == []


def test_a_message_with_two_subjects_gets_both(serve, model):
    message = "when is the boiler serviced, and how wide is the tyre?"
    block = serve(OTHERS, model).prefetch(message).text
    assert ("October" in block, "32 mm" in block, "Heron" in block) == (True, True, False)


def test_a_good_match_brings_no_weak_ones_along(serve, model):
    note = (
        "The boiler is serviced each October, by the firm that [[Bike|the cyclist]] told us of.\n\n"
        "![[boiler.png]]\n\nThe loft ladder sticks, and the hatch needs a new bolt."
    )
    block = serve(OTHERS | {"Boiler.md": note}, model).prefetch("when is the boiler serviced?").text
    assert [word for word in ("October", "png", "tyre", "Heron") if word in block] == ["October"]


def test_a_repeated_passage_is_given_once_and_hides_no_other(serve):
    footer = "The ferry timetable is pinned up beside the harbour office."
    notes = {f"{n}.md": footer for n in range(100, 220)}
    notes["Trip.md"] = (
        "The last ferry leaves at six, says the new timetable, from the other harbour."
    )
    block = serve(notes).prefetch("what does the harbour ferry timetable say?").text
    assert (block.count("pinned up"), "at six" in block) == (1, True)


def test_an_alias_is_no_coverage_gap(serve):
    notes = {"Hedwig.md": "---\naliases: [Wiggy]\n---\nThe kiln is hers.", **OTHERS}
    block = serve(notes).prefetch("Did Wiggy or Zoltan fire the kiln to cone 6?").text
    assert "- Nothing on: Zoltan" in block.splitlines()


@pytest.mark.parametrize("message", ["What should I bake for Wiggy?", "who is Hedwig?"])
def test_a_name_brings_no_unrelated_note_along(serve, model, message):
    notes = {
        "Hedwig Brandt.md": "---\naliases: [Wiggy]\n---\n- Plays the oboe\n- Never eats wheat",
        "2025-04-14.md": "Potted on the chillies in the evening.",
        "Contacts.md": "The window cleaner is on 01632 960 001.",
    }
    results = serve(notes | OTHERS, model).prefetch(message).outcomes["mindpouch"].results
    assert {each.item.source for each in results if each.included} == {"Hedwig Brandt.md"}
