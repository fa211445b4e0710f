"""Mindpouch's settings, and where they are looked for."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, field_validator, model_validator

import memhub

NAME = "mindpouch"
SET_UP = "Run `mindpouch setup --vault DIR`, or `memhub setup mindpouch`."

Strings = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class MindpouchSettings(memhub.Settings):
    """The keys of config.json and provider.json, which docs/mindpouch.md describes."""

    # If a misspelling of these, or another program's word for them, were ignored, hidden notes
    # would be recalled.
    never_ignored: ClassVar[Collection[str]] = (
        *("exclude", "scope", "search_only"),
        *("ignore", "ignored", "hide", "hidden", "private", "skip", "deny", "only", "blacklist"),
    )

    vault: str = ""
    vaults: dict[str, str] = Field(default_factory=dict)
    index: str = ""
    capture_dir: str = "Mindpouch"
    exclude: Strings = ()
    scope: Strings = ()
    search_only: Strings = ()
    auto_index: bool = True
    reindex_seconds: float = Field(default=300, ge=0)

    recall_chars: int = Field(default=4000, ge=200)
    recall_limit: int = Field(default=40, ge=1)
    inject_questions: bool = True
    inject_questions_alone: bool = True
    inject_questions_max: int = Field(default=3, ge=0)
    auto_capture: bool = False

    config_path: str = ""
    cli_path: str = ""
    mindpouch_repo: str = ""
    node_bin: str = "node"

    @property
    def excluded_tags(self) -> tuple[str, ...]:
        """The entries of `exclude` that name a tag."""
        return tuple(each for each in self.exclude if each.strip().startswith(("#", "tag:")))

    @classmethod
    def files(cls, home: Path, name: str) -> Sequence[Path]:
        return [config_file(home), provider_file(home)]

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value is not None}

    @field_validator("vaults")
    @classmethod
    def _have_short_names(cls, vaults: dict[str, str]) -> dict[str, str]:
        for name, folder in vaults.items():
            if not re.fullmatch(r"\w(?:[\w .'&+-]{0,38}\w)?", name) or not folder.strip():
                raise ValueError('should give each folder a short name, as in {"work": "~/Work"}')
        if len({name.casefold() for name in vaults}) < len(vaults):
            raise ValueError("has two names that differ only in case. Rename one")
        return vaults

    @field_validator("scope")
    @classmethod
    def _without_blanks(cls, scope: tuple[str, ...]) -> tuple[str, ...]:
        """Drop blank entries, which would mean the top folder and so let everything in."""
        return tuple(entry for entry in scope if entry.strip())

    @field_validator("capture_dir")
    @classmethod
    def _inside_the_vault(cls, value: str) -> str:
        folder = PurePosixPath(value.strip().replace("\\", "/"))
        hidden = any(part.startswith((".", "~")) for part in folder.parts)
        if hidden or not folder.parts or PureWindowsPath(value).anchor:
            raise ValueError('should be a visible folder inside the vault, such as "Mindpouch"')
        return str(folder)


def provider_file(home: Path) -> Path:
    return home / NAME / "provider.json"


def config_file(home: Path) -> Path:
    """Return the settings file that the plugin shares with the `mindpouch` command."""
    provider = memhub.read_json(provider_file(home))
    named = (
        os.environ.get("MEMHUB_MINDPOUCH_CONFIG_PATH")
        or next((value for key, value in provider.items() if key.lower() == "config_path"), None)
        or os.environ.get("MINDPOUCH_CONFIG", "").strip()
    )
    return memhub.Host(home, home).path(str(named)) if named else home / NAME / "config.json"


def save_vault(home: Path, vault: str | None, exclude: Sequence[str] = ()) -> None:
    """Store the vault that a person typed, or with None keep it, and add to `exclude`.

    A relative path starts at the current folder.
    """
    changes: dict[str, object] = {}
    if vault is not None:
        typed = os.path.expanduser(os.path.expandvars(vault.strip().strip("\"'")))
        if not typed or not os.path.isdir(folder := os.path.abspath(typed)):
            raise memhub.MemhubError(f"{typed!r} is not a folder. Name the folder of your notes.")
        changes["vault"] = folder
    if exclude:
        stored, _ = memhub.load_settings(MindpouchSettings, home, NAME)
        changes["exclude"] = list(dict.fromkeys([*stored.exclude, *exclude]))
    save_settings(home, changes)


def save_settings(home: Path, changes: dict[str, object]) -> None:
    """Store settings in the shared file, and in provider.json if they are set there too."""
    memhub.update_json(config_file(home), {"version": 1} | changes)
    # provider.json overrides the shared file, so an old value there would undo this one.
    overriding = {key.lower() for key in memhub.read_json(provider_file(home))}
    if stale := {key: value for key, value in changes.items() if key in overriding}:
        memhub.update_json(provider_file(home), stale)
