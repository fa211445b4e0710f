"""Naming the files of a home that hold a phrase and that no plugin has listed."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from memhub.api.commands import memhub_command
from memhub.api.forgetting import Trace
from memhub.api.hub_settings import state_dir
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.compat.profiles import root_of
from memhub.manage.forget.sweep import sweep

_SIDE_FILE = re.compile("-(?:wal|shm|journal)$")
_ONLY_LOCALLY = "To search logs and other files too, run `memhub forget TEXT` at a terminal."


def find(
    session: Session, phrase: Phrase, claimed: Iterable[Trace], erasers: Collection[str] | None
) -> list[Trace]:
    """Return a trace for each such file, and one for each other profile.

    `erasers` are the plugins that will erase it from their own folders. None means that erasing
    is over.
    """
    if session.chat_audience.kind != "local":  # A file's name may tell of someone else's chat.
        return [Trace("other files", state="unchecked", advice=_ONLY_LOCALLY, plugin="files")]
    home = session.home
    named = {trace.place: trace for trace in claimed}
    profiles = _other_profiles(home)
    found = sweep(home, phrase)
    traces = []
    for place, reason in found.items():
        path, database = Path(place), named.get(_SIDE_FILE.sub("", place))
        if place in named or any(map(path.is_relative_to, profiles.keys() - {root_of(home)})):
            continue
        if reason:
            traces.append(Trace(place, state="unchecked", advice=reason))
        elif database:
            state = "found" if database.state in ("found", "retracted") else database.state
            traces.append(Trace(place, state=state, is_copy=True, plugin=database.plugin))
        elif trace := _describe(home, path, erasers):
            traces.append(trace)
    for folder, name in profiles.items():
        holds = folder != root_of(home) and any(
            Path(place).is_relative_to(folder) for place, reason in found.items() if not reason
        )
        if holds or root_of(home) != home:
            advice = f"The profile {name} has a memory of its own. To forget the text there, run "
            advice += f"`{memhub_command(folder)} forget TEXT`."
            traces.append(
                Trace(str(folder), state="remains" if holds else "unchecked", advice=advice)
            )
    return [replace(each, plugin=each.plugin or "files") for each in traces]


def _other_profiles(home: Path) -> dict[Path, str]:
    root = root_of(home)
    named = {each: each.name for each in sorted(root.glob("profiles/*")) if each.is_dir()}
    return {folder: name for folder, name in ({root: "default"} | named).items() if folder != home}


def _describe(home: Path, path: Path, erasers: Collection[str] | None) -> Trace | None:
    advice = "It is not memhub's. Edit or delete it."
    if path.name.startswith("state.db"):
        advice = "Hermes's own chats. `hermes sessions delete ID` deletes one."
    elif path.is_relative_to(state_dir(home)):
        folder = path.relative_to(state_dir(home)).parts[0]
        # These hold digests and timestamps, in which a short number turns up by chance.
        if folder.startswith(("records.", "forgotten.json")) and erasers is None:
            return None
        if folder.startswith(("journal.db", "records.", "forgotten.json")):
            return Trace(str(path), is_copy=True)
        if folder in (erasers or ()):
            return Trace(str(path), is_copy=True, plugin=folder)
        advice = "If it indexes a file above, change that file. Indexes are safe to delete."
    elif _SIDE_FILE.sub("", path.suffix) in (".db", ".sqlite", ".sqlite3"):
        advice = "Another program's database. Delete the text through that program."
    return Trace(str(path), state="remains", advice=advice)
