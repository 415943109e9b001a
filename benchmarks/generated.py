"""News-like corpora of any size in an invented language, with known topics and clusters.

A word comes from the whole language, from a theme that many topics share, or from the topic's own names, each by
Zipf's law. Names are drawn from one pool, so unrelated topics share some. Mentions of one word in a topic corefer,
and an entity's word has a capital, as a name has.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_COMMON, _THEMES, _THEME_WORDS, _NAMES, _TOPIC_NAMES = 20_000, 200, 150, 200_000, 30
_SHARES = (0.76, 0.12, 0.12)
"""Of common words, the theme's and the topic's."""
_TRIGGERS = 3_000
_SENTENCE_WORDS = 14


@dataclass(frozen=True)
class Density:
    sentences: int
    with_mentions: int
    mentions: int


SPARSE = Density(sentences=12, with_mentions=2, mentions=10)
REAL = Density(sentences=20, with_mentions=20, mentions=150)


def word(number: int) -> str:
    rest, last = divmod(number, len(SYLLABLES))
    return (word(rest - 1) if rest else "") + SYLLABLES[last]


def _zipf(random: np.random.Generator, among: int, size: int) -> np.ndarray:
    return ((among + 1) ** random.random(size)).astype(int) - 1


def _document(random: np.random.Generator, density: Density, pools: list[np.ndarray], topic: str) -> dict[str, Any]:
    theme, names, triggers = pools
    size = density.sentences * _SENTENCE_WORDS
    drawn = [
        _zipf(random, _COMMON, size),
        theme[_zipf(random, len(theme), size)],
        names[_zipf(random, len(names), size)],
    ]
    words = np.choose(random.choice(len(_SHARES), size, p=_SHARES), drawn)
    places = random.choice(density.with_mentions * _SENTENCE_WORDS, density.mentions, replace=False)
    kinds = dict(zip(places.tolist(), ["event", "entity"] * density.mentions, strict=False))
    words[places[0::2]] = triggers[_zipf(random, len(triggers), len(places[0::2]))]
    words[places[1::2]] = names[_zipf(random, len(names), len(places[1::2]))]
    text, sentences, mentions = "", [], []
    for place, form in enumerate(map(word, words.tolist())):
        if place % _SENTENCE_WORDS == 0:
            start = len(text)
        if place in kinds:
            form = form.capitalize() if kinds[place] == "entity" else form
            span = {"start": len(text), "end": len(text) + len(form)}
            mentions.append({"id": f"m{place}", "kind": kinds[place], "cluster": f"{topic}/{form}"} | span)
        text += form + (". " if (place + 1) % _SENTENCE_WORDS == 0 else " ")
        if text.endswith(". "):
            sentences.append([start, len(text) - 1])
    return {"text": text, "sentences": sentences, "mentions": mentions, "gold_topic": topic}


def generate(documents: int, density: Density = SPARSE, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Topics hold about ten documents, a few of them over fifty. Their documents come mixed with others'."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(np.clip(random.lognormal(2.1, 0.7, documents), 2, 150).astype(int))
    topics = random.permutation(np.searchsorted(ends, np.arange(documents), side="right"))
    for number, topic in enumerate(topics.tolist()):
        own = np.random.default_rng([seed, topic])
        theme = _COMMON + own.integers(_THEMES) * _THEME_WORDS + np.arange(_THEME_WORDS)
        names = _COMMON + _THEMES * _THEME_WORDS + own.integers(_NAMES, size=_TOPIC_NAMES)
        pools = [theme, names, own.integers(500, 500 + _TRIGGERS, size=_TOPIC_NAMES)]
        yield {"id": f"d{number:06d}"} | _document(random, density, pools, f"t{topic}")
