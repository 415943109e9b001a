"""Makes articles of ordinary English words, on stories that have names and words of their own."""

import json
import random
from datetime import date, timedelta
from itertools import accumulate

from benchmarks.generated import word
from pairedrl.topics.score import ORDINARY_FILE
from tests.builders import marked

_ORDINARY = json.loads(ORDINARY_FILE.read_text())
_WORDS, _WEIGHTS = list(_ORDINARY), list(accumulate(_ORDINARY.values()))


def story(number, articles, days=range(5), *, seed=0, prefix=""):
    """Each article has most of its story's names, a few names of its own, and one mention. No `days` means no dates."""
    own, chance = random.Random(number), random.Random(f"{number} {seed}")
    names = [word(own.randrange(10**5, 10**7)).capitalize() for _ in range(10)]
    words = own.sample([each for each in _WORDS if _ORDINARY[each] < 20], 15)
    documents = []
    for at in range(articles):
        strangers = [word(chance.randrange(10**5, 10**7)).capitalize() for _ in range(4)]
        body = chance.choices(_WORDS, cum_weights=_WEIGHTS, k=100) + strangers + chance.choices(words, k=12)
        body += chance.choices(names, range(10, 0, -1), k=16)
        chance.shuffle(body)
        headline = [*chance.sample(names[:4], 2), chance.choice(words), *chance.choices(_WORDS, k=2)]
        dated = {"date": str(date(2020, 1, 1) + timedelta(chance.choice(days)))} if days else {}
        text = f"{' '.join(headline)}\n\nThe [blast] {' '.join(body)}."
        documents.append(marked(f"{prefix}s{number}-{at}", text, meta=dated))
    return documents


def feed(sizes, days=range(5), seed=0):
    """Has a story of each size."""
    return [each for at, size in enumerate(sizes) for each in story(1000 * seed + at, size, days)]


def told(documents):
    """Returns the ids of each story's articles."""
    return grouped({each["id"]: each["id"].partition("-")[0] for each in documents})


def topics_of(result):
    return {row["doc_id"]: row["topic_id"] for row in result.mentions.select(["doc_id", "topic_id"]).to_pylist()}


def grouped(topics):
    groups = {}
    for doc_id, topic in topics.items():
        groups.setdefault(topic, set()).add(doc_id)
    return set(map(frozenset, groups.values()))
