"""Finding providers without running any of them or importing Hermes."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import memhub
from memhub_mount import hermes

# Hermes reads the first group from 0.20 on. Some providers were published under the second.
_GROUPS = ("hermes_agent.memory_providers", "hermes.memory_provider")
_MARKERS = ("MemoryProvider", "register_memory_provider")
_MARKER_WITHIN_CHARS = 8192
_OUR_MODULE = "memhub.hermes"
# When one of these is not found, the error says where to get it.
_SHIPPED_WITH_HERMES = (
    "byterover",
    "hindsight",
    "holographic",
    "honcho",
    "mem0",
    "openviking",
    "retaindb",
    "supermemory",
)


@dataclass(frozen=True)
class Source:
    """Where a provider's code is."""

    name: str
    place: Path | EntryPoint
    bundled: bool = False

    def __str__(self) -> str:
        if isinstance(self.place, Path):
            return str(self.place)
        return f"the entry point `{self.place.value}`"


def find(name: str, home: Path) -> Source | None:
    """Return the provider that Hermes would load by this name. Raises if a known one is missing."""
    if name == "memhub":
        raise mounting_itself(name)
    bundled = hermes.bundled_providers()
    if bundled and _source_start(bundled / name) is not None:
        return Source(name, bundled / name, bundled=True)
    folder = home / "plugins" / name
    if any(marker in (_source_start(folder) or "") for marker in _MARKERS):
        return Source(name, folder)
    if point := _entry_points().get(name):
        return Source(name, point)
    if folder.is_symlink() and not folder.exists():
        raise memhub.MemhubError(
            f"{folder} is a link to {folder.readlink()}, which does not exist. Reinstall the "
            f"provider, or run `memhub disable {name}`."
        )
    if name in _SHIPPED_WITH_HERMES and not hermes.is_installed():
        raise hermes.missing(f"`{name}` comes with Hermes")
    if name in _SHIPPED_WITH_HERMES:
        raise memhub.MemhubError(
            f"This Hermes no longer comes with `{name}`. Run `hermes plugins install {name}`, and "
            "answer no when it offers to make it the memory provider."
        )
    return None


def names(home: Path) -> list[str]:
    """Return the names of all providers that could be mounted."""
    folders = filter(None, (hermes.bundled_providers(), home / "plugins"))
    candidates = {child.name for folder in folders for child in _children(folder)}
    found = []
    for name in sorted(candidates | set(_entry_points())):
        try:
            source = find(name, home)
        except memhub.MemhubError:
            continue
        if source and not name.startswith(("_", ".")) and not _is_memhub(source):
            found.append(name)
    return found


def mounting_itself(name: str) -> memhub.MemhubError:
    return memhub.MemhubError(f"memhub cannot run inside itself. Run `memhub disable {name}`.")


def _is_memhub(source: Source) -> bool:
    if isinstance(source.place, Path):
        return f"from {_OUR_MODULE} import" in (_source_start(source.place) or "")
    return source.place.module.startswith(_OUR_MODULE)


def _children(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _source_start(folder: Path) -> str | None:
    """Return the start of a package's `__init__.py`, or None if the folder has none."""
    try:
        with (folder / "__init__.py").open(encoding="utf-8", errors="replace") as file:
            return file.read(_MARKER_WITHIN_CHARS)
    except OSError:
        return None


@cache
def _entry_points() -> dict[str, EntryPoint]:
    installed = entry_points()
    found: dict[str, EntryPoint] = {}
    for group in _GROUPS:
        for point in installed.select(group=group):
            found.setdefault(point.name, point)
    return found
