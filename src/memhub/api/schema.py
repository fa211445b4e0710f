"""JSON schemas for tools, in the form that every model accepts."""

from collections.abc import Callable
from typing import Any

_NAMED_SCHEMAS = ("properties", "patternProperties")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
# A discriminator's mapping points into the definitions.
_REFERENCE_KEYS = ("$ref", "$defs", "definitions", "discriminator")


def flat(root: Any) -> Any:
    """Return the schema with references inlined and tuples as arrays, as some models require."""

    def flatten(schema: dict[str, Any], within: tuple[str, ...] = ()) -> dict[str, Any]:
        rest = {key: value for key, value in schema.items() if key not in _REFERENCE_KEYS}
        if isinstance(reference := schema.get("$ref"), str):
            target = _look_up(root, reference)
            if reference not in within:
                return flatten(target | rest, (*within, reference))
            rest = {"type": target.get("type", "object")} | rest  # It contains itself.
        return _without_tuple(_map_parts(rest, lambda part: flatten(part, within)))

    return flatten(root, ("#",)) if isinstance(root, dict) else root


def without_noise(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema without titles and null alternatives, which only cost characters."""
    parts = _map_parts(schema, without_noise).items()
    lean = {k: v for k, v in parts if k != "title" and (k, v) != ("default", None)}
    match lean.get("anyOf"):
        case [only, {"type": "null"}]:
            del lean["anyOf"]
            lean |= only
    return lean


def _map_parts(schema: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """Apply `change` to the schemas one level down, and not to defaults or other data."""

    def apply(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(apply, part))
        return change(part) if isinstance(part, dict) else part

    changed = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMAS:
            changed[key] = apply(value)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            changed[key] = {name: apply(part) for name, part in value.items()}
    return changed


def _look_up(root: Any, reference: str) -> dict[str, Any]:
    """Return what a reference within the schema points to. Any other reference allows anything."""
    document, *keys = reference.split("/")
    found = root if document == "#" else None
    for key in keys:
        key = key.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def _without_tuple(schema: dict[str, Any]) -> dict[str, Any]:
    members = schema.pop("prefixItems", schema.get("items"))
    if not isinstance(members, list):
        return schema
    if isinstance(further := schema.get("items"), dict):
        members = [*members, further]
    kinds = [each for number, each in enumerate(members) if each not in members[:number]]
    return schema | {"items": {"anyOf": kinds} if len(kinds) > 1 else next(iter(kinds), {})}
