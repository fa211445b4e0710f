import os
import sys

import pytest

from memhub.search import scan, stamp

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and pipes")


def make(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("text")


def names(paths, root):
    return sorted(path.removeprefix(f"{root.as_posix()}/") for path in paths)


def test_by_default_markdown_outside_dot_folders(tmp_path):
    make(tmp_path, "a.md", "b/C.MD", "b/d.png", ".git/e.md")
    found = scan(tmp_path)
    assert names(found.files, tmp_path) == ["a.md", "b/C.MD"]
    assert all(stamp(path) == number for path, number in found.files.items())


def test_the_caller_chooses_files_and_folders(tmp_path):
    make(tmp_path, "a/x.txt", "a/skip/x.txt", "a/y.md", "state.db")
    found = scan(tmp_path, keep=lambda path: ".md" not in path, enter=lambda path: path != "a/skip")
    assert names(found.files, tmp_path) == ["a/x.txt"]


@posix
def test_links_are_followed_once_and_broken_ones_reported(tmp_path):
    root = tmp_path / "root"
    make(tmp_path, "root/real/a.md", "outside/b.md", "elsewhere/state.db")
    for link, target in {
        "real/again": ".",
        "alias": "real",
        "out": "../outside",
        "out/back": root,
        "gone.md": "nowhere",
        "loop.md": "loop.md",
        "history.md": "../elsewhere/state.db",
    }.items():
        (root / link).symlink_to(target)
    os.mkfifo(root / "pipe.md")
    found = scan(root)
    assert names(found.files, root) == ["out/b.md", "real/a.md"]
    assert names(found.problems, root) == ["gone.md", "loop.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_is_not_unicode_is_reported(tmp_path):
    make(tmp_path, os.fsdecode(b"caf\xe9.md"))
    assert names(scan(tmp_path).problems, tmp_path) == ["caf?.md"]


def test_a_missing_root_is_not_an_empty_one(tmp_path):
    with pytest.raises(FileNotFoundError):
        scan(tmp_path / "unmounted")
    assert stamp(tmp_path / "unmounted") is None
