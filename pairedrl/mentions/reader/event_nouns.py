"""Makes a noun such as "the attack" one mention, an event, after it has been linked as an entity too.

Most corpora count it as an entity, so that is how the reader has learnt what an "it" refers back to.
"""

import numpy as np

from pairedrl.mentions.reader.chains import Chains
from pairedrl.model.reader_arrays import EVENT, Anchored


def fold_into_events(anchored: Anchored, chains: Chains, pronouns: np.ndarray) -> tuple[np.ndarray, Anchored, Chains]:
    """Returns the rows that stay, with anchors and chains. A pronoun that refers to such a noun becomes an event."""
    kinds, antecedents = anchored.kinds.copy(), chains.antecedents.copy()
    is_double = np.diff(anchored.words, prepend=-1) == 0
    stands_for = np.arange(len(kinds)) - is_double
    last_entity: dict[int, int] = {}
    for row, (first, antecedent) in enumerate(zip(chains.firsts.tolist(), chains.antecedents.tolist(), strict=True)):
        if is_double[row] or kinds[row] == EVENT:
            continue
        if antecedent >= 0 and kinds[stands_for[antecedent]] == EVENT:
            if pronouns[row]:
                kinds[row], antecedents[row] = EVENT, stands_for[antecedent]
                continue
            antecedents[row] = last_entity.get(first, -1)
        last_entity[first] = row
    kept, places = np.flatnonzero(~is_double), np.cumsum(~is_double) - 1
    antecedents = np.where(antecedents < 0, -1, places[antecedents])[kept]
    firsts = np.arange(len(kept))
    for row in np.flatnonzero(antecedents >= 0).tolist():
        firsts[row] = firsts[antecedents[row]]
    missed = chains.missed[kept]
    missed = np.where((missed < 0) | is_double[missed] | (kinds[missed] != kinds[kept]), -1, places[missed])
    scores = np.where(antecedents < 0, np.float32("nan"), chains.scores[kept])
    folded = Chains(firsts, antecedents, scores, missed, chains.missed_scores[kept])
    return kept, Anchored(anchored.words[kept], kinds[kept]), folded
