"""`memhub index` on a vault of real notes, beside another memhub's.

    python -m vault.index_speed DATA --baseline PYTHON [--vault handbook]

DATA is described in recall/data.py. PYTHON is that of an environment with the other memhub.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import memhub


def seconds_to_index(python, notes):
    with tempfile.TemporaryDirectory() as home:
        for path, text in notes.items():
            memhub.write_text(Path(home, "vault", path), text)
        memhub.update_json(Path(home, "mindpouch/config.json"), {"vault": "vault"})
        began = time.perf_counter()
        command = [python, "-P", "-m", "memhub", "--home", home, "index"]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", required=True)
    parser.add_argument("--vault", default="handbook")
    options = parser.parse_args()
    notes = json.loads((options.data / f"notes/{options.vault}.json").read_bytes())["notes"]
    theirs, ours = (seconds_to_index(each, notes) for each in (options.baseline, sys.executable))
    print(f"{ours:.1f} s, beside {theirs:.1f} s: {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
