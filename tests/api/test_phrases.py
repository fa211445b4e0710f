"""What counts as holding a phrase."""

import pytest

from memhub import MemhubError, Phrase
from memhub.api.forgotten import Forgotten

HOLDERS = [
    ("code 4471-B", "The CODE 4471 b n-12.md"),
    ("lives in Porto.", "> Lives **in**\n> Porto"),
    ("café", "CAFE\u0301"),
    ("Tom", "Tom's birthday🎉"),
    ("gate code 4471", "The gate code is 4471"),
    ("locker PIN 9034", "The locker PIN is now 9034"),
    ("Tom code", "Tom's brand new code"),
    ("dentist Okafor", "My dentist is Dr. Okafor."),
    ("passport 53312", "Passport no. 53312"),
    ("I moved. It is Porto", "I moved. It is Porto."),
    ("code code 12", "code is code, then code is 12"),
    ("東京", "私は東京に住む"),
    ("门禁密码4471", "门禁密码是4471。"),
    ("花生过敏", "我对花生严重过敏"),
    ("รหัส 4471", "รหัสคือ 4471"),
    ("서울", "나는 서울에 산다"),
    ("docker", "用docker部署"),
    ("don't drive", "I don’t drive"),
    ("3,200 pounds", "It is 3,200 pounds"),
    ("4471", "codes: 4471,903"),
]
OTHERS = [
    ("Tom", "Allergic to tomatoes"),
    ("Tom", "The customer call is at noon"),
    ("Don", "I don't eat olives"),
    ("I can", "I can’t swim"),
    ("Neil", "Ask Mrs O'Neil"),
    ("Tom", "Tom\u00adatoes"),
    ("200 pounds", "It is 3,200 pounds"),
    ("owes 120", "She owes 120,000"),
    ("4471", "Order 144712"),
    ("a.*b c", "axxb c"),
    ("काम", "कम"),
    ("काम", "कामना"),
    ("code 4471", "4471 is the code"),
    ("PIN 9034", "The PIN is now always 9034"),
    ("PIN 9034", "The PIN is not 9034"),
    ("PIN 9034", "The PIN isn’t 9034"),
    ("likes olives", "She likes no olives"),
    ("PIN 9034", "Die PIN ist nicht 9034"),
    ("密码4471", "密码不是4471"),
    ("東京", "東の京"),
    ("gate code", "The gate is red. Code review is at noon."),
    ("gate code", "- gate\n- new code"),
]


@pytest.mark.parametrize(("text", "holder"), [*HOLDERS, *OTHERS])
def test_a_phrase_and_its_digests_match_whole_words_with_small_gaps(text, holder):
    (forgotten := Forgotten()).add(Phrase(text)).hidden = True
    assert Phrase(text).is_in(holder) == forgotten.holds(holder) == ((text, holder) in HOLDERS)


@pytest.mark.parametrize("text", ["", " \n", "a", "C++", "...", "\ud800", "x" * 10_001])
def test_a_phrase_that_would_match_too_much_or_take_too_long_is_refused(text):
    with pytest.raises(MemhubError, match="Give"):
        Phrase(text)


def test_the_excerpt_is_each_sentence_that_matches():
    text = "Hello. Ask Dr. Tom first! Buy tomatoes.\n- Tom, or Tom's wife\nBye."
    assert Phrase("tom").excerpt(text) == "Ask Dr. Tom first! … - Tom, or Tom's wife"
    excerpt = Phrase("tom").excerpt("word " * 500 + "Tom" + " word" * 500)
    assert excerpt.startswith("…word") and excerpt.endswith("word…") and len(excerpt) < 300


def test_hiding_takes_the_sentence_and_leaves_its_neighbours():
    (forgotten := Forgotten()).add(Phrase("gate code 4471")).hidden = True
    text = "Wifi is hedgehog. The gate code is 4471! Bins go out on Monday."
    assert forgotten.redact(text) == "Wifi is hedgehog. [forgotten] Bins go out on Monday."
