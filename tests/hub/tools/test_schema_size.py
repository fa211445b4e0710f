"""Every request carries the tools' schemas and the system prompt."""

import json

import pytest

from memhub.hub.tools.indirect import size
from toys import example_home

OURS = ("bridge", "mindpouch", "skillsearch")


@pytest.fixture(autouse=True)
def example(home):
    example_home(home)


def names(hub):
    return {schema["name"] for schema in hub.tools()}


def test_hermes_is_offered_a_few_tools_and_reaches_the_rest_through_one(make_hub):
    hub = make_hub(*OURS)
    schemas, prompt = sum(map(size, hub.tools())), hub.system_prompt()
    assert schemas <= 3000
    assert schemas + len(prompt) <= 3700
    assert {"mindpouch_recall", "session_read", "memhub_tool"} <= names(hub)
    for route in hub.toolbox.routes():
        assert (route.name in names(hub)) != (f" {route.name}" in prompt)
    status = hub.call("memhub_tool", {"name": "memory_status", "arguments": {}})
    assert json.loads(status)["memory"]["entry_count"]


@pytest.mark.parametrize("entry", [{"everyday_tools": "*"}, {"tools": ["mindpouch_search"]}])
def test_a_setting_lists_a_further_tool(make_hub, entry):
    hub = make_hub("mindpouch", settings={"plugins": {"mindpouch": entry}})
    assert "mindpouch_search" in names(hub)
    assert "memhub_tool" not in hub.system_prompt()


@pytest.mark.parametrize("door", ["mcp", "cli"])
def test_the_other_front_ends_list_every_tool(make_hub, door):
    hub = make_hub(*OURS, door=door)
    assert {"session_read", "mindpouch_probe", "skillsearch_find"} <= names(hub)
    assert "memhub_tool" not in names(hub)
    assert len(json.dumps(hub.tools())) < 8500
