"""Fits the learnt score for names to its labels, and gives its accuracy on feeds that it was not fitted on."""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer

from benchmarks.name_doubts import LETTERS, Question, add_answers, feeds, questions, read_labels
from benchmarks.resolving import DATA, percent, show
from pairedrl.names.doubts import Features
from pairedrl.names.score import SCORE_FILE, Trees, chosen

Labels = Mapping[tuple[Any, ...], bool]
_ENOUGH = 25
"""All doubts about one name together weigh as much as so many."""


def fitted(rows: Sequence[Features], answers: Sequence[bool], weights: Sequence[float]) -> Trees:
    """A word that is seen less than four times is no feature."""
    table = DictVectorizer(sparse=False)
    settings = {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.05, "min_samples_leaf": 3, "subsample": 0.7}
    model = GradientBoostingClassifier(init="zero", max_features=0.25, random_state=0, **settings)
    seen = Counter(name for each in rows for name in each)
    common = [{name: value for name, value in each.items() if seen[name] > 3} for each in rows]
    model.fit(table.fit_transform(common), answers, weights)

    def node(tree: Any, at: int) -> Any:
        if tree.children_left[at] < 0:
            return round(float(tree.value[at, 0, 0]) * model.learning_rate, 4)
        below, above = node(tree, tree.children_left[at]), node(tree, tree.children_right[at])
        return [table.feature_names_[tree.feature[at]], round(float(tree.threshold[at]), 4), below, above]

    return Trees([node(each.tree_, 0) for each in model.estimators_[:, 0]])


def fitted_to(asked: Sequence[Question], labels: Labels) -> Trees:
    """A doubt about many mentions weighs more. One about a much-labelled name weighs less, or a few families rule."""
    times = Counter((each.scope, each.short) for each in asked)
    known = [
        (each.features, labels[key], (1 + each.features["mentions"]) * min(_ENOUGH / times[one.scope, one.short], 1))
        for one in asked
        for each, key in zip(one.choices, one.label_keys, strict=True)
    ]
    return fitted(*zip(*known, strict=True))


def cross_validate(asked: Sequence[Question], labels: Labels) -> None:
    """Prints how many of the joins that are made are right, and how many of the right ones are made."""
    counts = defaultdict(lambda: np.zeros(4))
    for feed in sorted({each.feed for each in asked}):
        trees = fitted_to([each for each in asked if each.feed != feed], labels)
        for each in (each for each in asked if each.feed == feed):
            chances, answers = (
                [trees.chance(one.features) for one in each.choices],
                [labels[k] for k in each.label_keys],
            )
            best = chosen(chances, [" " not in one.long and "long is person" in one.features for one in each.choices])
            for scope in (each.scope, "all"):
                counts[scope] += 1, best is not None and answers[best], best is not None, any(answers)
    for scope, (doubts, right, made, due) in sorted(counts.items()):
        show(scope=scope, doubts=int(doubts), precision=percent(right / made), recall=percent(right / due))


def write_sheet(asked: Sequence[Question], file: Path) -> None:
    """Writes questions for a labeller, and beside them the keys of their labels."""
    with file.open("w") as sheet, file.with_suffix(".keys").open("w") as keys:
        for number, each in enumerate(asked, 1):
            options = "".join(f"  {letter}) {one.shown}\n" for letter, one in zip(LETTERS, each.choices, strict=False))
            sheet.write(f"{number}. [{each.scope}] {each.shown}\n{options}")
            keys.write(json.dumps(each.label_keys) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=DATA)
    parser.add_argument("--write", action="store_true", help="replace the package's score with the new fit")
    parser.add_argument("--sheet", type=Path, help="write 500 doubts that have no label to this file")
    parser.add_argument("--answers", type=Path, help="first store these answers to a sheet")
    options = parser.parse_args()
    if options.answers:
        add_answers(options.answers)
    labels = read_labels()
    asked = [each for feed in feeds(options.data / "news").items() for each in questions(*feed)]
    labelled = [each for each in asked if all(key in labels for key in each.label_keys)]
    cross_validate(labelled, labels)
    if options.write:
        SCORE_FILE.write_text(fitted_to(labelled, labels).stored())
    if options.sheet:
        others = [each for each in asked if len(each.choices) <= len(LETTERS) and each.label_keys[0] not in labels]
        write_sheet(random.Random(0).sample(others, min(len(others), 500)), options.sheet)


if __name__ == "__main__":
    main()
