"""Running an operation for a profile other than the dashboard's own.

It runs in a new process, because providers read their keys from the environment, and the
dashboard's environment holds those of the profile that started it.
"""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memhub.compat.config_file import env_file
from memhub.dashboard import operations

log = logging.getLogger("memhub")


def run_in_profile(
    home: Path, own: Path, name: str, arguments: Mapping[str, Any]
) -> operations.Json:
    """Call `operations.run` with the .env of `home` in place of that of `own`, the dashboard's."""
    not_shared = env_file(own)
    shared = {key: value for key, value in os.environ.items() if key not in not_shared}
    # memhub may be on this process's path alone, as in a bundled install.
    fixed = {"HERMES_HOME": str(home), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps([name, arguments]).encode(),
        capture_output=True,
        env=shared | env_file(home) | fixed,
    )
    if done.returncode:
        log.warning("%s failed in %s\n%s", name, home, done.stderr.decode(errors="replace"))
        return {"error": "It failed. Run `memhub --verbose status` to see why."}
    return dict(json.loads(done.stdout))


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as reply:
        os.dup2(2, 1)  # What plugins print must not mix with the reply.
        json.dump(operations.run(Path(os.environ["HERMES_HOME"]), *json.load(sys.stdin)), reply)
