"""Fit the scorer's weights, and judge each feature on data that it was not fitted on.

    python -m recall.fit DATA [--write] [--folds FILE] [--ablate] [--keep DIR]

DATA is described in data.py. --write replaces weights.json. --folds saves, for each data set, the
weights that were fitted without it, for `recall.quality --folds`. --ablate prints how much the
left-out loss rises without each feature. Needs scipy.
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import memhub
from memhub import search
from memhub.search.scoring import features, ranking, scorer
from memhub.search.text.message import read_message
from recall.cache import cache_embeddings
from recall.data import MODEL, Case, DataSet, data_sets, fold_of
from recall.regression import KINDS, Example, Stage

MODES = {"keywords": "", "embeddings": MODEL}
# Each family's weight in the gate's fit, for messages with an answer and for those without. Their
# ratio is the prior: most messages need no skill, and a missed note costs more than a needless one.
SHARES = {
    "personal": (6, 4),
    "personal with cues": (2, 3),
    "personal with some cues": (0.5, 0.5),
    "personal with bad cues": (0.2, 0.5),
    "personal with misplaced cues": (0.2, 0.5),
    "notes": (5, 5),
    "notes, asked about a stranger": (0, 0.7),
    "notes, 10 at a time": (0.5, 1),
    "locomo": (3, 4),
    "locomo, merged": (0.3, 1),
    "everyday": (3, 7.5),
    "everyday without cues": (2.3, 1),
    "everyday, 20 at a time": (0.3, 0.5),
    "skills": (3.5, 7),
    "skills, 20 at a time": (0.8, 1),
    "skills, with the skill absent": (0, 1.8),
    "everyday, with the skill absent": (0, 0.3),
    "facts": (0.7, 0.7),
    "facts, 3 at a time": (1, 0.4),
    "facts, sharing a word": (0, 0.7),
    "shared words, 4 notes": (1, 3.5),
}
# Keywords cannot tell a cue's request from a remark with the same words, so they trust cues less.
KEYWORD_SHARES = SHARES | {"everyday": (1, 8), "everyday without cues": (3, 1), "skills": (4, 6)}
# Each family's weight in the fit of the ranking.
RANK_SHARES = {
    "personal": 2,
    "personal with cues": 1,
    "personal with some cues": 0.5,
    "personal with bad cues": 0.2,
    "personal with misplaced cues": 0.3,
    "notes": 3,
    "locomo": 3,
    "everyday": 1,
    "everyday without cues": 0.5,
    "skills": 1,
    "facts": 0.3,
}
LEADING = {"passages": 10, "documents": 2}
LOCOMO_QUESTIONS = 150


@dataclass
class Search:
    """One query of a case, with its candidates and their lines."""

    data_set: DataSet
    case: Case
    message: object
    found: object
    right: set
    """The ids of the candidates that answer the case."""

    @property
    def kind(self):
        return "passages" if self.data_set.plugin == "mindpouch" else "documents"

    @property
    def is_main(self):
        """It is the whole message, with the exchange before it only if the case follows that up."""
        query = self.found.query
        is_follow_up = bool(self.case.gold and self.case.earlier)
        is_whole = query.text == self.message.text and self.case.kind != "new subject"
        return is_whole and bool(query.context) == is_follow_up

    def example(self, group, share, rows, labels):
        return Example(fold_of(self.data_set, self.case), self.kind, group, share, rows, labels)


def index_of(hub, plugin):
    instance = hub.plugins[plugin].instance
    if plugin == "mindpouch":
        return instance.transport._collection.index
    return instance._sources.library.collection.index


def fitting_cases(data_set):
    """Return a set's cases, and each short one again after an exchange on something else."""
    rng, cases = random.Random(0), data_set.cases
    if data_set.source == "locomo":
        questions = [case for case in cases if case.gold]
        return rng.sample(questions, LOCOMO_QUESTIONS) + [case for case in cases if not case.gold]
    if data_set.family not in ("notes", "everyday", "facts", "personal"):
        return cases
    subjects = [case for case in cases if case.gold and not case.earlier and len(case.query) < 150]

    def after_another(case):
        other = rng.choice([each for each in subjects if each.gold != case.gold])
        answer = other.gold[0] if data_set.plugin == "mindpouch" else "Done."
        return replace(case, kind="new subject", earlier=(memhub.Turn(other.query, answer),))

    return cases + [after_another(case) for case in cases[::2] if not case.earlier]


def searches_of(data_set, index):
    """Yield every search of a data set. Its lines are read at once, since the index then closes."""
    with index.open() as reader:
        for case in fitting_cases(data_set):
            message = read_message(case.query, case.earlier)
            for found in scorer.searches(reader, message, date.today()):
                if found.without_cues and (found.background is None) == (not index.model):
                    rows = (each.row for each in found.by_id.values())
                    right = {row.id for row in rows if case.gold and is_right(data_set, case, row)}
                    found.lines = found.lines_of(list(found.by_id.values()))
                    yield Search(data_set, case, message, found, right)


def is_right(data_set, case, row):
    if data_set.plugin == "mindpouch":
        return replace(case, stale="").credit(row.text) > 0
    return row.path.endswith(tuple(f"/{name}/SKILL.md" for name in case.gold))


