"""Real virtual environments and wheels, for the tests that install memhub as users do."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import entry_points
from pathlib import Path

from memhub.hermes.install.origin import origin_of

ROOT = Path(__file__).parents[2]
SITE = Path(sysconfig.get_path("purelib"))
UV = shutil.which("uv")


def run(*command, check=True, **options):
    """Returns what it printed. Installers need their registry, so they run without the guard."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    options["env"] = environment | options.get("env", {})
    options.setdefault("cwd", os.environ.get("HERMES_HOME"))
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, input="", **options
    )
    assert bool(done.returncode) is not check, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def hermes_distribution():
    return entry_points(group="console_scripts")["hermes"].dist


def hermes_requirement():
    """The Hermes that these tests run beside."""
    found = hermes_distribution()
    origin = origin_of(found)
    return f"{found.name}[mcp]" + (f" @ {origin.reference}" if origin else f"=={found.version}")


def venv(folder, *requirements):
    run(UV, "venv", "--clear", "--python", sys.executable, folder, cwd=folder.parent)
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    run(UV, "pip", "install", "--python", python, *requirements, cwd=folder.parent)
    borrow_bytecode(folder)
    return python


def borrow_bytecode(prefix):
    """Compiling Hermes takes longer than any test. Python ignores bytecode that does not fit."""
    site = prefix / SITE.relative_to(sys.prefix)
    for cache in SITE.rglob("__pycache__"):
        if (copy := site / cache.relative_to(SITE)).parent.is_dir() and not copy.exists():
            copy.mkdir()
            for file in cache.glob("*.pyc"):
                # Python replaces bytecode by renaming, so it never writes through these links.
                (copy / file.name).symlink_to(file)


def versions(python):
    listed = json.loads(run(UV, "pip", "list", "-q", "--python", python, "--format", "json"))
    assert not any("editable_project_location" in each for each in listed)
    return {each["name"]: each["version"] for each in listed}


def copy_of_the_project(folder):
    """A git repository of the working tree."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    commit_all(folder)
    return folder


def commit_all(folder):
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m.", cwd=folder)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths}
