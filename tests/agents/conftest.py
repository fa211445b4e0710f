import os
import shutil
import subprocess
import sys
from functools import cache

import pytest

NO_NETWORK = ("unshare", "--map-root-user", "--net")


@cache
def can_leave_the_network():
    return bool(shutil.which("unshare")) and subprocess.call([*NO_NETWORK, "true"]) == 0


@pytest.fixture
def person(tmp_path):
    """A scratch home directory, in place of the developer's own."""
    (tmp_path / "a person").mkdir()
    return tmp_path / "a person"


@pytest.fixture
def memhub(person, home, isolated):
    """Run the command as that person, in a cleared environment and, on Linux, with no network."""

    def run(*arguments, input="", status=0, shell_line="", **variables):
        guard = {name: os.environ[name] for name in ("PYTHONPATH", "REFUSED_HOSTS_LOG")}
        environment = {"HOME": str(person), "PATH": os.defpath, **guard, **variables}
        command = [sys.executable, "-P", "-m", "memhub", "--home", home, *arguments]
        command = ["sh", "-c", shell_line] if shell_line else command
        done = subprocess.run(
            [*NO_NETWORK * can_leave_the_network(), *command],
            input=input,
            env=environment,
            cwd=person,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run
