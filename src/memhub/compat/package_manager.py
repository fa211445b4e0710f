"""`hermes pm`, which builds Hermes's environment from declarations, and again on each update.

A checkout is the folder that holds Hermes's code. `pm.environments` needs only the standard
library, so any Python can ask it.
"""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from memhub.api.errors import MemhubError

_PRINT_PYTHON = """
from pm.environments import committed_venv, venv_python
if venv := committed_venv(checkout):
    print(ascii(str(venv_python(venv))))
"""
_SYNC = """
from pm.environments import activate_dependencies
activate_dependencies(checkout)
import pm, pm.plugin_inputs
try:
    pm.sync_venv(explicit=True, plugins=pm.plugin_inputs.Candidates([Path(sys.argv[2])]))
except pm.InstallError as error:
    sys.exit(str(error))
"""


def managed_python(checkout: Path, home: Path) -> Path | None:
    """Return the interpreter of the environment that pm built, or None if pm is not in use."""
    from ast import literal_eval

    if not (checkout / "pm" / "environments.py").is_file():
        return None
    done = _run(Path(sys.executable), _PRINT_PYTHON, checkout, home)
    return Path(literal_eval(done.stdout)) if done.stdout else None


def sync(python: Path, checkout: Path, home: Path, plugin: Path) -> None:
    """Have pm build an environment that also holds what this plugin folder declares."""
    done = _run(python, _SYNC, checkout, home, str(plugin))
    if done.returncode:
        raise MemhubError(
            f"{done.stderr.strip()}\n`hermes pm` could not add memhub's libraries. "
            "Fix the error above, then try again."
        )


def activate(checkout: Path) -> Path | None:
    """Add Hermes and its libraries to the import path. Return None if that worked.

    If this is not the Python of pm's current environment, return that Python's path instead.
    """
    sys.path.insert(0, str(checkout))
    environments = import_module("pm.environments")
    venv = environments.selected_venv(checkout)
    if os.path.realpath(venv) != os.path.realpath(sys.prefix):
        return Path(environments.venv_python(venv))
    environments.activate_dependencies(checkout)
    return None


def _run(
    python: Path, script: str, checkout: Path, home: Path, *arguments: str
) -> subprocess.CompletedProcess[str]:
    start = "import sys; from pathlib import Path; checkout = Path(sys.argv[1])\n"
    start += "sys.path.insert(0, str(checkout))"
    return subprocess.run(
        [python, "-I", "-c", start + script, checkout, *arguments],
        env=os.environ | {"HERMES_HOME": str(home)},
        capture_output=True,
        text=True,
        errors="replace",
    )
