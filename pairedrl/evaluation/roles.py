"""Computes exact-span precision, recall and F1 over arg0, arg1, loc and time, given the predicate.

Every gold span with one of the four labels counts, so a role that a predicate has twice costs a labeller one miss.
Continuations (`C-ARG1`) and relative pronouns (`R-ARG0`) have labels of their own and are not gold: a broken
argument is matched by its first piece, and a prediction that falls on a later piece or on the pronoun is wrong.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pairedrl.arguments.source import Predicates
from pairedrl.evaluation.corpora.propbank import Sentence
from pairedrl.vocabulary import ROLES, Role, Span

LABEL_OF: dict[Role, str] = {"arg0": "ARG0", "arg1": "ARG1", "loc": "ARGM-LOC", "time": "ARGM-TMP"}
_WORD_CLASSES = {"V": "verbs", "N": "nouns", "J": "adjectives"}
GROUPS = ("all", *_WORD_CLASSES.values(), "other")


@dataclass
class RoleCounts:
    predicates: int = 0
    gold: int = 0
    predicted: int = 0
    correct: int = 0

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.gold + self.predicted, 1)


def predicates_of(sentences: Iterable[Sentence]) -> list[Predicates]:
    """Returns all that a labeller is shown of annotated sentences."""
    return [Predicates(one.text, tuple(each.predicate for each in one.propositions)) for one in sentences]


def score_roles(
    sentences: Sequence[Sentence], found: Sequence[Sequence[Mapping[Role, Span]]]
) -> dict[str, dict[str, RoleCounts]]:
    """Counts the arguments by the predicate's word class, and then by role. Both levels have an `all`."""
    counts = {group: {role: RoleCounts() for role in ("all", *ROLES)} for group in GROUPS}
    for sentence, answers in zip(sentences, found, strict=True):
        for proposition, answer in zip(sentence.propositions, answers, strict=True):
            for group in (counts["all"], counts[_WORD_CLASSES.get(proposition.tag[:1], "other")]):
                for each in group.values():
                    each.predicates += 1
                for role in ROLES:
                    gold = [span for label, span in proposition.arguments if label == LABEL_OF[role]]
                    for each in (group["all"], group[role]):
                        each.gold += len(gold)
                        each.predicted += role in answer
                        each.correct += answer.get(role) in gold
    return counts
