"""Inputs that once cost a parser quadratic time or memory. benchmarks/fuzz.py looks for more.

At these sizes, that would take far longer than the timeout.
"""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memhub import search
from parsers import PARSERS, pumped

SIZE = 200_000


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("parser", "parts", "kept"),
    [
        ("passages", ("%%hidden%% Kiln\n\n", "~"), "Kiln"),
        ("passages", ("```\n", "Kiln log line\n", "```", "[[#"), "Kiln"),
        ("provider", ("## ", "long ", "\n", f"- Kiln{' fact' * 20}\n"), "Kiln"),
        ("provider", ("", f"<a {'b' * 99}>\nKiln\n", "", f"{' ' * 99}</a>\n"), "Kiln"),
        ("provider", ("Kiln\n", "   and so on\n  ----\n"), "Kiln"),
        ("masking", ("Kiln ", "eyJ"), "Kiln"),
    ],
    ids=["tildes", "closing fence", "long heading", "nested tags", "rules", "jwt starts"],
)
def test_the_result_keeps_in_step_with_the_input(parser, parts, kept):
    made = PARSERS[parser](text := pumped(parts, SIZE))
    assert sum(map(len, made)) < 20 * len(text)
    assert any(kept in part for part in made)
    assert not any("hidden" in part for part in made)


@pytest.mark.parametrize(
    "body", ["|a|b|\n|-|-|\n" + "|kiln|6|\n" * 3000, "- kiln 6\n" * 3000], ids=["table", "list"]
)
def test_a_long_table_or_list_takes_little_more_memory_than_its_lines(body):
    search.passages("The parser is loaded.")
    tracemalloc.start()
    try:
        found = search.passages(body)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(passage.text.count("kiln") for passage in found) == 3000
    assert peak < 40 * len(body)


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_a_long_line_is_never_cut_inside_a_key(filler):
    key = "sk-made-up-0123456789-abcdefghij"
    for count in range(10, 110):
        found = search.passages(f"{filler * count}{key}{' word' * 30}", chars=100)
        assert any(key in passage.text for passage in found)


MARKS = [*"#>*-=~`|[]<{&:§ \t\r\0\ud800", "\n", "\n\n", "---\n", "%%", "<!--", "a", "a: ", "</a>"]


@given(st.lists(st.sampled_from(MARKS), max_size=40).map("".join))
def test_no_jumble_of_marks_makes_a_parser_fail(text):
    for parse in PARSERS.values():
        assert all(isinstance(part, str) for part in parse(text))
