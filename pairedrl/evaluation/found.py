"""Counts how many of a key's mentions were found, whatever their clusters."""

from dataclasses import dataclass

from pairedrl.evaluation.alignment import Memberships, is_alone
from pairedrl.evaluation.metrics import ABSENT


@dataclass(frozen=True)
class Tally:
    right: int = 0
    key: int = 0
    response: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.right + other.right, self.key + other.key, self.response + other.response)

    @property
    def differs(self) -> bool:
        return not self.right == self.key == self.response

    def to_dict(self) -> dict[str, float]:
        return {
            "precision": self.right / max(self.response, 1),
            "recall": self.right / max(self.key, 1),
            "f1": 2 * self.right / max(self.key + self.response, 1),
        }


def count_found(memberships: Memberships, *, singletons: bool) -> Tally:
    """Counts mentions where the key's are complete. Without `singletons`, each side first loses its singletons."""
    key, response = (
        memberships.annotated & (side != ABSENT) & (singletons | ~is_alone(side))
        for side in (memberships.key, memberships.response)
    )
    return Tally(int((key & response).sum()), int(key.sum()), int(response.sum()))
