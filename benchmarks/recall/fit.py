"""Fit the scorer's weights, and judge each feature on data that it was not fitted on.

    python -m recall.fit DATA [--write] [--folds FILE] [--ablate] [--keep DIR]

DATA is described in recall_data.py. --write replaces weights.json. --folds saves, for each data
set, the weights that were fitted without it, for `recall_quality.py --folds`. --ablate prints how
much the left-out loss rises without each feature. Needs scipy.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import memhub
from memhub import search
from memhub.search.scoring import features, scorer
from memhub.search.text.message import read_message
from recall.data import MODEL, data_sets, fold_of

MODES = {"keywords": "", "embeddings": MODEL}
# Each family's say in the fit, for messages with an answer and for those without. Their ratio is
# the prior: most messages need no skill, whereas a missed note costs more than a needless one.
SHARES = {
    "notes": (4.4, 2.8),
    "notes, 10 at a time": (0.7, 2),
    "locomo": (3, 2),
    "locomo, merged": (0.3, 2),
    "everyday": (2.8, 1.5),
    "everyday, 20 at a time": (0.3, 0.5),
    "skills": (1.8, 7),
    "skills, 20 at a time": (0.8, 1),
    "skills, with the skill absent": (0, 1.8),
    "everyday, with the skill absent": (0, 0.3),
    "facts": (0.7, 0.7),
    "facts, 3 at a time": (1, 0.4),
    "facts, sharing a word": (0, 0.7),
    "shared words, 4 notes": (1.2, 2.5),
}
# A feature may only count in the direction that it was meant to. All others count in favour.
AGAINST = {
    *("only_asks", "size", "absent", "missing", "missing_name", "one_word_for_task", "remark"),
    *(
        "about_assistant",
        "whole_sparse",
        "long_task_in_few",
        "whole_for_statement",
        "whole_for_question",
    ),
    *("background", "acknowledges"),
}
EITHER_WAY = {"bias", "whole"}
# These are the design, and set the scale for any model and either kind of document.
KEPT = {"bias", "whole", "meaning", "background", "keywords", "complete"}
PENALTY = {"rank": 2e-3, "gate": 1e-3, "follow_up": 3e-3}
LEADING = {"mindpouch": 15, "skillsearch": 2}
LOCOMO_SAMPLE = 300


@dataclass
class Example:
    fold: str
    group: tuple
    """Examples of one group share its weight."""
    share: float
    x: object
    y: object


def collection_of(hub, plugin):
    instance = hub.plugins[plugin].instance
    if plugin == "mindpouch":
        return instance.transport._collection
    return instance._sources.library.collection


def fitting_cases(data_set):
    """Its cases, and each short one again after an exchange on something else."""
    chance, cases = random.Random(0), data_set.cases
    if data_set.source == "locomo":
        questions = [case for case in cases if case.gold]
        return chance.sample(questions, min(len(questions), LOCOMO_SAMPLE // 2)) + [
            case for case in cases if not case.gold
        ]
    if data_set.family not in ("notes", "everyday", "facts"):
        return cases
    subjects = [case for case in cases if case.gold and not case.earlier and len(case.query) < 150]

    def after_another(case):
        other = chance.choice([each for each in subjects if each.gold != case.gold])
        answer = other.gold[0] if data_set.plugin == "mindpouch" else "Done."
        return replace(case, kind="new subject", earlier=(memhub.Turn(other.query, answer),))

    return cases + [after_another(case) for case in cases if not case.earlier]


def walk(sets, indexes, model):
    """Each case with each of its readings, and which of the candidates are right."""
    for data_set in sets:
        with replace(indexes[data_set.name], model=model).open() as reader:
            for case in fitting_cases(data_set):
                message = read_message(case.query, case.earlier)
                for found in scorer.readings(reader, message, date.today()):
                    if (found.background is None) == (not model):
                        right = {
                            id
                            for id, each in found.by_id.items()
                            if case.gold and is_right(data_set, case, each.row)
                        }
                        yield data_set, case, message, found, right


def is_right(data_set, case, row):
    if data_set.plugin == "mindpouch":
        return case.credit(row.text) > 0
    return row.path.endswith(tuple(f"/{name}/SKILL.md" for name in case.gold))


def rank_examples(sets, indexes, model):
    whole = [each for each in sets if "," not in each.family]
    questions = [replace(each, cases=[c for c in each.cases if c.gold]) for each in whole]
    for data_set, case, message, found, right in walk(questions, indexes, model):
        is_main = (
            bool(found.query.context) == bool(case.earlier) and found.query.text == message.text
        )
        if right and is_main and case.kind != "new subject":
            share = {"locomo": 3, "facts": 0.3}.get(data_set.source, 1)
            labels = [id in right for id in found.by_id]
            rows = features.rank_features(found)
            yield Example(fold_of(data_set, case), (data_set.source,), share, rows, labels)


def gate_examples(sets, indexes, model, rank_weights):
    """Yields each example with the stage that it is for."""
    for data_set, case, message, found, right in walk(sets, indexes, model):
        fold = fold_of(data_set, case)
        weights = {"rank": rank_weights(fold), "gate": {}, "keyword_gate": {}, "follow_up": {}}
        ranking = scorer.Ranking(found, message, weights)
        helps = any(each.row.id in right for each in ranking.ranked[: LEADING[data_set.plugin]])
        is_follow_up = bool(case.gold and case.earlier) and case.kind != "new subject"
        if found.query.context:
            # A new subject that finds its answer all the same does no harm.
            if is_follow_up or not helps:
                x = features.follow_up_features(found, ranking.ranked, message)
                group = ("follow-up",) if is_follow_up else (case.kind == "new subject",)
                share = {("follow-up",): 1.5, (True,): 1, (False,): 0.3}[group]
                yield "follow_up", Example(fold, group, share, x, is_follow_up)
            continue
        is_whole_message = found.query.text == message.text and case.kind != "new subject"
        # A question whose answer was not found says nothing about when to speak.
        if is_whole_message and not is_follow_up and (helps or not case.gold):
            x = features.gate_features(found, ranking.ranked, message)
            share = SHARES[data_set.family][not helps]
            yield "gate", Example(fold, (data_set.family, helps), share, x, helps)


class Stage:
    """A logistic regression, or for `rank` a softmax over each question's candidates."""

    def __init__(self, name, examples):
        self.name, self.last = name, {}
        lists = name == "rank"
        rows = [row for each in examples for row in (each.x if lists else [each.x])]
        self.names = list(rows[0])
        self.x = np.array([[row[key] for key in self.names] for row in rows], float)
        self.y = np.concatenate([np.atleast_1d(each.y) for each in examples]).astype(float)
        self.sizes = np.array([len(each.y) if lists else 1 for each in examples])
        self.folds = np.array([each.fold for each in examples])
        counts = Counter(each.group for each in examples)
        self.shares = np.array([each.share / counts[each.group] for each in examples])
        self.shares /= self.shares.sum()
        self.spread = dict(zip(self.names, self.x.std(axis=0), strict=True))
        self.used = [name for name in self.names if self.spread[name] or name == "bias"]
        if "background" in self.used:  # It measures what the size only suggests.
            self.used.remove("size")

    def objective(self, chosen, names):
        """The loss and its gradient on the chosen examples, as a function of the weights."""
        rows, sizes, shares = np.repeat(chosen, self.sizes), self.sizes[chosen], self.shares[chosen]
        x, y = self.x[rows][:, [self.names.index(name) for name in names]], self.y[rows]
        starts = np.cumsum(sizes) - sizes

        def logistic(weights):
            z = x @ weights
            return shares @ np.logaddexp(0, (1 - 2 * y) * z), x.T @ (shares * (expit(z) - y))

        def softmax(weights):
            z = x @ weights
            odds = np.exp(z - np.repeat(np.maximum.reduceat(z, starts), sizes))
            total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * y, starts) + 1e-30
            slope = odds * (np.repeat(shares / total, sizes) - y * np.repeat(shares / right, sizes))
            return shares @ np.log(total / right), x.T @ slope

        return softmax if self.name == "rank" else logistic

    def fit(self, without="", dropped=""):
        names = [name for name in self.used if name != dropped]
        # The merged vault holds every conversation.
        left_out = [without, "merged"] if without.startswith("conv-") else [without]
        objective = self.objective(~np.isin(self.folds, left_out), names)
        scale = np.array([self.spread[name] or 1 for name in names])
        penalty = PENALTY[self.name] * np.array([name != "bias" for name in names])

        def penalised(scaled):
            loss, slope = objective(scaled / scale)
            return loss + penalty @ scaled**2, slope / scale + 2 * penalty * scaled

        bounds = [
            (None, None) if n in EITHER_WAY else (None, 0) if n in AGAINST else (0, None)
            for n in names
        ]
        start = [self.last.get(name, 0) for name in names] * scale
        best = minimize(penalised, start, jac=True, bounds=bounds, tol=1e-6).x / scale
        self.last = dict(zip(names, best, strict=True))
        return {
            n: round(value, 2)
            for n, value in zip(names, best.tolist(), strict=True)
            if round(value, 2)
        }

    def left_out_loss(self, dropped=""):
        fits = {fold: self.fit(fold, dropped) for fold in map(str, set(self.folds))}
        return sum(
            self.objective(self.folds == fold, list(weights))(np.array([*weights.values()]))[0]
            for fold, weights in fits.items()
        )


