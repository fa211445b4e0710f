"""`memhub index`: fetching the embedding model and building indexes, with progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from memhub.api.errors import MemhubError
from memhub.cli import hubs
from memhub.cli.output import echo
from memhub.hermes.install.packages import add_embeddings_to_clone
from memhub.hub import Hub
from memhub.manage import maintenance
from memhub.manage.escaping import printable
from memhub.search import fetch_model


def index(context: typer.Context) -> None:
    hub = hubs.load(context.obj)
    fetch_embedding_model(hub)
    for plugin in hub.plugins.values():
        if plugin.state in ("broken", "unavailable"):
            echo(f"{plugin.name}: {' '.join(map(str, plugin.problems))}", err=True)
    is_any_broken = any(plugin.state == "broken" for plugin in hub.plugins.values())
    if not index_running(hub, "up to date") or is_any_broken:
        raise typer.Exit(1)


def fetch_embedding_model(hub: Hub) -> None:
    """Download the embedding model. A failure is only reported, since keywords work without it."""
    if not hub.settings.embedding_model:
        return
    try:
        if find_spec("onnxruntime") or add_embeddings_to_clone():
            fetch_model(hub.settings.embedding_model)
    except MemhubError as error:
        echo(f"memhub: {error}", err=True)


def index_running(hub: Hub, done: str) -> bool:
    """Index each running plugin, and print `done` after it. Return False if any fails."""
    succeeded = True
    for plugin in hub.plugins.values():
        if plugin.state == "on" and plugin.implements("memhub_index"):
            try:
                with progress_bars(plugin.name) as progress:
                    maintenance.index(hub, plugin, progress)
                echo(f"{plugin.name}: {done}.")
            except MemhubError as error:
                echo(error, err=True)
                succeeded = False
    return succeeded


@contextmanager
def progress_bars(title: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function `progress(what, done, total)` that draws a bar for each `what`."""
    bars = Progress(
        TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    )
    bars.disable = not bars.console.is_terminal
    tasks: dict[str, TaskID] = {}

    def progress(what: str, done: int, total: int) -> None:
        if what not in tasks:
            tasks[what] = bars.add_task(printable(f"{title}: {what}"))
        bars.update(tasks[what], completed=done, total=total)

    with bars:
        yield progress
