"""The names that memhub exports are the names that the manual shows."""

import dataclasses
import importlib
import re
from pathlib import Path

import pytest

import memhub

PAGES = (Path(__file__).parents[1] / "docs").glob("*.md")
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
CODE = "\n".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, re.DOTALL))
TOOLKITS = ("history", "screen", "search", "testing", "web")


def not_shown(names):
    return [name for name in names if not re.search(rf"\b{name}\b", CODE)]


@pytest.mark.parametrize("module", ["memhub", *(f"memhub.{name}" for name in TOOLKITS)])
def test_every_exported_name_is_in_the_manual(module):
    assert not_shown(importlib.import_module(module).__all__) == []


@pytest.mark.parametrize("kind", [memhub.Item, memhub.Session, memhub.Host, memhub.Agent])
def test_every_attribute_of_the_main_values_is_in_the_manual(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    names = {*dir(kind), *(field.name for field in fields)}
    assert not_shown(name for name in sorted(names) if not name.startswith("_")) == []


def test_every_name_that_the_manual_shows_is_exported():
    shown = re.findall(rf"\b(memhub(?:\.(?:{'|'.join(TOOLKITS)}))?)\.([A-Z]\w+|\w+(?=\())", CODE)
    assert len(shown) > 20
    assert [
        f"{m}.{name}" for m, name in shown if name not in importlib.import_module(m).__all__
    ] == []
