"""Every request carries the tools' schemas."""

import json

import pytest

import memhub


@pytest.mark.parametrize("door", ["hermes", "mcp", "cli"])
def test_our_plugins_schemas_stay_under_8000_characters(home, make_hub, tmp_path, door):
    (vault := tmp_path / "vault").mkdir()
    memhub.write_text(home / "mindpouch/config.json", json.dumps({"vault": str(vault)}))
    schemas = make_hub("bridge", "mindpouch", "skillsearch", door=door).tools()
    names = {schema["name"] for schema in schemas}
    assert {"session_read", "mindpouch_open_note"} <= names
    assert door == "hermes" or "skillsearch_find" in names
    assert len(json.dumps(schemas)) < 8000
