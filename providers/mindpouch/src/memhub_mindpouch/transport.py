"""The two ways to run an operation of the engine: in this process, or as a command."""

import json
import logging
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import memhub
from memhub_mindpouch.settings import MindpouchSettings, config_file

if TYPE_CHECKING:
    from memhub.search import Collection

Result = dict[str, Any]

_POSITIONAL = (
    "query",
    "content",
    "topic",
    "note",
    "source",
    "target",
    "type",
    "question",
    "id",
    "answer",
)
# Windows allows a command line of 32,767 characters.
_LONGEST_ARGUMENTS = 8000
_CHECKOUT_COMMANDS = (
    ".venv/bin/mindpouch",
    ".venv/Scripts/mindpouch.exe",
    "node_modules/.bin/mindpouch",
    "packages/cli/dist/index.js",
    "packages/cli/dist/cli.js",
    "packages/cli/dist/main.js",
)
_BACKGROUND_INDEX_S = 600
_EARLIER_CHARS = 800
EARLIER_VARIABLE = "MINDPOUCH_EARLIER"
AUDIENCES_VARIABLE = "MINDPOUCH_AUDIENCES"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Viewer:
    """Whoever gets the result of an operation."""

    session: memhub.Session
    on_request: bool = False

    def __call__(self, audience: memhub.Audience) -> bool:
        return self.session.may_see(audience, on_request=self.on_request)

    def audiences(self) -> str:
        """Return the value of `AUDIENCES_VARIABLE` that tells another process about this viewer."""
        session = self.session
        likely = (memhub.Audience("local"), memhub.Audience("personal"), session.chat_audience)
        return json.dumps([audience.to_json() for audience in likely if self(audience)])


def may_see_by_environment(audience: memhub.Audience) -> bool:
    """Return True if the `mindpouch` command may show a note with this audience."""
    allowed = os.environ.get(AUDIENCES_VARIABLE, '[{"kind": "local"}]')
    return allowed == "all" or json.dumps(audience.to_json()) in allowed


@dataclass(frozen=True)
class InProcess:
    """Runs the engine in this process."""

    settings: MindpouchSettings
    host: memhub.Host
    one_shot: bool = False
    """True if the process may end after a call, so that no work is left to a thread."""

    @cached_property
    def _collection(self) -> "Collection":
        from memhub_mindpouch import engine

        return engine.open_collection(self.settings, self.host, background=not self.one_shot)

    def learning_tasks(self, learning: memhub.Learning) -> Iterator[memhub.LearningTask]:
        """Return the engine's requests to the model, which see every note."""
        from memhub_mindpouch.engine import Vault
        from memhub_mindpouch.engine.learning import tasks

        return tasks(Vault(self.settings, self.host, self._collection, lambda _: True), learning)

    def call(
        self,
        op: str,
        params: Mapping[str, Any],
        timeout: float | None = 60,
        viewer: Callable[[memhub.Audience], bool] | None = None,
    ) -> Result:
        """Run one operation. With a `viewer`, it sees only the notes that the viewer may see."""
        # The import is slow, and Hermes builds the plugin while it builds the agent.
        from memhub_mindpouch import engine

        may_see = viewer or (lambda audience: True)
        vault = engine.Vault(self.settings, self.host, self._collection, may_see, timeout)
        return engine.run(vault, op, params)


