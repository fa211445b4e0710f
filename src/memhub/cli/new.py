"""`memhub new`."""

import json
import re
from importlib.metadata import distribution, entry_points
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from memhub.api.commands import memhub_command
from memhub.api.errors import MemhubError
from memhub.cli.output import echo
from memhub.hermes.install.origin import origin_of

_RESERVED = ("auth", "config", "locks", "memhub")
_FILES = {
    "pyproject.toml": "pyproject.toml.txt",
    "README.md": "README.md.txt",
    "src/$module/__init__.py": "plugin.py.txt",
    "src/$module/py.typed": None,
    "tests/test_$snake.py": "test_plugin.py.txt",
}


def new(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The plugin's name, such as recipes.")],
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Where to write it. [default: memhub-NAME]")
    ] = None,
) -> None:
    name = name.removeprefix("memhub-")
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise MemhubError(f"`{name}` is not valid. Use lower-case words, such as `team-wiki`.")
    if name in _RESERVED:
        raise MemhubError(
            f"A file in Hermes's home is called `{name}`. Use other lower-case words."
        )
    if name in entry_points(group="memhub").names:
        echo(f"memhub: installing this will replace the plugin `{name}`.", err=True)
    folder = (folder or Path(f"memhub-{name}")).expanduser()
    snake = name.replace("-", "_")
    words = {
        "name": name,
        "snake": snake,
        "module": f"memhub_{snake}",
        "Class": snake.title().replace("_", "") + "Plugin",
        "sources": _where_uv_finds_memhub(),
    }
    files = {folder / Template(path).substitute(words): source for path, source in _FILES.items()}
    if taken := next((path for path in files if path.exists()), None):
        raise MemhubError(f"{taken} exists. Choose another folder with --dir.")
    for path, source in files.items():
        text = (Path(__file__).parent / "template" / source).read_text("utf-8") if source else ""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(words), encoding="utf-8")
    echo(f"Wrote {folder}")
    echo(f'Test it:     uv run --directory "{folder}" pytest')
    echo(f'Install it:  {memhub_command(context.obj)} install "{folder}"')


def _where_uv_finds_memhub() -> str:
    """Return the line for [tool.uv.sources], which is needed since memhub is on no registry."""
    origin = origin_of(distribution("memhub"))
    if origin is None:
        source = 'path = "../memhub"'
        echo("In pyproject.toml, point [tool.uv.sources] at your copy of memhub.", err=True)
    elif origin.path:
        source = f"path = {json.dumps(origin.path.as_posix(), ensure_ascii=False)}"
    elif origin.url.startswith("git+"):
        source = f"git = {json.dumps(origin.url.removeprefix('git+'))}"
        source += f", rev = {json.dumps(origin.revision)}" if origin.revision else ""
    else:
        source = f"url = {json.dumps(origin.url)}"
    return f"memhub = {{ {source} }}"
