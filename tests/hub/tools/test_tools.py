import json
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field

import memhub
from memhub import Session, Tool
from memhub.hub import Hub
from memhub.hub.tools import indirect
from toys import example_home

pytestmark = pytest.mark.libraries


class Offers:
    def __init__(self, *tools):
        self.tools = list(tools)

    @memhub.hookimpl
    def memhub_tools(self):
        return self.tools


def raw(name, result="{}", size=0, **options):
    schema = {"type": "object", "properties": {}}
    return Tool(name, "Does it. " + "x" * size, schema, lambda *_: result, **options)


def names(hub):
    return [schema["name"] for schema in hub.tools()]


def call(hub, name, arguments=None):
    return json.loads(hub.call(name, arguments))


def brew(
    session: Session,
    title: Annotated[str, Field(description="Which tea.")],
    strength: Literal["weak", "strong"] = "weak",
    json: int | None = None,
) -> dict:
    """Brew tea."""
    if title == "coffee":
        raise memhub.ToolError("That is no tea.")
    return {"brewed": [title, strength, json], "for": session.id, "in": Path("pot")}


def test_a_typed_function_with_a_docstring_is_a_tool(make_hub):
    hub = make_hub(Offers(brew), id="s1")
    properties = {
        "title": {"type": "string", "description": "Which tea."},
        "strength": {"type": "string", "enum": ["weak", "strong"], "default": "weak"},
        "json": {"type": "integer"},
    }
    parameters = {"type": "object", "properties": properties, "required": ["title"]}
    assert hub.tools() == [{"name": "brew", "description": "Brew tea.", "parameters": parameters}]
    result = call(hub, "brew", {"title": "oolong", "strength": None, "json": "2"})
    assert result == {"brewed": ["oolong", "weak", 2], "for": "s1", "in": "pot"}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("brew", {}, "title: Field required"),
        ("brew", {"title": "x", "strength": "mild"}, "'weak' or 'strong'"),
        ("brew", {"title": "x", "milk": True}, "arguments: title, strength, json"),
        ("brew", {"title": "coffee"}, "That is no tea."),
        ("brew", ["x"], "JSON object"),
        ("brow", {}, "Did you mean brew?"),
    ],
)
def test_a_bad_call_gets_an_error_that_helps(make_hub, name, arguments, message):
    assert message in call(make_hub(Offers(brew)), name, arguments)["error"]


def test_a_raw_tools_text_passes_unchanged(make_hub):
    assert make_hub(Offers(raw("t", "not { json"))).call("t") == "not { json"


def test_a_function_that_cannot_be_a_tool_is_named(make_hub):
    def undocumented(x: int): ...

    hub = make_hub({"bad": Offers(undocumented), "good": Offers(brew)})
    assert names(hub) == ["brew"]
    assert "undocumented has no docstring" in str(hub.plugins["bad"].problems[0])


def test_clashing_names_are_prefixed_and_each_reaches_its_owner(home):
    sources = {
        "a": Offers(raw("recall", '"a"'), raw("memory", '"mine"'), raw("b_recall", '"decoy"')),
        "b": Offers(raw("recall", '"b"')),
    }
    hub = Hub(home, door="hermes", reserved={"memory"}, sources=sources)
    hub.start(Session(home))
    results = {name: call(hub, name) for name in names(hub)}
    assert results == {"recall": "a", "a_memory": "mine", "b_recall": "decoy", "b_recall_2": "b"}


def test_doors_and_globs_choose_what_exists(make_hub):
    offers = Offers(raw("fact_a"), raw("fact_b", doors=["mcp"]), raw("other"))
    settings = {"plugins": {"offers": {"tools": ["fact_*"]}}}
    hub = make_hub(offers, settings=settings)
    assert names(hub) == ["fact_a"]
    assert "error" in call(hub, "other")
    assert names(make_hub(offers, door="mcp")) == ["fact_a", "fact_b"]


def test_a_tool_listed_only_after_the_start_can_be_called(make_hub):
    class Late(Offers):
        @memhub.hookimpl
        def memhub_start(self):
            self.tools.append(raw("late", '"here"'))

    hub = make_hub(Late())
    assert names(hub) == ["memhub_tool"]
    assert call(hub, "memhub_tool", {"name": "late", "arguments": {}}) == "here"
    assert "late" in hub.system_prompt()


def test_past_the_budget_each_plugin_keeps_some_tools_listed(make_hub):
    many = Offers(*(raw(f"many_{n}", f"{n}", size=300) for n in range(40)))
    few = Offers(*(raw(f"few_{n}", size=300) for n in range(3)))
    hub = make_hub({"many": many, "few": few}, settings={"tool_budget_chars": 4000})
    offered = names(hub)
    assert len(json.dumps(hub.tools(), separators=(",", ":"))) <= 4000
    assert {"few_0", "few_1", "few_2", "many_0", "memhub_tool"} <= set(offered)
    listed = [tool["name"] for tool in call(hub, "memhub_tool")["tools"]]
    assert len(listed) + len(offered) - 1 == 43
    assert "memhub_tool" in hub.system_prompt()
    assert call(hub, "memhub_tool", {"name": "many_39"})["parameters"]["type"] == "object"
    assert call(hub, "memhub_tool", {"name": "many_39", "arguments": "{}"}) == 39
    assert "inside `arguments`" in call(hub, "memhub_tool", {"name": "many_39", "n": 1})["error"]


def test_nothing_is_offered_after_the_start_that_was_not_routed_before_it(home):
    hub = Hub(home, door="hermes", sources={"a": Offers(raw("a", size=20_000), raw("b"))})
    before = names(hub)
    hub.start(Session(home))
    assert names(hub) == before == ["b", "memhub_tool"]


@pytest.mark.parametrize("description", [None, b"bytes", ("a stray comma",)])
def test_a_malformed_tool_costs_only_its_plugin(make_hub, description):
    class Malformed:
        @memhub.hookimpl
        def memhub_tools(self):
            return [memhub.Tool("bad", description, {"type": "object"}, print)]

    hub = make_hub(Malformed)
    assert hub.tools() == []
    assert "description of its tool 'bad'" in str(hub.plugins["malformed"].problems[0])


def test_a_result_with_nan_is_still_json(make_hub):
    def mean() -> dict:
        """Average nothing."""
        return {"mean": float("nan")}

    assert make_hub(Offers(mean)).call("mean") == '{"mean": null}'


def test_our_own_plugins_schemas_stay_small(home):
    example_home(home)
    routes = Hub(home).toolbox.routes()
    assert {route.plugin.name for route in routes} == {
        "memhub",
        "mindpouch",
        "skillsearch",
        "bridge",
    }
    assert sum(indirect.size(route.schema) for route in routes) < 9000


def test_a_raw_tool_gets_any_arguments_and_its_schema_explains_a_failure(make_hub):
    def double(arguments, session):
        return 2 * int(arguments["n"])

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    tool = memhub.Tool("double", "Doubles.", schema, double)
    hub = make_hub(type("Raw", (), {"memhub_tools": memhub.hookimpl(lambda self: [tool])}))
    assert hub.call("double", {"n": "21", "extra": None}) == "42"
    assert "'n' is a required property" in hub.call("double", {})
    assert "$.n: 'many' is not of type 'integer'" in hub.call("double", {"n": "many"})
