"""No model is sent a schema with a reference or a tuple in it."""

import enum
import json

import pydantic
import pytest

import memhub

pytestmark = pytest.mark.libraries


class Glaze(enum.Enum):
    CELADON = "celadon"


class Shelf(pydantic.BaseModel):
    title: str
    glaze: Glaze = Glaze.CELADON
    below: "Shelf | None" = None


class Offers:
    def __init__(self, tool):
        self.tool = tool

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.tool]


def stack(shelves: list[Shelf], size: tuple[int, int], label: tuple[str, Glaze] | None = None):
    """Stack the kiln."""
    return [shelves[0].below.title, size, label]


def test_a_functions_schema_is_flat_and_its_arguments_are_still_checked(make_hub):
    hub = make_hub(Offers(stack))
    glaze, pair = {"enum": ["celadon"], "type": "string"}, {"minItems": 2, "maxItems": 2}
    shelf = {"title": {"type": "string"}, "glaze": glaze | {"default": "celadon"}}
    shelf = {"type": "object", "properties": shelf | {"below": {"type": "object"}}}
    assert hub.tools()[0]["parameters"] == {
        "type": "object",
        "required": ["shelves", "size"],
        "properties": {
            "shelves": {"type": "array", "items": shelf | {"required": ["title"]}},
            "size": {"type": "array", "items": {"type": "integer"}} | pair,
            "label": {"type": "array", "items": {"anyOf": [{"type": "string"}, glaze]}} | pair,
        },
    }
    good = {"shelves": [{"title": "top", "below": {"title": "low"}}], "size": [1, 2]}
    assert json.loads(hub.call("stack", good)) == ["low", [1, 2], None]
    assert "label.1" in hub.call("stack", good | {"label": ["celadon", "ash"]})


@pytest.mark.parametrize(
    ("given", "offered"),
    [
        ({"$ref": "#/definitions/id", "description": "x"}, {"type": "integer", "description": "x"}),
        ({"$ref": "#/definitions/alias"}, {"type": "integer"}),
        ({"$ref": "#"}, {"type": "object"}),
        ({"$ref": "other.json#/definitions/id"}, {}),
        ({"items": [{"$ref": "#/definitions/id"}] * 2}, {"items": {"type": "integer"}}),
        ({"default": {"$ref": "data"}}, {"default": {"$ref": "data"}}),
    ],
)
def test_a_ready_made_schema_is_flat_too(make_hub, given, offered):
    definitions = {"id": {"type": "integer"}, "alias": {"$ref": "#/definitions/id"}}
    schema = {"type": "object", "properties": {"definitions": given}, "definitions": definitions}
    hub = make_hub(Offers(memhub.Tool("raw", "Does it.", schema, lambda *_: "")))
    assert hub.tools()[0]["parameters"] == {
        "type": "object",
        "properties": {"definitions": offered},
    }
