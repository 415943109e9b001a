"""Makes the corpora that the score for stories learns from: the labelled ones, and variants that users also have."""

import csv
import random
import tempfile
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.news_labels import read_lines
from pairedrl.documents.boilerplate.stages import find_boilerplate
from pairedrl.documents.parts import Documents, cut_parts
from pairedrl.documents.preparing import prepare_documents
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import with_columns
from pairedrl.text.terms import WORD
from pairedrl.topics.frequencies import Frequencies
from pairedrl.topics.score import StoryScore, ordinary_shares
from pairedrl.topics.signatures import Weighing, all_terms

Article = dict[str, Any]
LABELS = Path(__file__).parents[1] / "labels/stories/stories.csv"
UNKNOWN = "?"
_KEPT_FOR_TESTS = ("2014-10-01", "2014-10-31"), ("2016-09-12", "2016-10-05")
_LEAST_PER_THOUSAND = 5
_BRIEF_CHARACTERS, _LEAD_CHARACTERS = 250, 400
_SEARCHES = {
    "2014": ("Ferguson", "Ukraine", "Ebola", "Christie", "Gaza"),
    "2016": ("Scalia", "Orlando", "Flint", "Brexit"),
    "2017": ("Comey", "Charlottesville", "Korea", "Gorsuch", "Moore"),
}
"""The articles of a year whose lead has such a word are taken for one long story, as a user's search would give it."""


@dataclass(frozen=True)
class Corpus:
    source: str
    """It names a year, a spell such as 2014-08, or a part of another corpus. A source is held out as a whole."""
    kind: str
    rows: pa.Table
    """These have all terms of each document, and its `wording`."""
    stories: np.ndarray
    frequencies: Frequencies
    is_foreign: bool = False
    """Only names count as ordinary, as in another language or a field with a vocabulary of its own."""

    @classmethod
    def of(cls, source: str, kind: str, rows: pa.Table, stories: Sequence[str] | np.ndarray) -> "Corpus":
        return cls(source, kind, rows, np.array(stories), Frequencies.of().with_sample(rows))

    @property
    def is_ecb(self) -> bool:
        return self.source.startswith("ecb")

    def only(self, kind: str, chosen: np.ndarray) -> "Corpus":
        return Corpus.of(self.source, kind, self.rows.filter(chosen), self.stories[chosen])

    def undated(self, kind: str) -> "Corpus":
        return replace(self, kind=kind, rows=with_columns(self.rows.drop_columns("day"), self.rows.schema))

    def weighing(self, score: StoryScore) -> Weighing:
        ordinary = ordinary_shares()
        if self.is_foreign:
            ordinary = np.zeros(len(ordinary), np.float32)
            names = self.frequencies.terms[2 * self.frequencies.named > self.frequencies.counts]
            ordinary[names] = ordinary_shares()[names]
        return Weighing(replace(self.frequencies), score, ordinary)


def prepared(articles: Sequence[Article]) -> pa.Table:
    """Finds the boilerplate and the terms as `resolve` does. The sentences are not needed."""
    documents = [
        Document(id=each["id"], text=each["text"], sentences=[], meta={"date": each.get("date")}) for each in articles
    ]
    with tempfile.TemporaryDirectory() as scratch:
        work, executor = Location.of(scratch), Executor()
        stored = Documents([part.store(work) for part in cut_parts(documents, gold=False)])
        found = find_boilerplate(stored, [], work, executor)
        parts = prepare_documents(stored, found, "none", work, work, executor).documents.parts
        return pa.concat_tables(
            all_terms(part, None).append_column("wording", part.read("prepared")["wording"]) for part in parts
        )


def politics(data: Path) -> dict[str, list[Article]]:
    """Returns the articles of each year."""
    years = {file.name[9:13]: read_lines(file) for file in sorted(data.glob("news/unlabelled/politics-*.jsonl.gz"))}
    return {
        year: [each for each in articles if not any(first <= each["date"] <= last for first, last in _KEPT_FOR_TESTS)]
        for year, articles in years.items()
    }


def ordinary_words(years: dict[str, list[Article]]) -> dict[str, int]:
    """Takes each word's share in the year when it was rarest, so that no story's words count as ordinary."""
    shares = []
    for articles in years.values():
        counts = Counter(word for each in articles for word in set(WORD.findall(each["text"].lower())))
        shares.append(Counter({word: round(1000 * count / len(articles)) for word, count in counts.items()}))
    least = {word: min(year[word] for year in shares) for word in sorted(shares[0])}
    return {word: share for word, share in least.items() if share >= _LEAST_PER_THOUSAND}


