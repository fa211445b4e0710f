from pathlib import Path

import pytest

import memhub
from memhub import Turn, search
from memhub_mount.judging import judged
from memhub_mount.splitting import split

MODEL = "Xenova/all-MiniLM-L6-v2"
FACTS = "- [0.5] The user is allergic to walnuts.\n- [0.5] The boiler is serviced in October."
needs_model = pytest.mark.skipif(bool(search.model_problem(MODEL)), reason="needs the model")


def kept(text, message, model=MODEL, earlier=()):
    items = judged(
        split(text), message, earlier, memhub.Host(Path(), Path(), embedding_model=model)
    )
    return " ".join(item.text for item in items if item.decision == "quote")


@needs_model
@pytest.mark.parametrize("heading", ["", "## Holographic Memory\n", "Relevant memories:\n"])
def test_search_results_that_have_nothing_to_do_with_the_message_are_dropped(heading):
    assert kept(heading + FACTS, "can I eat nuts?") == "- [0.5] The user is allergic to walnuts."
    assert kept(heading + FACTS, "write a sorting function in Go") == ""
    assert kept(heading + FACTS, "thanks!") == ""


@needs_model
def test_a_follow_up_keeps_the_results_of_its_subject():
    earlier = [Turn("who services the boiler?", "The landlord's plumber.")]
    assert "October" in kept(FACTS, "and when?", earlier=earlier)


@needs_model
@pytest.mark.parametrize(
    "standing",
    [
        "# Honcho Memory\n## User Representation\n- Lives in Ely.",
        "[RetainDB Context]\nProfile:\n- Lives in Ely.",
        "## User Profile (Persistent)\n- Lives in Ely.",
        "## Ines\n- Lives in Ely.",
        "User profile: lives in Ely.",
    ],
)
def test_standing_text_is_not_judged(standing):
    block = kept(f"{standing}\n\n## Relevant Memories\n{FACTS}", "write a sorting function in Go")
    assert ("Ely" in block, "walnuts" in block) == (True, False)


def test_without_embeddings_nothing_is_judged():
    assert "boiler" in kept(FACTS, "what snacks should we avoid?", model="")
