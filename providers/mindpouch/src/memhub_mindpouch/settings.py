"""Mindpouch's settings, and where they are looked for."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator, model_validator

import memhub

NAME = "mindpouch"
SET_UP = "Run `mindpouch setup --vault DIR`, or `memhub setup mindpouch`."

Strings = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class MindpouchSettings(memhub.Settings):
    vault: str = ""
    index: str = ""
    capture_dir: str = "Mindpouch"
    exclude: Strings = ()
    scope: Strings = ()
    auto_index: bool = True
    reindex_seconds: float = Field(300, ge=0)

    recall_chars: int = Field(4000, ge=200)
    recall_limit: int = Field(40, ge=1)
    inject_questions: bool = True
    inject_questions_alone: bool = True
    inject_questions_max: int = Field(3, ge=0)
    auto_capture: bool = False

    config_path: str = ""
    cli_path: str = ""
    mindpouch_repo: str = ""
    node_bin: str = "node"

    @classmethod
    def files(cls, home: Path, name: str) -> Sequence[Path]:
        return [config_file(home), provider_file(home)]

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value is not None}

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
    """The file that the plugin shares with the `mindpouch` command."""
    provider = memhub.read_json(provider_file(home))
    named = (
        os.environ.get("MEMHUB_MINDPOUCH_CONFIG_PATH")
        or next((value for key, value in provider.items() if key.lower() == "config_path"), None)
        or os.environ.get("MINDPOUCH_CONFIG", "").strip()
    )
    return memhub.Host(home, home).path(str(named)) if named else home / NAME / "config.json"


def save_vault(home: Path, vault: str, exclude: Sequence[str] = ()) -> None:
    """Store the vault that a person typed. A relative path starts at the current folder."""
    typed = os.path.expanduser(os.path.expandvars(vault.strip().strip("\"'")))
    folder = Path(os.path.abspath(typed))
    if not typed or not folder.is_dir():
        raise memhub.MemhubError(f"{typed!r} is not a folder. Name the folder of your notes.")
    changes: dict[str, object] = {"vault": str(folder)}
    if exclude:
        stored, _ = memhub.load_settings(MindpouchSettings, home, NAME)
        changes["exclude"] = list(dict.fromkeys([*stored.exclude, *exclude]))
    memhub.update_json(config_file(home), {"version": 1} | changes)
    # provider.json overrides the shared file, so an old value there would undo this one.
    overriding = {key.lower() for key in memhub.read_json(provider_file(home))}
    if stale := {key: value for key, value in changes.items() if key in overriding}:
        memhub.update_json(provider_file(home), stale)
