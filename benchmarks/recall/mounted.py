"""How much of a mounted provider's useful recall is kept, and how much of the rest is silenced.

    python -m recall.mounted DATA [--folds FILE]

DATA is described in data.py. Needs a Hermes that bundles holographic, such as 0.19.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import memhub
from memhub import search
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.search.scoring import ranking
from recall.data import MODEL


def blocks(home, judge, facts, messages):
    settings = {"embedding_model": MODEL, "plugins": {"holographic": {"judge": judge}}}
    memhub.update_json(home / "memhub.json", settings)
    hub = Hub(home, sources={"mount": discovery.installed()["mount"]})
    hub.start(memhub.Session(home, "benchmark"))
    for fact in facts:
        hub.call("fact_store", {"action": "add", "content": fact})
    found = {message: hub.prefetch(message).text for message in messages}
    hub.stop()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="use the weights that leave these facts out")
    options = parser.parse_args()
    search.fetch_model(MODEL)
    if options.folds:
        ranking.fitted().update(json.loads(options.folds.read_bytes())["facts"])
    data = json.loads((options.data / "everyday/facts.json").read_bytes())
    answers = {each["query"]: each["fact"] for each in data["questions"]}
    idle = [
        each["query"] for each in json.loads((options.data / "vault/offtopic.json").read_bytes())
    ]
    with tempfile.TemporaryDirectory() as home:
        os.environ["HERMES_HOME"] = home
        alone = blocks(Path(home), False, data["facts"], [*answers, *idle])
        judged = blocks(Path(home), True, [], [*answers, *idle])
    kept = [fact in judged[query] for query, fact in answers.items() if fact in alone[query]]
    silenced = [not judged[query] for query in idle if alone[query]]
    for name, outcomes in (("kept", kept), ("silenced", silenced)):
        print(f"{name:10}{sum(outcomes) / len(outcomes):6.1%} of {len(outcomes)}")


if __name__ == "__main__":
    main()
