"""Small inputs that break tools of this kind."""

import pytest

import memhub
from memhub import Turn, search

OTHER = {"Birds.md": "Heron census by the weir."}
TIDES = "---\nname: tides\ndescription: Tide tables for ports and harbours.\n{}---\n{}"
ASK = "look up the tide tables"


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ("The garage door code is 8820.", "format this code"),
        ("The garage door code is 8820.", "review my code"),
        ("Books I liked: Dune, Emma.", "book a meeting room"),
        ("We missed the ferry, and had to wait.", "wait, you missed that"),
        ("Will is my brother.", "will you help me?"),
    ],
)
def test_one_shared_word_injects_nothing(serve, model, note, message):
    assert serve({"a.md": note, **OTHER}, model).prefetch(message).text == ""


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ("May is my sister.", "who is May?"),
        ("Will is my brother.", "who is Will?"),
        ("Will's birthday is in June.", "Will's birthday?"),
        ("parseTideTable reads the feed.", "tide table"),
        ("XMLFeedReader is deprecated.", "feed reader"),
        ("The tide table is parsed nightly.", "parseTideTable"),
        ("她的狗怕打雷", "狗"),
        ("猫は魚が好きです", "猫"),
        ("The dishwasher filter needs rinsing monthly.", "dishwaser filtre"),
    ],
)
def test_names_parts_of_names_single_characters_and_typos_are_found(serve, model, note, message):
    assert f"> {note}" in serve({"a.md": note, **OTHER}, model).prefetch(message).text


def test_one_sentence_in_two_notes_is_quoted_from_both(serve, model):
    hub = serve({"Alun.md": "Speaks Welsh.", "Sian.md": "Speaks Welsh.", **OTHER}, model)
    assert hub.prefetch("who speaks Welsh?").text.count("> Speaks Welsh.") == 2


@pytest.mark.parametrize(
    "wrapper",
    [
        '[Replying to: "Heron census by the weir, [as planned]"]\n\n',
        '[Replying to your previous message: "The heron census\nis by the weir."]\n\n',
        "[System note: The heron census session expired. This is a fresh conversation.]\n\n",
        "[The user sent an image~ Here's what I can see:\nA heron [grey] by a weir.]\n"
        "[If you need a closer look, use vision_analyze with image_url: /heron-census.png ~]\n\n",
    ],
)
def test_hermess_notes_before_a_message_are_not_the_message(serve, model, wrapper):
    hub = serve({"Kiln.md": "The kiln fires to cone 6.", **OTHER}, model)
    assert hub.prefetch(f"{wrapper}ok").text == ""
    block = hub.prefetch(f"{wrapper}What cone does the kiln fire to?").text
    assert ("cone 6" in block, "Heron" in block) == (True, False)


def test_a_quoted_reply_is_context_for_a_follow_up(serve, model):
    hub = serve({"Kiln.md": "The kiln fires to cone 6.", **OTHER}, model)
    assert (
        "cone 6" in hub.prefetch('[Replying to: "The kiln fires tonight."]\n\nto what cone?').text
    )


def test_a_chain_of_follow_ups_keeps_its_subject(serve, model):
    note = (
        "# Backup tool\n\nOn Linux, restic runs from a timer.\n\nOn Windows, from Task Scheduler."
    )
    hub = serve({"a.md": note, **OTHER}, model)
    hub.turn(Turn("How does the restic backup tool run on Linux?", "From a timer."))
    hub.turn(Turn("and why that?", "It is simple."))
    assert "Task Scheduler" in hub.prefetch("and on Windows?").text


def test_a_passage_comes_with_the_block_that_it_announces_and_no_more(serve, model):
    filler = "\n\n".join(f"Paragraph {n} is on gardening." for n in range(10))
    note = f"{filler}\n\nTo flush the resolver cache, run this:\n\n```\nrndc zap\n```\n\n{filler}"
    block = serve({"a.md": note, **OTHER}, model).prefetch("flush the resolver cache").text
    assert "rndc zap" in block
    assert block.count("gardening") <= 4


