"""Leaves out the mentions that a side gives more than once."""

from collections import Counter
from collections.abc import Hashable

from pairedrl.evaluation.locating import Located
from pairedrl.evaluation.sides import Side, SideMention

Sifted = tuple[list[Located], list[SideMention]]
"""It holds the mentions that are kept, and the repeats."""


def _in_scorer_order(side: Side, mentions: list[Located], text: str) -> list[int]:
    """Orders mentions cluster by cluster, as the reference scorer meets them. A CoNLL side is read in that order."""

    def opening(index: int) -> tuple[int, bool]:
        start, end = mentions[index].span or (0, 0)
        return start, len(text[start:end].split()) > 1

    clusters = [index if each.mention.cluster is None else each.mention.cluster for index, each in enumerate(mentions)]
    rank: dict[Hashable, int] = {}
    for index in range(len(mentions)) if side.format == "conll" else sorted(range(len(mentions)), key=opening):
        rank.setdefault(clusters[index], len(rank))
    return sorted(range(len(mentions)), key=lambda index: rank[clusters[index]])


def _sifted(mentions: list[Located], repeats: set[int]) -> Sifted:
    kept = [each for index, each in enumerate(mentions) if index not in repeats]
    return kept, [mentions[index].mention for index in sorted(repeats)]


def sift_key(side: Side, key: list[Located]) -> Sifted:
    """Keeps a CoNLL-U mention once in its cluster, as the CorefUD scorer does. Other keys stay as they are."""
    first: dict[Hashable, int] = {}
    names = enumerate((each.position, each.mention.cluster) for each in key if side.format == "conllu")
    return _sifted(key, {index for index, name in names if first.setdefault(name, index) != index})


def sift_response(side: Side, response: list[Located], key: list[Located], text: str) -> Sifted:
    """Keeps a span as often as the key has it, and at least once. KBP marks one word as events of several types."""
    room = Counter(each.position for each in key)
    seen: Counter[Hashable] = Counter()
    repeats = set()
    for index in _in_scorer_order(side, response, text) if side.format != "tbf" else []:
        each = response[index]
        seen[name := (each.position, each.pieces, each.mention.kind == "event" and each.mention.type)] += 1
        if each.position is not None and seen[name] > max(room[each.position], 1):
            repeats.add(index)
    return _sifted(response, repeats)
