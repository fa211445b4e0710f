"""Recall, silence and cost, scored on the hub's real output.

    python -m recall.quality DATA [--model NAME] [--folds FILE] [--only FAMILY]

DATA is described in data.py. Without --model, the search is by keywords. With --folds, from
fit.py, each data set is scored by weights that were fitted without it.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import memhub
from memhub import search
from memhub.search.scoring import ranking
from recall.cache import cache_embeddings
from recall.data import data_sets, fold_of


def block(hub, case):
    """The last block of a new conversation that ends with this message, and all its blocks."""
    hub.switch("benchmark", {"reset": True})
    blocks = []
    for turn in (*case.earlier, memhub.Turn(case.query, "")):
        recall = hub.prefetch(turn.user)
        assert all(each.status in ("ok", "silent") for each in recall.outcomes.values()), recall
        blocks.append(recall.text)
        if turn.assistant:
            hub.turn(turn)
    return blocks[-1], "\n".join(blocks)


def measure(data_set, hub, folds, figures):
    by_kind = data_set.family.startswith("personal") or data_set.family == "notes"
    for case in data_set.cases:
        if folds:
            ranking.fitted().update(folds[fold_of(data_set, case)])
        last, every = block(hub, case)
        if not case.gold:
            figures[f"silence, {case.kind}" if by_kind else "silence"].append(100 * (not last))
            figures["characters when off topic"].append(len(last))
            continue
        if data_set.plugin == "mindpouch":
            credit = 100 * case.credit(last)
        else:
            folders = (f"/skills/{name}{end}" for name in case.gold for end in "\n:")
            credit = 100 * any(folder in every.replace("\\", "/") for folder in folders)
        figures["recall, first person" if case.kind == "first person" else "recall"].append(credit)
        if last:
            figures["characters in an answer"].append(len(last))
        if data_set.family.startswith("personal"):
            figures[f"recall, in {data_set.source}"].append(credit)
        if by_kind or data_set.family == "everyday":
            figures[f"recall, {case.kind}"].append(credit)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--model", default="", help="an embedding model")
    parser.add_argument("--folds", type=Path, help="weights that leave each data set out")
    parser.add_argument("--only", action="append", help="a family or a vault; may be repeated")
    parser.add_argument("--skip", action="append", default=[], help="one to leave out")
    parser.add_argument("--keep", type=Path, help="keep the indexes here between runs")
    options = parser.parse_args()
    search.fetch_model(options.model)
    folds = options.folds and json.loads(options.folds.read_bytes())
    families = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        cache_embeddings(work / "embeddings.db")
        for data_set in data_sets(options.data, options.split):
            names = {data_set.family, data_set.source}
            if names & set(options.skip) or (options.only and not names & set(options.only)):
                continue
            hub = data_set.hub(work, options.model)
            hub.start(memhub.Session(hub.home))
            measure(data_set, hub, folds, families[data_set.family])
            hub.stop()
    for family, figures in families.items():
        print(family)
        for name, values in sorted(figures.items()):
            print(f"  {name:28}{mean(values):7.1f}  of {len(values)}")


if __name__ == "__main__":
    main()
