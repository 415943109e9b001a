"""Tells whether the documents that share a clause are otherwise unrelated.

Each is a witness, and says what the rest of it is about. The rest is all that is in at most half as many documents as
the clause. So a footer's witnesses show their stories, reprinted or not, and a wire story's have nothing to show.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, combinations, groupby
from math import sqrt
from typing import NamedTuple
from zlib import crc32

from pairedrl.documents.boilerplate.passages import Counted, content
from pairedrl.storage.hashing import key_of
from pairedrl.text.words import word_set

WITNESSES = 16
"""So many are sampled for one clause. Those that say the same count as one."""
_TERMS = 80
_FEWEST_PROSE = 4
_FOOTER_TO_STORY = 10
"""A footer may be so many times as long as the story above it. A header is no longer than its story."""
_TIED = 1 / 3
"""If more than this share of one text's words is in another, the two are about the same thing."""
_RELATED = 0.1
"""Related witnesses have this cosine. On ECB+ dev 2% of the pairs on one story have less, and 96% across topics."""
_UNRELATED_PAIRS = 0.4
"""Two stories of any size that have half of the documents each give more than 0.5."""
_OF_A_NOTICE = word_set("""subscribe subscription newsletter inbox click cookies privacy comments readers copyright ©
reserved redistributed republished disclaimer article articles your""")
"""A clause with one of these adds nothing to a text's length. By length alone, a brief that is reprinted above several
footers looks like a header above several briefs."""


class Witness(NamedTuple):
    rank: int
    """This is equal for documents that have the same rest."""
    terms: list[int]
    """These are the first words of the rest, hashed. There are none if the clause may belong to the story."""


def _is_tied(words: set[str], to: set[str]) -> bool:
    return len(words & to) > _TIED * len(words)


def testimonies(counted: list[Counted], numbers: Sequence[int]) -> Iterator[tuple[int, Witness]]:
    """Yields each key of these clauses, with what the document says as its witness."""
    words = [content(each.clause.words) for each in counted]
    # Bylines and mastheads are names. It takes other words to tell a story.
    is_notice = [any(word.form in _OF_A_NOTICE for word in each.clause.words) for each in counted]
    prose = [0 if is_notice[at] else sum(word.kind == "plain" for word in each) for at, each in enumerate(words)]
    unique_prose = sum(size for size, each in zip(prose, counted, strict=True) if not each.keys)

    @cache
    def beside(documents: int) -> tuple[set[str], Witness, int]:
        """Returns the rest's words, what it says, and the first clause for which it counts as a story."""
        is_shared = [2 * each.documents > documents for each in counted]
        rest, shared = (
            [word.form for said, side in zip(words, is_shared, strict=True) if side == wanted for word in said]
            for wanted in (False, True)
        )
        sizes = [size if side else 0 for size, side in zip(prose, is_shared, strict=True)]
        needed = sum(sizes)
        if [side for side, _ in groupby(is_shared)].count(False) == 1:
            header = sum(sizes[: is_shared.index(False)])
            needed = max(header, (needed - header) // _FOOTER_TO_STORY)
        # Text that recurs itself may be another footer, so it counts as a story only if it comes first and is longer.
        earlier = accumulate(0 if side else size for size, side in zip(prose, is_shared, strict=True))
        longer = max(sum(sizes), _FEWEST_PROSE)
        first = 0 if unique_prose >= max(needed, _FEWEST_PROSE) else sum(size < longer for size in earlier)
        forms = list(dict.fromkeys(rest))[:_TERMS]
        witness = Witness(2 * (key_of(*forms) // 2), [crc32(form.encode()) for form in forms])
        return set(rest), witness, len(counted) if _is_tied(set(rest), set(shared)) else first

    for number in numbers:
        for key, documents in counted[number].keys.items():
            rest, witness, first = beside(documents)
            is_of_the_story = number < first or _is_tied({word.form for word in words[number]}, rest)
            yield key, Witness(witness.rank + 1, []) if is_of_the_story else witness


def are_unrelated(witnesses: Sequence[Sequence[int]]) -> bool:
    """Tells whether enough pairs of the witnesses are unrelated. Most of the witnesses must have terms."""
    if 2 * len(telling := [set(terms) for terms in witnesses if terms]) <= len(witnesses):
        return False
    pairs = list(combinations(telling, 2))
    unrelated = sum(len(one & other) < _RELATED * sqrt(len(one) * len(other)) for one, other in pairs)
    return unrelated > _UNRELATED_PAIRS * len(pairs)
