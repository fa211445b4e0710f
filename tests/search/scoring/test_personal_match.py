"""A collection about a person's life answers personal messages more readily. All is invented."""

from datetime import date

import pytest

from memhub.search.scoring.scorer import searches
from memhub.search.text.message import read_message

LIFE = {
    "Health.md": "On warfarin, so never aspirin or ibuprofen.",
    "Flat.md": "Rent is 825 a month, and the landlord is slow about repairs.",
    "Car.md": "The car's service is due in March.",
    "Family.md": "My nephew turns nine in June, and loves dinosaurs.",
}
SCIENCE = {
    "Tides.md": "The pull of the moon causes two tides a day.",
    "Primes.md": "A prime number has exactly two divisors.",
    "Light.md": "Air scatters blue light more than red.",
    "Rivers.md": "The Nile and the Amazon are the longest rivers.",
}
PERSONAL = "we need a gift for the little one's party"
GENERAL = "who discovered penicillin?"


@pytest.fixture
def match(serve, english):
    def match(notes, message):
        index = serve(notes, english).plugins["mindpouch"].instance.transport._collection.index
        with index.open() as reader:
            return next(searches(reader, read_message(message, ()), date.today())).personal_match

    return match


def test_personal_notes_favour_a_personal_message_over_a_general_one(match):
    assert match(LIFE, PERSONAL) > 0 > match(LIFE, GENERAL)


def test_other_notes_favour_neither(match):
    assert match(SCIENCE, PERSONAL) == match(SCIENCE, GENERAL) == 0
