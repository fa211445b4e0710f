"""Running as root in another user's home, as `sudo` and `docker exec` do."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def kept_for_owner(folder: Path) -> Iterator[None]:
    """Give the folder's owner whatever root writes in it during the block."""
    if not _is_root():
        yield
        return
    top = folder.resolve()
    while not top.parent.exists():
        top = top.parent
    owner = (top if top.exists() else top.parent).stat()
    began = time.time() - 0.05  # The file system's clock is coarser than ours.
    try:
        yield
    finally:
        if owner.st_uid != 0 and top.is_dir():
            _change_owner(top, owner, began)


@contextmanager
def as_owner_of(home: Path) -> Iterator[None]:
    """Work like `kept_for_owner`, and also keep downloaded models in the owner's cache."""
    with ExitStack() as stack:
        stack.enter_context(kept_for_owner(home))
        if _is_root() and (cache := os.environ.get("XDG_CACHE_HOME") or _owners_cache(home)):
            models = os.environ.setdefault("HF_HOME", os.path.join(cache, "huggingface"))
            stack.enter_context(kept_for_owner(Path(models)))
        yield


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _owners_cache(home: Path) -> Path | None:
    import pwd

    with suppress(OSError, KeyError):
        user = pwd.getpwuid(home.stat().st_uid)
        if user.pw_uid and os.stat(user.pw_dir).st_uid == user.pw_uid:
            return Path(user.pw_dir, ".cache")
    return None


def _change_owner(top: Path, owner: os.stat_result, since: float) -> None:
    # Links are never followed, because the owner could point one at a file of root's.
    for folder, _, files, descriptor in os.fwalk(top):
        for name in (".", *files):
            with suppress(FileNotFoundError):
                found = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                # An earlier run as root may have left memhub's own files behind.
                is_ours = any(
                    part.startswith("memhub") for part in Path(folder, name).relative_to(top).parts
                )
                is_shared = found.st_nlink > 1 and not stat.S_ISDIR(found.st_mode)
                if found.st_uid == 0 and (found.st_ctime >= since or is_ours) and not is_shared:
                    os.chown(
                        name, owner.st_uid, owner.st_gid, dir_fd=descriptor, follow_symlinks=False
                    )
