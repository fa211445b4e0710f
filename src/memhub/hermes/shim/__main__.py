"""Runs a bundled memhub from any Python: `python -P __main__.py status`."""

import os
import runpy
import sys
from pathlib import Path

# Hermes imports every module of this folder.
if __name__ == "__main__":
    shim = runpy.run_path(str(Path(__file__).with_name("__init__.py")))
    # As memhub.compat.profiles.select_home does, which may not be importable.
    shell_home = os.environ.get("HERMES_HOME") or os.path.expanduser("~/.hermes")
    os.environ.setdefault("MEMHUB_SHELL_HOME", shell_home)
    os.environ["HERMES_HOME"] = str(shim["HOME"])
    shim["run_command"](sys.argv[1:], inside_hermes=False)
