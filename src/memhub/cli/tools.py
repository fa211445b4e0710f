"""`memhub tools` and `memhub call`."""

import json
import sys
from typing import Annotated

import typer

from memhub.cli import hubs
from memhub.cli.output import AsJson, Page, echo, print_json
from memhub.hub.tools.indirect import summary
from memhub.hub.tools.routing import error_json, is_error
from memhub.manage.hubs import started


def tools(context: typer.Context, as_json: AsJson = False) -> None:
    with hubs.loaded(context.obj) as hub, started(hub):
        hub.tools()  # This waits for the plugins to start, since some add tools then.
        routes = hub.toolbox.routes()
    if as_json:
        print_json(
            [r.schema | {"plugin": r.plugin.name, "read_only": r.tool.read_only} for r in routes]
        )
    elif routes:
        rows = [
            (r.name, r.plugin.name, "reads" if r.tool.read_only else "writes", summary(r))
            for r in routes
        ]
        Page().table(("tool", "plugin", "access", "what it does"), rows)
    else:
        Page().line("No plugin offers a tool. `memhub status` shows which plugins are on.")


def call(
    context: typer.Context,
    tool: Annotated[str, typer.Argument(help="A name from `memhub tools`.")],
    arguments: Annotated[
        str, typer.Argument(help="A JSON object, or - for standard input.")
    ] = "{}",
) -> None:
    try:
        parsed = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except ValueError as error:
        result = error_json(f"The arguments are not JSON: {error}. Quote them: '{{\"key\": 1}}'")
    else:
        with hubs.loaded(context.obj) as hub, started(hub, backlog=True):
            result = hub.call(tool, parsed)
    echo(result)
    raise typer.Exit(int(is_error(result)))
