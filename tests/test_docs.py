import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memhub import hookspecs
from memhub.api.hub_settings import HubSettings, PluginEntry
from memhub.cli.app import app
from memhub.hub.plugins.discovery import HOOKS

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
ALL_PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "benchmarks/README.md", *PAGES]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_has_a_section_with_its_signature_and_a_tested_example(hook):
    section = read("docs/hooks.md").partition(f"\n### {hook}\n")[2].partition("\n##")[0]
    assert (
        f"`{hook}({', '.join(inspect.signature(getattr(hookspecs, hook)).parameters)})" in section
    )
    (example,) = blocks(section, "python")
    assert f"def {hook}(" in example
    assert "def test_" in example


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(read(page), "python")], ids=lambda page: page.name
)
def test_the_documented_examples_run(page, tmp_path):
    source = "\n\n".join(blocks(read(page), "python"))
    (tmp_path / "test_examples.py").write_text(source, encoding="utf-8")
    glossary = f"pythonpath={(ROOT / 'contrib/glossary/src').as_posix()!r}"
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "memhub.testing", "-o", glossary]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"{source.count('def test_')} passed" in done.stdout, done.stdout


def test_the_tutorial_shows_the_glossary_as_it_is():
    assert read("contrib/glossary/src/memhub_glossary/__init__.py") in read("docs/tutorial.md")


def test_every_setting_and_command_is_documented():
    for key in (*HubSettings.model_fields, *PluginEntry.model_fields):
        assert f"`{key}`" in read("docs/settings.md")
    for command in app.registered_commands:
        assert f"`{command.name}" in read("docs/commands.md")


@pytest.mark.parametrize("page", ["docs/settings.md", "docs/privacy.md"])
def test_the_documented_settings_are_valid(page):
    for block in blocks(read(page), "json"):
        assert HubSettings(**json.loads(block)).model_fields_set == set(json.loads(block))


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
