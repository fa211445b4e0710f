import json

from memhub.testing import check_plugin
from memhub_glossary import Glossary, GlossarySettings

TERMS = {"SLO": "99.9% of requests in 300 ms", "C++": "the old billing service"}


def test_it_keeps_the_contract(home):
    (home / "glossary.json").write_text(json.dumps({"terms": TERMS}))
    check_plugin(Glossary, home, queries=["our SLO?"])


def test_a_term_is_recalled_as_a_whole_word_in_any_case(make_hub):
    hub = make_hub(Glossary(GlossarySettings(terms=TERMS)))
    assert "99.9%" in hub.prefetch("are we inside our slo?").text
    assert "billing" in hub.prefetch("who owns C++ now").text
    assert hub.prefetch("a slow day").text == ""


def test_the_tool_defines_a_term_or_lists_the_known_ones(make_hub):
    hub = make_hub(Glossary(GlossarySettings(terms=TERMS)))
    assert json.loads(hub.call("glossary_define", {"term": "slo"})) == {"SLO": TERMS["SLO"]}
    assert "SLO, C++" in json.loads(hub.call("glossary_define", {"term": "KPI"}))["error"]


def test_without_terms_it_offers_no_tool(make_hub):
    assert make_hub(Glossary).tools() == []
