"""An install that fails half way, and a damaged install record, break nothing."""

import json
import os
import signal
import subprocess
import sys

import pytest

import toys
from memhub.hermes import slot
from memhub.hermes.install.record import InstallRecord
from toys import run_memhub

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
# It stands in for uv, and is killed with its caller while it downloads the libraries.
KILLED_INSTALLER = """#!/bin/sh
case "$*" in *--no-deps*) ;; *) kill -9 $PPID; exit;; esac
while [ "$1" != --target ]; do shift; done
mkdir "$2/memhub-9.dist-info"
printf 'Name: memhub\\nVersion: 9\\nRequires-Dist: pluggy\\n' > "$2/memhub-9.dist-info/METADATA"
"""
DAMAGED = ["[]", "", '{"python": "/us', '{"python": 7, "plugins": "x", "home": "\\u0000"}']


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@posix_only
@pytest.mark.hermes
def test_a_reinstall_that_cannot_write_leaves_the_working_shim_untouched(home):
    import resource

    toys.only_toys(home)
    slot.write_shim(home)
    (slot.shim_dir(home) / "cli.py").write_text("# An older version.")
    before = contents(home / "plugins")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "memhub", "install", "--yes"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert contents(home / "plugins") == before
    assert done.returncode == 1 and "File too large" in done.stderr
    assert "Traceback" not in done.stderr


@posix_only
@pytest.mark.hermes
def test_a_reinstall_that_is_killed_leaves_the_working_bundle_untouched(home, tmp_path):
    toys.only_toys(home)
    slot.write_shim(home)
    (slot.shim_dir(home) / "lib").mkdir()
    (slot.shim_dir(home) / "lib/old.py").touch()
    before = contents(home / "plugins")
    (uv := tmp_path / "uv").write_text(KILLED_INSTALLER)
    uv.chmod(0o755)
    done = run_memhub("install", "--yes", check=False, env=os.environ | {"UV": str(uv)})
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert contents(home / "plugins") == before


@pytest.mark.parametrize("text", DAMAGED)
def test_a_damaged_record_stops_no_command(home, text):
    toys.only_toys(home)
    InstallRecord.path(home).parent.mkdir()
    InstallRecord.path(home).write_text(text)
    assert "install.json is damaged" in run_memhub("status").stdout
    run_memhub("uninstall")
    assert not InstallRecord.path(home).exists()


@pytest.mark.hermes
def test_installing_repairs_a_damaged_record_and_keeps_what_is_sound(home):
    toys.only_toys(home)
    (home / "config.yaml").write_text("memory:\n  provider: memhub\n")
    InstallRecord.path(home).parent.mkdir()
    InstallRecord.path(home).write_text(json.dumps({"python": [], "previous_provider": "mem0"}))
    run_memhub("install", "--yes")
    assert not InstallRecord.is_damaged(home)
    record = InstallRecord.load(home)
    assert (record.python, record.previous_provider) == (sys.executable, "mem0")