def rank_examples(searches):
    """Yield the examples for ranking candidates and their lines, each with its stage."""
    for each in searches:
        found, family = each.found, each.data_set.family
        if not (each.right and each.is_main and family in RANK_SHARES):
            continue
        candidates = list(found.by_id.values())
        rows = features.rank_features(found, candidates, found.cues)
        labels = [id in each.right for id in found.by_id]
        yield "rank", each.example((family,), RANK_SHARES[family], rows, labels)
        for id in each.right:
            lines = found.lines[id]
            if lines[1:] and any(labels := [each.case.credit(line.text) > 0 for line in lines]):
                rows = [features.line_features(found.query, found.by_id[id], x) for x in lines]
                yield "line", each.example((family,), RANK_SHARES[family], rows, labels)


def gate_examples(searches, mode, weights_by_fold):
    """Yield the examples for the gate and for follow-ups, each with its stage."""
    for each in searches:
        case, found, family = each.case, each.found, each.data_set.family
        ranking.fitted()[mode] = weights_by_fold[fold_of(each.data_set, case)]
        order = ranking.Ranking(found, each.message, cued=bool(found.cues))
        ranked = order.ranked
        helps = any(candidate.row.id in each.right for candidate in ranked[: LEADING[each.kind]])
        if found.query.context:
            # A new subject that finds its answer all the same does no harm.
            if each.is_main or not helps:
                group = (
                    "follow-up" if each.is_main else "new subject" * (case.kind == "new subject")
                )
                share = {"follow-up": 1.5, "new subject": 1, "": 0.3}[group]
                row = features.follow_up_features(found, ranked, each.message)
                yield "follow_up", each.example((group,), share, [row], [each.is_main])
        # A question whose answer was not found says nothing about when to inject.
        elif each.is_main and (helps or not case.gold):
            row = features.gate_features(
                found, ranked, order.share_of(ranked[0]), each.message, found.cues
            )
            share = (KEYWORD_SHARES if mode == "keywords" else SHARES)[family][not helps]
            yield "gate", each.example((family, helps), share, [row], [helps])
        if family == "personal" and case.gold and each.is_main:
            yield from update_examples(each, ranked[0])


def update_examples(search, best):
    """Yield each later line of a personal vault beside the best answer, which it may replace."""
    found, case = search.found, search.case
    weights = ranking.fitted()["keywords" if found.background is None else "embeddings"]

    def logit(line):
        row = features.line_features(found.query, best, line)
        return sum(row[name] * weight for name, weight in weights["passages"]["line"].items())

    older = max(found.lines[best.row.id], key=logit)
    is_stale = bool(case.stale) and replace(case, gold=(case.stale,), stale="").credit(
        best.row.text
    )
    for each in found.by_id.values():
        # Beside any other answer, nothing says whether the evidence is an update of it.
        if each.row.date > best.row.date and (is_stale or each.row.id not in search.right):
            for line in found.lines[each.row.id]:
                row = features.update_features(found.query, each, line, older)
                is_update = replace(case, stale="").credit(line.text) > 0
                yield "update", search.example((), 1, [row], [is_update])


def stages_of(examples):
    by_stage = defaultdict(list)
    for stage, example in examples:
        by_stage[stage].append(example)
    return {name: Stage(name, each) for name, each in by_stage.items()}


def weights_of(stages, fold):
    fitted = {name: stage.fit(fold) for name, stage in stages.items()}
    return {kind: {name: each[kind] for name, each in fitted.items()} for kind in KINDS}


def fit_mode(searches, mode, folds):
    """Return the stages of one mode, and for each fold the weights that leave it out."""
    stages = stages_of(rank_examples(searches))
    ranks = {fold: weights_of(stages, fold) for fold in folds}
    gates = stages_of(gate_examples(searches, mode, ranks))
    for fold, weights in ranks.items():
        for kind, more in weights_of(gates, fold).items():
            weights[kind] |= more
    return stages | gates, ranks


def print_ablation(mode, stage):
    loss, weights = stage.left_out_loss(), stage.fit()
    print(f"{mode}, {stage.name}: left-out loss {loss:.3f}. Weights, and the loss without")
    for name in stage.used:
        values = "".join(f"{weights[kind].get(name, 0):7.2f}" for kind in KINDS)
        print(f"  {name:22}{values} {stage.left_out_loss(name) / loss - 1:+7.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace weights.json")
    parser.add_argument("--folds", type=Path, help="save the weights without each data set here")
    parser.add_argument("--ablate", action="store_true", help="judge each feature")
    parser.add_argument("--keep", type=Path, help="keep the indexes and vectors here between runs")
    options = parser.parse_args()
    search.fetch_model(MODEL)
    sets = list(data_sets(options.data))
    folds = {fold: {} for fold in ["", *(fold_of(s, case) for s in sets for case in s.cases)]}
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        cache_embeddings(work / "embeddings.db")
        indexes = [index_of(each.hub(work, MODEL), each.plugin) for each in sets]
        for mode, model in MODES.items():
            pairs = zip(sets, indexes, strict=True)
            searches = [s for each, i in pairs for s in searches_of(each, replace(i, model=model))]
            stages, weights = fit_mode(searches, mode, folds)
            for fold in folds:
                folds[fold][mode] = weights[fold]
            for stage in stages.values() if options.ablate else ():
                print_ablation(mode, stage)
    if options.write:
        text = json.dumps(folds[""], indent=2) + "\n"
        Path(ranking.__file__).with_name("weights.json").write_text(text)
    if options.folds:
        options.folds.write_text(json.dumps(folds))


if __name__ == "__main__":
    main()
