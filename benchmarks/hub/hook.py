"""A warm `memhub hook` beside a cold `memhub prefetch`, as whole processes, in turns.

    python -m hub.hook NOTES [--model NAME] [--baseline COMMAND] [--rounds 15]

NOTES is a JSON file with `notes`, from path to Markdown, and `questions`, each with a `query`.
`--baseline` names another copy of the `memhub` command, such as the last release's. Each side
has a home of its own, indexed beforehand.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MEMHUB = str(Path(sys.executable).with_name("memhub"))
CATALOGS = ("hub_endpoint", "clawhub_endpoint", "skillhub_cn_endpoint")


def make_home(home, vault, model, memhub):
    (home / "mindpouch").mkdir(parents=True)
    (home / "mindpouch/config.json").write_text(json.dumps({"vault": str(vault)}))
    (home / "memhub.json").write_text(json.dumps({"embedding_model": model}))
    (home / "skillsearch.json").write_text(json.dumps(dict.fromkeys(CATALOGS, "")))
    subprocess.run([memhub, "--home", home, "index"], check=True, capture_output=True)
    return [memhub, "--home", home]


def timed(command, text):
    """Milliseconds, and whether it printed anything."""
    began = time.perf_counter()
    done = subprocess.run(command, input=text, check=True, capture_output=True, encoding="utf-8")
    assert not done.stderr, done.stderr
    return (time.perf_counter() - began) * 1000, bool(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--baseline", default=MEMHUB)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    data = json.loads(options.notes.read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["XDG_RUNTIME_DIR"] = scratch  # The worker ends when its socket goes.
        for name, text in data["notes"].items():
            (folder / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "vault" / name).write_text(text, encoding="utf-8")
        hook = make_home(folder / "hook", folder / "vault", options.model, MEMHUB)
        baseline = make_home(folder / "cold", folder / "vault", options.model, options.baseline)
        hooks, prefetches = [], []
        for number, question in enumerate(data["questions"][: options.rounds + 1]):
            prompt = json.dumps({"prompt": question["query"], "session_id": str(number)})
            hooks.append(timed([*hook, "hook", "claude-code"], prompt))
            prefetches.append(timed([*baseline, "prefetch", "-"], question["query"]))
    cold = median(ms for ms, _ in prefetches[1:])
    rows = {"cold prefetch": prefetches[1:], "first hook": hooks[:1], "warm hook": hooks[1:]}
    for name, runs in rows.items():
        ms, spoke = median(ms for ms, _ in runs), sum(spoke for _, spoke in runs)
        print(f"{name:14} {ms:6.0f} ms  ratio {ms / cold:.2f}  recalled in {spoke} of {len(runs)}")


if __name__ == "__main__":
    main()