def test_a_second_question_gets_a_whole_budget_of_unseen_passages(serve):
    class Sees(memhub.Agent):
        blocks = ()

        def injected(self):
            return self.blocks

    notes = {f"{n}.md": f"Heron census {n}: reeds, mud and rain." for n in range(20)}
    hub = serve(notes, config={"recall_chars": 400}, agent=(agent := Sees()))
    agent.blocks = (first := hub.prefetch("heron census").text,)
    second = hub.prefetch("heron census").text
    assert second.count("> Heron") == first.count("> Heron") > 3
    assert set(first.split("\n")[1:]) & set(second.split("\n")) == {""}


@pytest.mark.parametrize("value", ["true", "True", "yes"])
def test_a_skill_that_only_the_person_may_invoke_is_never_injected(serve, value):
    skill = TIDES.format(f"disable-model-invocation: {value}\n", "Almanac.")
    assert serve({"tides/SKILL.md": skill}, plugin="skillsearch").prefetch(ASK).text == ""


@pytest.mark.parametrize(
    "copy", [".bak-2031/tides", "tides.bak-1", ".tides-backup", "a/tides copy"]
)
def test_an_older_copy_of_a_skill_gives_way_to_the_live_one(serve, copy):
    files = {
        "tides/SKILL.md": TIDES.format("", "Live."),
        f"{copy}/SKILL.md": TIDES.format("", "Stale: look up the tide tables."),
    }
    block = serve(files, plugin="skillsearch").prefetch(ASK).text
    assert ("Live." in block, "Stale" in block) == (True, False)


def test_an_older_copy_does_not_stand_in_for_a_skill_that_only_the_person_may_invoke(serve):
    files = {
        "tides/SKILL.md": TIDES.format("disable-model-invocation: true\n", "Live."),
        "tides copy/SKILL.md": TIDES.format("", "Stale."),
    }
    assert serve(files, plugin="skillsearch").prefetch(ASK).text == ""


def test_a_skill_that_the_model_has_loaded_is_not_injected(serve):
    class Loaded(memhub.Agent):
        def loaded_skills(self):
            return frozenset({"tides"})

    hub = serve(
        {"tides/SKILL.md": TIDES.format("", "Almanac.")}, plugin="skillsearch", agent=Loaded()
    )
    assert hub.prefetch(ASK).text == ""


ITALIAN = {
    "Caldaia.md": "La caldaia va revisionata ogni due anni, di solito prima che arrivi il freddo.",
    "Cane.md": "Il cane ha paura dei temporali e si nasconde sotto il letto della camera.",
    "Affitto.md": "Il contratto di affitto scade a giugno, e la disdetta va data sei mesi prima.",
}


def test_a_vault_gets_the_stemmer_of_its_language(serve):
    hub = serve(ITALIAN)
    assert "caldaia" in hub.prefetch("quando si revisionano le caldaie?").text
    assert hub.prefetch("scrivi una poesia sul mare").text == ""


def test_an_english_question_finds_an_italian_note(serve, multilingual):
    hub = serve(ITALIAN, multilingual)
    assert "temporali" in hub.prefetch("Is my dog afraid of thunderstorms?").text
    assert hub.prefetch("What is the capital of Peru?").text == ""
    assert hub.prefetch("scrivi una poesia sul mare").text == ""


def test_a_vault_that_changes_its_language_is_indexed_again(serve, home):
    serve(OTHER)
    assert "caldaia" in serve(ITALIAN).prefetch("quando si revisionano le caldaie?").text


def test_a_few_texts_are_judged_each_on_its_own(english):
    texts = ["The user is allergic to walnuts.", "The user's car is a red Skoda."]
    entries = [search.Entry({"text": text}, text) for text in texts]
    nuts, car = search.judge(entries, "am I allergic to nuts?", model=english)
    assert nuts.score > 0.5 > car.score
