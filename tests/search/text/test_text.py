import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memhub.search import is_small_talk, passages, terms, words

pytestmark = pytest.mark.libraries


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café", "cafe\u0301"),
        ("CAFE", "café"),
        ("Straße Łódź", "strasse lodz"),
        ("firing kilns", "the kiln fired"),
        ("bought", "buying"),
        ("Ines’s", "Ines"),
        ("ＡＢＣ１", "abc1"),
        ("Ἀθῆναι", "αθηναι"),
    ],
)
def test_two_spellings_give_the_same_terms(one, other):
    assert sorted(terms(one)) == sorted(terms(other)) != []


def test_scripts_without_spaces_become_bigrams():
    assert terms("去京都 see 猫") == ["去京", "京都", "see", "猫"]
    assert set(terms("서울")) < set(terms("서울에서"))
    assert terms("हिन्दी भाषा") == ["हिन्दी", "भाषा"]


def test_words_are_not_stemmed():
    assert words("Don't forget the C++ bindings") == ["forget", "cpp", "bindings"]


@pytest.mark.parametrize(
    "text",
    [
        "thanks!",
        "OK, got it",
        "Good morning",
        "👍",
        "",
        "谢谢",
        "why?",
        "Hi Hermes!",
        "makes sense",
    ],
)
def test_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize(
    "text",
    ["thanks, now deploy it", "kiln", "work problem", "京都", "When is my course?", "Hermes?"],
)
def test_not_small_talk(text):
    assert not is_small_talk(text)


def test_passages_know_their_headings_but_not_those_in_code():
    found = passages("# A\n\n## B\none\n\n```sh\n# no\n\nls\n```\n## Bare\n## C\n- x\n- y")
    assert [(each.text, each.headings, each.code) for each in found] == [
        ("one", ("A", "B"), False),
        ("```sh\n# no\n\nls\n```", ("A", "B"), True),
        ("## Bare", ("A",), False),
        ("- x\n- y", ("A", "C"), False),
    ]


def test_comments_go_except_in_code():
    found = passages("a %%one\n\ntwo%% b <!-- three --> `50%%`\n\n```\n%% kept\n```\n\n%% open")
    assert [each.text for each in found] == ["a  b  `50%%`", "```\n%% kept\n```"]


@pytest.mark.parametrize("text", ["Use %%timeit here.", "- ```c\n  %% a %%\n  ```", "a <!-- b"])
def test_a_mark_that_opens_no_comment_hides_nothing(text):
    assert [each.text for each in passages(f"{text}\n\nMore.")] == [text, "More."]


def test_each_part_of_a_long_table_keeps_the_head():
    rows = [f"| host{n} | {n} |" for n in range(100)]
    found = passages("\n".join(["| Host | Port |", "|---|---|", *rows]), chars=200)
    assert all(each.text.startswith("| Host | Port |\n") for each in found)
    assert [row for each in found for row in each.text.split("\n")[2:]] == rows


def test_a_long_paragraph_is_cut_between_sentences():
    found = passages("This is one whole sentence. " * 50, chars=100)
    assert {each.text[:4] + each.text[-1] for each in found} == {"This."}


@given(st.lists(st.from_regex(r"[a-z]{1,150}[ .\n]{1,3}", fullmatch=True)).map("".join))
def test_cutting_loses_no_letter_and_keeps_to_the_size(body):
    found = passages(body, chars=100)
    assert all(len(each.text) <= 100 for each in found)
    assert "".join("".join(each.text for each in found).split()) == "".join(body.split())


def test_importing_the_toolkit_loads_nothing_heavy():
    heavy = "{'numpy', 'onnxruntime', 'markdown_it', 'yaml', 'huggingface_hub'}"
    code = f"import sys, memhub.search; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