def prune(stages):
    """Drop, worst first, each feature that does not lower these stages' loss on left-out data."""

    def loss(dropped=""):
        return sum(stage.left_out_loss(dropped) for stage in stages)

    while True:
        names = {name for stage in stages for name in stage.used} - KEPT
        losses = {name: loss(name) for name in sorted(names)}
        if losses[worst := min(losses, key=losses.get)] > loss():
            return
        for stage in stages:
            stage.used = [name for name in stage.used if name != worst]


def fit_all(sets, indexes):
    """Each stage by mode, and for each fold the weights without it. "" leaves none out."""
    folds = dict.fromkeys(["", *(fold_of(each, case) for each in sets for case in each.cases)])
    ranks = {m: Stage("rank", list(rank_examples(sets, indexes, MODES[m]))) for m in MODES}
    gates, follow_ups = {}, []
    for mode, model in MODES.items():
        prune([ranks[mode]])
        weights = {fold: ranks[mode].fit(fold) for fold in folds}
        examples = list(gate_examples(sets, indexes, model, weights.get))
        gates[mode] = Stage("gate", [each for stage, each in examples if stage == "gate"])
        follow_ups += [each for stage, each in examples if stage == "follow_up"]
    prune(gates.values())
    # There are few follow-ups, and their features need no model, so the modes share one fit.
    prune([follow_up := Stage("follow_up", follow_ups)])
    stages = {mode: [ranks[mode], gates[mode], follow_up] for mode in MODES}
    return stages, {
        fold: {mode: {each.name: each.fit(fold) for each in stages[mode]} for mode in MODES}
        for fold in folds
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace weights.json")
    parser.add_argument("--folds", type=Path, help="save the weights without each data set here")
    parser.add_argument("--ablate", action="store_true", help="judge each feature")
    parser.add_argument("--keep", type=Path, help="keep the indexes here between runs")
    options = parser.parse_args()
    search.fetch_model(MODEL)
    sets = list(data_sets(options.data))
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        indexes = {
            each.name: collection_of(each.hub(work, MODEL), each.plugin).index for each in sets
        }
        stages, folds = fit_all(sets, indexes)
    for mode in MODES if options.ablate else ():
        for stage in stages[mode]:
            loss = stage.left_out_loss()
            print(f"{mode}, {stage.name}: left-out loss {loss:.3f}. Without")
            for name, weight in folds[""][mode][stage.name].items():
                print(f"  {name:22}{weight:7.2f} {stage.left_out_loss(name) / loss - 1:+7.1%}")
    text = json.dumps(folds[""], indent=2) + "\n"
    if options.write:
        Path(scorer.__file__).with_name("weights.json").write_text(text)
    elif not options.ablate:
        print(text)
    if options.folds:
        options.folds.write_text(json.dumps(folds))


if __name__ == "__main__":
    main()
