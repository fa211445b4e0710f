import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memhub.search import parse_page

pytestmark = pytest.mark.libraries


def page(header, body="Body."):
    return parse_page(f"---\n{header}\n---\n{body}")


@pytest.mark.parametrize(
    "typed", ["2048", "007", "1.10", "no", "2031-02-03", "12:30", "[[A note|alias]]", "{{date}}"]
)
def test_a_value_stays_the_text_that_was_typed(typed):
    assert page(f"é: x\nkey: {typed}").properties == {"é": "x", "key": typed}


def test_lists_maps_and_folded_text():
    found = page("Tags:\n  -\n  - a\n  - null\nmeta:\n  needs: [b, c]\nsays: >-\n  Tide\n  tables")
    assert found.properties == {"tags": ["a"], "meta": {"needs": ["b", "c"]}, "says": "Tide tables"}
    assert found.values("meta", "needs") == ["b", "c"]
    assert found.text("meta") == "b, c"
    assert found.text("says", "deeper") == found.text("absent") == found.warning == ""


def test_one_broken_value_costs_no_other():
    found = page("about: Use for: tides\nplatforms: [linux]\nmeta:\n  why: a: b\n  tools:\n  - x")
    assert found.properties == {
        "about": "Use for: tides",
        "platforms": ["linux"],
        "meta": {"why": "a: b", "tools": ["x"]},
    }
    assert "line 2" in found.warning
    assert found.body == "Body."


def test_a_bom_and_crlf_change_nothing():
    assert parse_page("\ufeff---\r\na: b\r\n---\r\nBody.") == page("a: b")


def test_frontmatter_that_is_never_closed_loses_no_text():
    found = parse_page("---\nname: x\n\nBody.")
    assert found.text("name") == "x"
    assert "Body." in found.body
    assert "closing" in found.warning


def test_horizontal_rules_are_no_frontmatter():
    text = "---\nJust a line.\n---\nAnother."
    assert (parse_page(text).body, parse_page(text).warning) == (text, "")


def test_an_alias_works_and_a_bomb_is_refused():
    assert page("a: &x [1, 2]\nb: *x").values("b") == ["1", "2"]
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    found = page("\n".join(["name: kept", "l0: &l0 [boom]", *levels]))
    assert "aliases" in found.warning
    assert found.text("name") == "kept"
    assert len(found.text()) < 10_000


def test_endless_nesting_is_refused():
    assert "deeply" in page("a: " + "[" * 500 + "]" * 500).warning
    assert page("a: " + "[" * 50_000).warning


YAMLISH = st.lists(
    st.sampled_from([*"\n\n\t :-[]{}&*!|>#'\"%@?,\0\x85\ud800é", "key", ": ", "---\n", "&a ", "*a"])
).map("".join)


@given(YAMLISH | st.text())
def test_any_header_gives_only_text(header):
    found = parse_page(f"---\n{header}\n---\nThe end.")
    assert found.body.endswith("The end.")
    assert all(isinstance(value, str) for value in found.values())


@given(
    st.dictionaries(
        st.from_regex(r"[a-z]{1,8}", fullmatch=True),
        st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])),
    ),
    st.booleans(),
)
def test_quoted_values_come_back_even_beside_a_broken_one(properties, broken):
    lines = [f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in properties.items()]
    found = page("\n".join(lines + ["broken_1: a: b"] * broken))
    assert found.properties == properties | ({"broken_1": "a: b"} if broken else {})
    assert bool(found.warning) == broken
