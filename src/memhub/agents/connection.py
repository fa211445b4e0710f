"""Adding memhub's hook and MCP server to an agent's user settings, and taking them out again.

What is needed to undo the edits is kept in `<home>/memhub/connections/`: any entry that
was replaced, and which empty files, containers and folders were there before.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from memhub.agents.command import hook_command, mcp_server, uses_powershell
from memhub.agents.documents import open_document
from memhub.agents.protocols import PROTOCOLS
from memhub.agents.targets import find_target
from memhub.api.errors import MemhubError
from memhub.api.files import write_text
from memhub.api.hub_settings import state_dir
from memhub.api.jsonfile import Document, Keys, read_json

_HOOK, _SHELL, _SERVER = "the prompt hook", "the hook's shell", "the MCP server"
_MEMHUB = r"""memhub(?:\.exe|/__main__\.py)?["']?\s(?:.*\s)?"""
_HOOK_COMMAND = re.compile(rf"{_MEMHUB}hook\s+(?:{'|'.join(PROTOCOLS)})")
# People also use `memhub prefetch -` as a hook. Left beside ours, it would inject twice.
_PREFETCH_COMMAND = re.compile(rf"{_MEMHUB}prefetch\s+-(?:\s|$)")


@dataclass(frozen=True)
class Change:
    file: Path
    action: str
    what: str
    value: Any = None


@dataclass
class _Undo:
    """How one file was before it was first connected."""

    replaced: dict[str, str] = field(default_factory=dict)
    blanks: dict[str, str] = field(default_factory=dict)
    had_folder: bool = True


class Connection:
    def __init__(self, home: Path, agent: str) -> None:
        self._home, self._agent = home, agent.lower()
        self.target = find_target(self._agent)
        self._record = state_dir(home) / "connections" / f"{self._agent}.json"
        is_toml = self.target.server_file.suffix == ".toml"
        self._server_keys = ("mcp_servers" if is_toml else "mcpServers", "memhub")

    def plan(self, with_server: bool) -> list[Change]:
        """Return what `connect` would change. Raises if a file cannot be edited."""
        return list(self._add(self._open(), self._read_record(), with_server))

    def connect(self, with_server: bool) -> None:
        # Read again: a running agent may have saved its settings while the person was asked.
        documents, undo = self._open(), self._read_record()
        changed = {change.file for change in self._add(documents, undo, with_server)}
        _require_writable(changed)
        self._write_record(undo)
        for document in documents.values():
            document.save()

    def disconnect(self) -> list[Change]:
        documents, undo = self._open(), self._read_record()
        changes = list(self._remove(documents, undo))
        _require_writable(changed := {change.file for change in changes})
        for path in changed:
            before = undo.pop(str(path), _Undo())
            if documents[path].text or "" in before.blanks or path.is_symlink():
                documents[path].save()
                continue
            path.unlink()
            if not before.had_folder:
                with suppress(OSError):  # It holds other files by now.
                    path.parent.rmdir()
        self._write_record(undo)
        return changes

    def has_unnamed_server(self) -> bool:
        """Return True if the agent's entry starts the server without `--agent`, as it once did."""
        flags = _flags(open_document(self.target.server_file).get(self._server_keys))
        return flags is not None and "--agent" not in flags

    def obstacles(self) -> Iterator[str]:
        """Yield a warning for each of the user's settings that keeps the hook from running."""
        if self.target.hooks_off:
            path, keys, off = self.target.hooks_off
            if open_document(path).get(keys) is off:
                yield f"No hook runs while `{'.'.join(keys)}` is {json.dumps(off)} in {path}."

    def _add(
        self, documents: dict[Path, Document], undo: dict[str, _Undo], with_server: bool
    ) -> Iterator[Change]:
        def put(path: Path, what: str, keys: Keys, value: Any, shown: Any) -> Iterator[Change]:
            document = documents[path]
            old = document.get(keys)
            before = undo.setdefault(str(path), _Undo(had_folder=path.parent.is_dir()))
            if old is None:
                before.replaced.pop(what, None)
                before.blanks |= document.blanks(keys)
            elif str(path) not in connected or not _is_ours(old):
                before.replaced[what] = document.source(keys)
            if old != value:
                document.set(keys, value)
                yield Change(path, "add" if old is None else "replace", what, shown)

        connected = set(undo)
        if path := self.target.hook_file:
            command = hook_command(self._home, self._agent)
            hooks = documents[path]
            # On Windows, Claude Code uses Git Bash if that is installed. The others use PowerShell.
            is_named = uses_powershell() and self._agent == "claude-code"
            shell = {"shell": "powershell"} if is_named else {}
            if found := self._hooks(hooks, _HOOK_COMMAND) or self._hooks(hooks, _PREFETCH_COMMAND):
                yield from put(path, _HOOK, (*found[0], "command"), command, command)
                if shell and hooks.get(keys := (*found[0], "shell")) != shell["shell"]:
                    yield from put(path, _SHELL, keys, shell["shell"], shell["shell"])
            else:
                # It goes last, because Codex remembers trusted hooks by their position.
                groups = hooks.get(self._event_keys)
                keys = (*self._event_keys, len(groups) if isinstance(groups, list) else 0)
                group = {"hooks": [{"type": "command", "command": command} | shell]}
                yield from put(path, _HOOK, keys, group, command)
        if with_server:
            path = self.target.server_file
            server = _updated_server(
                self._home, self._agent, documents[path].get(self._server_keys)
            )
            shown = {key: server[key] for key in ("command", "args")}
            yield from put(path, _SERVER, self._server_keys, server, shown)

    def _remove(self, documents: dict[Path, Document], undo: dict[str, _Undo]) -> Iterator[Change]:
        def take(path: Path, what: str, keys: Keys, value_keys: Keys) -> Change:
            before = undo.get(str(path), _Undo())
            if source := before.replaced.pop(what, ""):
                documents[path].restore(value_keys, source)
            else:
                documents[path].remove(keys, before.blanks)
            return Change(path, "put back the earlier entry for" if source else "remove", what)

        path, keys = self.target.server_file, self._server_keys
        if _is_ours(documents[path].get(keys)):
            yield take(path, _SERVER, keys, keys)
        if hook_file := self.target.hook_file:
            hooks = documents[hook_file]
            replaced = undo.get(str(hook_file), _Undo()).replaced
            replaced_command = json.loads(replaced.get(_HOOK, '""'))
            for handler in reversed(self._hooks(hooks, _HOOK_COMMAND)):
                # A group that has no other hook goes too, with its matcher.
                whole = handler if len(hooks.get(handler[:-1])) > 1 else handler[:-2]
                yield take(hook_file, _HOOK, whole, (*handler, "command"))
                # The user's own hook has been restored, and needs its original shell.
                is_back = hooks.get((*handler, "command")) == replaced_command
                if is_back and uses_powershell() and hooks.get(shell := (*handler, "shell")):
                    yield take(hook_file, _SHELL, shell, shell)

    @property
    def _event_keys(self) -> Keys:
        return "hooks", PROTOCOLS[self._agent].event

    def _hooks(self, document: Document, command: re.Pattern[str]) -> list[Keys]:
        """Return the keys of each hook whose command matches."""
        return [
            (*self._event_keys, group_index, "hooks", index)
            for group_index, group in _objects(document.get(self._event_keys))
            for index, handler in _objects(group.get("hooks"))
            if command.search(str(handler.get("command")))
        ]

    def _open(self) -> dict[Path, Document]:
        paths = filter(None, (self.target.hook_file, self.target.server_file))
        return {path: open_document(path) for path in paths}

    def _read_record(self) -> dict[str, _Undo]:
        files = read_json(self._record).get("files", {})
        return {path: _Undo(**fields) for path, fields in files.items()}

    def _write_record(self, undo: dict[str, _Undo]) -> None:
        if undo:
            state_dir(self._home).mkdir(mode=0o700, parents=True, exist_ok=True)
            files = {path: asdict(before) for path, before in undo.items()}
            write_text(self._record, json.dumps({"version": 1, "files": files}, indent=2))
        else:
            self._record.unlink(missing_ok=True)


def _updated_server(home: Path, agent: str, old: Any) -> dict[str, Any]:
    """Return the server's new entry, keeping the user's flags, such as --read-only."""
    if (flags := _flags(old)) is None:
        return mcp_server(home, "--agent", agent)
    new = mcp_server(home, *flags, *([] if "--agent" in flags else ["--agent", agent]))
    return {**old, **new, "env": (old.get("env") or {}) | new["env"]}


def _is_ours(entry: Any) -> bool:
    return (
        bool(_HOOK_COMMAND.search(entry)) if isinstance(entry, str) else _flags(entry) is not None
    )


def _flags(server: Any) -> list[str] | None:
    """Return the arguments after `memhub mcp` in an entry, or None if it is another server."""
    match server:
        case {"args": list(arguments)} if "mcp" in arguments:
            if "memhub" in f"{server.get('command')} {arguments}":
                return arguments[arguments.index("mcp") + 1 :]
    return None


def _objects(value: Any) -> list[tuple[int, dict[str, Any]]]:
    listed = enumerate(value) if isinstance(value, list) else ()
    return [(index, each) for index, each in listed if isinstance(each, dict)]


def _require_writable(paths: set[Path]) -> None:
    """Raise if any file is read-only. Replacing a file would otherwise ignore its mode."""
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK):
            raise MemhubError(f"{path} is read-only. Make it writable, or edit it by hand.")
