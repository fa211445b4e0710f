"""The `mindpouch` command: one subcommand for each operation, plus `setup` and `review`."""

import argparse
import inspect
import io
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import memhub
from memhub_mindpouch import obsidian, terminal
from memhub_mindpouch.engine import OPERATIONS
from memhub_mindpouch.own_vault import move_captured
from memhub_mindpouch.settings import NAME, MindpouchSettings, config_file, save_vault
from memhub_mindpouch.transport import EARLIER_VARIABLE, InProcess, Result, may_see_by_environment


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = list(argv[: argv.index("--")] if "--" in argv else argv)
    params = vars(_parser(from_stdin="--stdin" in options).parse_args(argv))
    op, as_json = params.pop("op").replace("-", "_"), params.pop("json", False)
    home = Path(params.pop("home", "") or memhub.default_home()).expanduser().absolute()
    if config := params.pop("config", ""):
        os.environ["MEMHUB_MINDPOUCH_CONFIG_PATH"] = os.path.abspath(os.path.expanduser(config))
    try:
        if params.pop("stdin", False):
            params |= _from_stdin(op)
        result = _run(home, op, params, as_json)
    except memhub.MemhubError as error:
        message = memhub.qualify_commands(str(error), home)
        if as_json:
            print(json.dumps({"error": message}))
        else:
            print(f"{NAME}: {terminal.printable(message)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    for problem in result.get("problems", ()):
        problem["cure"] = memhub.qualify_commands(problem["cure"], home)
    if text := json.dumps(result) if as_json else terminal.show(op, result):
        try:
            print(text, flush=True)
        except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0 if result.get("ok", True) else 1


def _run(home: Path, op: str, params: dict[str, Any], as_json: bool) -> Result:
    if op == "setup":
        save_vault(home, _vault_to_save(home, params["vault"]), params["exclude"])
    settings, warnings = memhub.load_settings(MindpouchSettings, home, NAME)
    for warning in warnings:
        print(f"{NAME}: {warning}", file=sys.stderr)
    host = memhub.Host.load(home, NAME)
    # With --config, the vault is that of another file, and this home keeps its own.
    if op == "setup" and not os.environ.get("MEMHUB_MINDPOUCH_CONFIG_PATH"):
        move_captured(settings, host)
    # It always runs in process, since `cli_path` may name this very command.
    engine = InProcess(settings, host, one_shot=True)

    def call(op: str, params: Mapping[str, Any]) -> Result:
        return engine.call(op, params, None, may_see_by_environment)

    if op == "recall":
        exchanges = json.loads(os.environ.get(EARLIER_VARIABLE) or "[]")
        params["earlier"] = [memhub.Turn(*each) for each in exchanges]
    if op == "review":
        return terminal.review(call, sys.stderr if as_json else sys.stdout)
    if op not in ("setup", "index"):
        return call(op, params)
    with terminal.progress_bars() as progress:
        if op == "index":
            return call(op, params | {"progress": progress})
        indexed = call("index", {"keywords_only": True, "progress": progress})
    return {"config": str(config_file(home))} | indexed


def _vault_to_save(home: Path, typed: str | None) -> str | None:
    """Return the vault to store, or None to keep the one that is set. May offer Obsidian's."""
    if typed is not None or memhub.load_settings(MindpouchSettings, home, NAME)[0].vault:
        return typed
    offer = terminal.printable(obsidian.offer())
    if offer and sys.stdin.isatty():
        print(f"{offer}Its number, or another folder: ", end="", file=sys.stderr, flush=True)
        if answer := sys.stdin.readline().strip():
            return obsidian.chosen(answer)
    raise memhub.MemhubError(f"No vault is set. Add --vault DIR.\n{offer}".strip())


def _parser(from_stdin: bool) -> argparse.ArgumentParser:
    anywhere = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    anywhere.add_argument("--json", action="store_true", help="print JSON")
    anywhere.add_argument("--home", metavar="DIR", help="the Hermes home (default: $HERMES_HOME)")
    anywhere.add_argument("--config", metavar="FILE", help="use this file in place of config.json")
    parser = argparse.ArgumentParser(
        NAME, description="Labelled recall from a Markdown vault.", parents=[anywhere]
    )
    commands = parser.add_subparsers(dest="op", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[anywhere])

    setup = command("setup", "Name the vault, and index it.")
    setup.add_argument("agent", nargs="?", choices=["agent"], help=argparse.SUPPRESS)
    setup.add_argument("--vault", metavar="DIR", help="the folder of your notes, if not yet set")
    setup.add_argument(
        "--exclude", metavar="GLOB", action="append", default=[], help="never index these paths"
    )
    command("review", "Go through the captured notes and the proposals.")
    for name, function in OPERATIONS.items():
        options = command(name.replace("_", "-"), inspect.getdoc(function) or "")
        options.add_argument(
            "--stdin", action="store_true", help="read the arguments as a JSON object"
        )
        for parameter in _parameters(function):
            _add_argument(options, parameter, from_stdin)
    return parser


def _parameters(function: Callable[..., Result]) -> list[inspect.Parameter]:
    """Return an operation's parameters, apart from the vault and the keyword-only ones."""
    _, *rest = inspect.signature(function).parameters.values()
    return [parameter for parameter in rest if parameter.kind != parameter.KEYWORD_ONLY]


def _add_argument(
    parser: argparse.ArgumentParser, parameter: inspect.Parameter, from_stdin: bool
) -> None:
    """Add a required parameter as a positional argument, and any other as an option."""
    flag, default = "--" + parameter.name.replace("_", "-"), parameter.default
    if default is parameter.empty:
        if not from_stdin:
            parser.add_argument(parameter.name)
    elif isinstance(default, bool):
        parser.add_argument(flag, action="store_true")
    elif isinstance(default, tuple):
        parser.add_argument(flag, action="append", default=[], help="may be repeated")
    else:
        kind = str if isinstance(default, str) else int
        parser.add_argument(
            flag, type=kind, default=default, help=default and f"default: {default}"
        )


def _from_stdin(op: str) -> dict[str, Any]:
    """Return the operation's arguments from the JSON object on standard input."""
    import pydantic

    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in _parameters(OPERATIONS[op])
    }
    try:
        given = json.loads(sys.stdin.buffer.read())
        pydantic.create_model(op, __config__={"extra": "forbid", "strict": True}, **fields)(**given)
    except (ValueError, TypeError):
        keys = ", ".join(fields) or "none"
        raise memhub.MemhubError(f"--stdin takes one JSON object. Its keys: {keys}.") from None
    return dict(given)
