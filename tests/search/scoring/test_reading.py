"""Reading a message and a collection's language, before anything is searched."""

import pytest

import memhub
from memhub import search
from memhub.search.text.languages import detect_language

CHANNEL = "[Recent channel messages]\n[Ana] herons!\n[Bo] where?\n\n[New message]\n"
THREAD = (
    "[Thread context — prior messages in this thread (not yet in conversation history):]\n"
    "Ana: herons!\n[End of thread context]\n\n"
)


@pytest.mark.parametrize(
    "wrapper",
    [
        "[The user attached an image. Here's what it contains:\nherons[0]\nA weir.]\n"
        "[If you need a closer look, use vision_analyze with image_url: /a.png]\n\n",
        "[The user attached an image:\nA heron.]\n"
        "[You can examine it with vision_analyze using image_url: /a.png]\n\n",
        "[User attached file: /herons.csv]\n",
        "[User sent an image: /a.png]\n[User sent audio: /b.ogg]\n",
        '[Replying to: "Set birds["heron"] = 1 first."]\n\n'
        "[Triggering message id: `12` — use as `message_id` for reply/react/pin.]\n\n",
        "[Note: model was just switched from a to b via c.]\n\n",
        "[Voice input — respond concisely and conversationally.] ",
        '[IMPORTANT: You are running as a scheduled cron job. Say "[SILENT]" or more.]\n\n',
        '[IMPORTANT: Background process p1 matched watch pattern "x".\nCommand: make]\n\n',
        CHANNEL,
        THREAD,
        f"[Ines Varga] {THREAD}",
    ],
)
def test_what_hermes_puts_before_a_message_is_removed(wrapper):
    assert search.own_words(f"{wrapper}what is in [[Kiln]]") == "what is in [[Kiln]]"


def test_an_attached_file_is_not_the_message():
    query = "shorten @file:a.md\n\n--- Attached Context ---\n\nHeron census."
    assert search.own_words(query) == "shorten @file:a.md"


def test_a_senders_name_gives_small_talk_no_subject():
    assert search.own_words(f"{CHANNEL}[Ines] thanks!") == "thanks!"
    assert search.own_words("[Kiln] which cone?") == "[Kiln] which cone?"


@pytest.mark.parametrize(
    "thanks", ["Merci beaucoup !", "Danke schön", "Большое спасибо", "ありがとうございます"]
)
def test_thanks_in_another_language_is_small_talk(thanks):
    assert search.is_small_talk(thanks)


@pytest.mark.parametrize("is_at_start", [True, False])
def test_a_long_message_is_not_cut_inside_a_secret(is_at_start):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    parts = ["tea " * 993, key, " tea " * 2000]
    text = "".join(parts) if is_at_start else " ".join(parts[::-1])
    assert "a1B2" not in memhub.mask_secrets(search.own_words(text))


@pytest.mark.parametrize(
    ("language", "notes"),
    [
        ("ru", ["Код от ворот 4417.", "Купить молоко", "Стоматолог во вторник"]),
        ("ru", ["Рецепт борща: свёкла, капуста, картофель, морковь, лук."]),
        ("uk", ["Це моя сестра, вона живе у Києві, але працює вдома."]),
        ("el", ["Ο σκύλος φοβάται τις καταιγίδες."]),
        ("ar", ["أختي تعيش في القاهرة"]),
        ("hi", ["मेरी बहन दिल्ली में रहती है"]),
        ("und", ["ჩემი და ცხოვრობს თბილისში"]),
        ("nl", ["De sleutel van de schuur is in de keuken."]),
        ("pt", ["As aulas de inglês começam no dia dois do mês."]),
        ("de", ["Was ich am Sonntag in Berlin machen will: also mit dir ins Kino."]),
        ("fr", ["On a mangé chez Paul, il y a un an.", "Le code du portail est 4417."]),
        ("en", ["Meeting in room B is on Monday at noon, so be on time."]),
        ("en", ["Buy milk eggs butter flour sugar salt", "1234 5678", "", "Café"]),
        ("en", ["Anna wrote спасибо on the card that came with the flowers."]),
    ],
)
def test_a_few_short_notes_tell_their_language(language, notes):
    assert detect_language(notes) == language


def test_russian_notes_without_function_words_get_their_stemmer(serve):
    hub = serve({"a.md": "Собака боится грозы.", "b.md": "Купить молоко."})
    assert "грозы" in hub.prefetch("собаки боятся гроз?").text


def test_a_german_noun_is_not_reported_as_an_unknown_name(serve):
    hub = serve({"a.md": "Die Heizung wird im Oktober von der Firma Berg gewartet."})
    block = hub.prefetch('Wann wird die Heizung im Gartenhaus von "Zumstein" gewartet?').text
    assert ("Oktober" in block, "Zumstein" in block, "Gartenhaus" in block) == (True, True, False)