def _shortened(articles: Sequence[Article], share: float) -> list[Article]:
    """Cuts that share of the articles to a headline and a line or two."""
    return [
        each | {"text": each["text"][:_BRIEF_CHARACTERS]} if key_of(each["id"]) % 100 < 100 * share else each
        for each in articles
    ]


def _as_if_many(corpus: Corpus) -> Corpus:
    """Makes the words as common as they would be in a corpus of a thousand such articles."""
    counted, times = corpus.frequencies, 1000 / corpus.frequencies.documents
    counts = ((each - 1) * times for each in (counted.counts, counted.named))
    return replace(corpus, frequencies=Frequencies(1000, counted.terms, *counts))


def _single_stories(corpus: Corpus) -> Iterator[Corpus]:
    """Yields the two largest stories, each alone, and together, and the first among a few other articles."""
    largest = [corpus.stories == each for each, _ in Counter(corpus.stories[corpus.stories != UNKNOWN]).most_common(2)]
    for chosen in largest:
        yield (alone := corpus.only("one story", chosen))
        yield _as_if_many(alone)
    yield _as_if_many(corpus.only("two stories", largest[0] | largest[1]))
    yield _as_if_many(corpus.only("mostly one story", largest[0] | (np.arange(len(corpus.rows)) % 12 == 0)))


def _spell(name: str, articles: Sequence[Article], stories: list[str], year: Frequencies) -> Iterator[Corpus]:
    yield (whole := Corpus.of(name, "feed", prepared(articles), stories))
    yield whole.undated("undated")
    yield replace(whole, kind="words of a year", frequencies=year)
    yield replace(whole, kind="foreign", is_foreign=True)
    yield Corpus.of(name, "some brief", prepared(_shortened(articles, 0.3)), stories)
    yield Corpus.of(name, "all brief", prepared(_shortened(articles, 1)), stories)
    days = whole.rows["day"].to_numpy()
    for day in random.Random(0).sample(sorted(set(days)), 3):
        yield whole.only("two days", (day <= days) & (days <= day + 1))
    yield from _single_stories(whole)


def labelled_politics(years: dict[str, list[Article]]) -> Iterator[Corpus]:
    """Yields each whole year, most of which has no labels, and its labelled spells with their variants.

    An article with a blank story is one of its own.
    """
    labels = defaultdict[str, dict[str, str]](dict)
    for row in csv.DictReader(LABELS.read_text(encoding="utf-8").splitlines()):
        labels[row["spell"]][row["id"]] = row["story"] or row["id"]
    known = ChainMap(*labels.values())
    for name, articles in years.items():
        yield (
            year := Corpus.of(name, "year", prepared(articles), [known.get(each["id"], UNKNOWN) for each in articles])
        )
        yield year.undated("undated year")
        for word in _SEARCHES[name]:
            found = np.array([word in each["text"][:_LEAD_CHARACTERS] for each in articles])
            story = _as_if_many(replace(year.only("one long story", found), stories=np.full(found.sum(), word)))
            yield story.undated(story.kind) if word == _SEARCHES[name][0] else story
        for spell in (each for each in labels if each.startswith(name)):
            chosen = [each for each in articles if each["id"] in labels[spell]]
            yield from _spell(spell, chosen, [known[each["id"]] for each in chosen], year.frequencies)


def world(data: Path) -> Corpus:
    articles = read_lines(data / "news/unlabelled/world.jsonl.gz")
    return Corpus.of("world", "world", prepared(articles), [str(each["story"]) for each in articles])


def ecb(data: Path, split: str) -> Corpus:
    documents = read_corpus(Location.of(data / "ecbplus"))[1].splits[split]
    rows = prepared([{"id": each.id, "text": each.text} for each in documents])
    return Corpus.of(f"ecb-{split}", f"ECB+ {split}", rows, [str(each.gold_subtopic) for each in documents])


def look_alikes(train: Corpus) -> Iterator[Corpus]:
    """Yields ECB+ train in four parts, as single topics, and thinned. A topic has two stories that look alike."""
    topics = np.array([story.partition("ecb")[0] for story in train.stories])
    for number in range(4):
        chosen = sorted(set(topics))[number::4]
        source = replace(train, source=f"ecb-{number}")
        yield source.only(train.kind, np.isin(topics, chosen))
        yield from (source.only("two look-alikes", topics == topic) for topic in chosen)
        for generator in map(np.random.default_rng, range(3)):
            names, which = np.unique(train.stories, return_inverse=True)
            is_kept = generator.random(len(which)) < generator.choice([0.15, 0.5, 1], len(names))[which]
            yield source.only("thinned look-alikes", np.isin(topics, chosen) & is_kept)
