"""Tests the parts of the search for stories against plain references."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering

from pairedrl.config import TopicSettings
from pairedrl.text.terms import IN_TITLE, NAME, NUMBER, PLACE, hashed, marked_terms
from pairedrl.text.vectors import unit_rows
from pairedrl.topics import frequencies, groups
from pairedrl.topics.frequencies import Frequencies
from pairedrl.topics.groups import Groups
from pairedrl.topics.score import MERGE_FEATURES, SCORE_FILE, Traits, shipped
from pairedrl.topics.stories import find_stories
from tests.clusters.test_linkage import smallest_member

COSINE = MERGE_FEATURES.index("cosine")


def random_groups(random, rows):
    vectors = unit_rows(sparse.csr_matrix(random.random((rows, 20)) ** 8 + 1e-6))
    return Groups(vectors, np.ones(rows), Traits.of(np.full(rows, 20), random.integers(30, size=rows) * 1.0), 0)


def average_linkage(threshold):
    merging = np.zeros(len(MERGE_FEATURES))
    merging[[MERGE_FEATURES.index("bias"), COSINE]] = -np.log(threshold), 1
    return replace(shipped(), merging=merging)


@pytest.mark.parametrize("seed", range(20))
def test_a_score_of_the_cosine_alone_gives_average_linkage(seed):
    documents = random_groups(np.random.default_rng(seed), 9)
    reference = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=0.75)
    expected = smallest_member(reference.fit_predict(documents.sums.toarray()))
    assert (find_stories(documents, average_linkage(0.25), TopicSettings()) == expected).all()


@pytest.mark.parametrize("long_row", [0, 2048])
@pytest.mark.parametrize("seed", range(5))
def test_merged_groups_have_the_mean_cosines_of_their_members(seed, long_row, monkeypatch):
    monkeypatch.setattr(groups, "_LONG_ROW", long_row)
    documents = random_groups(random := np.random.default_rng(seed), 40)
    merged, numbers = documents.merged(random.integers(15, size=40))
    cosines, (left, right) = (documents.sums @ documents.sums.T).toarray(), np.triu_indices(len(merged), 1)
    expected = [cosines[numbers == one][:, numbers == other].mean() for one, other in zip(left, right, strict=True)]
    assert np.allclose(np.exp(merged.features(left, right)[:, COSINE]), expected, atol=2e-4)


@pytest.mark.parametrize("seed", range(20))
def test_settled_topics_neither_split_nor_merge_and_none_grows_past_the_cap(seed):
    documents = random_groups(random := np.random.default_rng(seed), 120)
    settled, cap = np.where(random.random(120) < 0.3, random.integers(5, size=120), -1), [None, 20, 4][seed % 3]
    stories = find_stories(documents, average_linkage(0.1), TopicSettings(max_documents=cap), settled)
    pairs = set(zip(settled[settled >= 0], stories[settled >= 0], strict=True))
    assert len(pairs) == len(set(settled) - {-1}) == len({story for _, story in pairs})
    assert np.bincount(stories)[stories[settled < 0]].max() <= (cap or 120)


def test_marks_tell_names_numbers_the_title_and_the_place():
    def described(text, title=None):
        rows = {term: (count, marks) for term, count, marks in zip(*marked_terms(text, title), strict=True)}
        return [rows[term] for term in hashed(["crale", "floods", "200", "water"])]

    text = "Water rose in Crale, and 200 fled the water."
    expected = [(2, NAME + IN_TITLE), (1, IN_TITLE + PLACE), (1, NUMBER + 3 * PLACE), (2, PLACE)]
    assert described(f"Crale Floods\n\n{text}") == expected
    assert described(text, "Crale Floods") == [(1, NAME + IN_TITLE), (0, IN_TITLE + PLACE), *expected[2:]]
    assert [len(each) for each in marked_terms("!")] == [0, 0, 0]


def test_frequencies_count_copies_once_and_follow_a_feed_that_changes(monkeypatch):
    def sample(term, wordings):
        rows = [{"doc_id": f"{term} {each}", "wording": each, "terms": [term], "marks": [NAME]} for each in wordings]
        return pa.Table.from_pylist(rows)

    monkeypatch.setattr(frequencies, "SAMPLE_DOCUMENTS", 10)
    counted = Frequencies.of().with_sample(sample(1, [*range(10)] * 3))
    assert (counted.documents, counted.counts.tolist(), counted.named.tolist()) == (10, [10], [10])
    for _ in range(5):
        counted = Frequencies.of(counted.with_sample(sample(2, [*range(5)])).to_table())
    assert (counted.documents, counted.terms.tolist()) == (10, [2])


def test_the_score_is_stored_as_it_is_read():
    assert shipped().stored() == SCORE_FILE.read_text()