@dataclass
class Subprocess:
    """Runs each operation as the command that `cli_path` or `mindpouch_repo` names."""

    settings: MindpouchSettings
    host: memhub.Host
    one_shot: bool = False
    """True if the process may end after a call, so that no work is left to a thread."""
    _indexer: threading.Thread | None = field(default=None, init=False)
    _next_index: float = field(default=0.0, init=False)

    def call(
        self,
        op: str,
        params: Mapping[str, Any],
        timeout: float | None = 60,
        viewer: Viewer | None = None,
    ) -> Result:
        """Run one operation as `InProcess.call` does. Raises with the command's own error."""
        if op != "recall" or self.one_shot or not self.settings.auto_index:
            return self._run(op, params, timeout, viewer)
        # The command scans the whole vault before it answers, which is slow. So after the first
        # turn it is told not to, and a second process keeps the index up to date.
        scans = not self._indexer or not self.settings.reindex_seconds
        try:
            return self._run(op, params, timeout, viewer, scans)
        finally:
            self._index_if_due()

    def _index_if_due(self) -> None:
        if time.monotonic() < self._next_index or (self._indexer and self._indexer.is_alive()):
            return
        self._next_index = time.monotonic() + self.settings.reindex_seconds
        self._indexer = threading.Thread(target=self._index, name="mindpouch-index", daemon=True)
        self._indexer.start()

    def _index(self) -> None:
        try:
            self._run("index", {}, _BACKGROUND_INDEX_S)
        except memhub.MemhubError as error:
            logger.warning("mindpouch: %s", error)

    def _run(
        self,
        op: str,
        params: Mapping[str, Any],
        timeout: float | None,
        viewer: Viewer | None = None,
        scans: bool = True,
    ) -> Result:
        program, home = self._program(), self.host.home
        params = dict(params)
        earlier = [
            [t.user[:_EARLIER_CHARS], t.assistant[:_EARLIER_CHARS]]
            for t in params.pop("earlier", ())
        ]
        arguments, stdin = _as_arguments(params)
        variables = {"HERMES_HOME": str(home), "MINDPOUCH_CONFIG": str(config_file(home))}
        variables[AUDIENCES_VARIABLE] = viewer.audiences() if viewer else "all"
        # Passed in the environment, since another engine would refuse an unknown option.
        variables[EARLIER_VARIABLE] = json.dumps(earlier)
        if not scans:
            variables["MEMHUB_MINDPOUCH_AUTO_INDEX"] = "false"
        try:
            done = subprocess.run(
                [*program, op.replace("_", "-"), "--json", *arguments],
                input=stdin.encode(),
                capture_output=True,
                timeout=timeout,
                env=os.environ | variables,
            )
        except subprocess.TimeoutExpired:
            late = f"{program[-1]} did not finish `{op}` in time. Run `mindpouch doctor`."
            raise memhub.MemhubError(late) from None
        except OSError as error:
            fix = "Correct `cli_path` or `node_bin`."
            raise memhub.MemhubError(
                f"{program[0]} cannot be run: {error.strerror}. {fix}"
            ) from None
        try:
            result = json.loads(done.stdout)
        except ValueError:
            result = None
        if isinstance(result, dict) and "error" in result:
            raise memhub.MemhubError(str(result["error"]))
        # `doctor` exits 1 when it has found something, and its report is still the answer.
        if not isinstance(result, dict) or (done.returncode and op != "doctor"):
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise memhub.MemhubError(
                f"{program[-1]} gave no JSON answer to `{op}` (status {done.returncode}: {said}). "
                "Check `cli_path`."
            )
        return result

    def _program(self) -> list[str]:
        """Return the start of the command line. Raises if there is no such file."""
        if named := self.settings.cli_path:
            places = [self.host.path(named), Path(shutil.which(named) or named).absolute()]
            missing = (
                f"`cli_path` names {places[0]}, which does not exist. Correct it, or remove it."
            )
        else:
            checkout = self.host.path(self.settings.mindpouch_repo)
            places = [checkout / command for command in _CHECKOUT_COMMANDS]
            missing = (
                f"`mindpouch_repo` ({checkout}) holds no built command. Set `cli_path` instead."
            )
        if not (path := next(filter(Path.is_file, places), None)):
            raise memhub.MemhubError(missing)
        is_script = path.suffix.lower() in (".js", ".mjs", ".cjs")
        return [os.path.expanduser(self.settings.node_bin), str(path)] if is_script else [str(path)]


Transport = InProcess | Subprocess


def _as_arguments(params: Mapping[str, Any]) -> tuple[list[str], str]:
    """Return the rest of the command line, and the text for standard input."""
    whole = json.dumps(params)
    # A command line cannot carry a NUL or half a surrogate pair, and argparse drops a bare `--`.
    if len(whole) > _LONGEST_ARGUMENTS or any(odd in whole for odd in ("\\u0000", "\\ud", '"--"')):
        return ["--stdin"], whole
    options, positional = [], []
    for name, value in params.items():
        flag = "--" + name.replace("_", "-")
        if name in _POSITIONAL:
            positional.append(value)
        elif isinstance(value, bool):
            options += [flag] * value
        elif value is not None:
            options += [
                f"{flag}={each}" for each in (value if isinstance(value, list) else [value])
            ]
    return [*options, "--", *positional] if positional else options, ""
