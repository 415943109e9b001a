"""The decoding of names, the rules by which they shape mentions, and what the shipped head marks."""

import itertools
import random
import re

import numpy as np
import pytest

from pairedrl.demo import ARTICLES
from pairedrl.documents.tables import Tables
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.inputs import lay_out
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.finding import Limits, choose_anchors, choose_reaches, is_entity
from pairedrl.model.name_mentions import anchors_with_names, extents_with_names
from pairedrl.model.name_tags import CLASSES, TAGS, best_spans, decode_names
from pairedrl.model.reader_arrays import ENTITY, EVENT, SIGN
from pairedrl.schema import Document
from pairedrl.vocabulary import TYPES
from tests.builders import marked
from tests.mentions.reader.texts import tokenizer

LETTERS = "OSFML"
WORDS = ["Ames", "Holm", "FBI", "the", "which", "of", "left", "it", "7", ".", ",", "(", ")", "'s", "\n\n"]
LIMITS = Limits(0.7, 0.6, 0.6)


def laid(text):
    (layout, *_), arrays = lay_out(Document(id="a", text=text), [], tokenizer())
    return layout, arrays


def random_names(seed):
    chance = np.random.default_rng(seed)
    layout, arrays = laid(" ".join(["Ames", *random.Random(seed).choices(WORDS, k=25)]))
    logits = chance.normal(size=(len(layout), TAGS + len(CLASSES))) + np.eye(TAGS + len(CLASSES))[0]
    return chance, layout, arrays, decode_names(arrays, logits)


def test_the_spans_are_the_best_of_all_well_formed_taggings():
    for seed in range(60):
        tags = np.random.default_rng(seed).normal(size=(seed % 5 + 1, TAGS))
        taggings = map("".join, itertools.product(LETTERS, repeat=len(tags)))
        best = max(
            (each for each in taggings if re.fullmatch("(O|S|FM*L)*", each)),
            key=lambda each, tags=tags: sum(tags[at, LETTERS.index(tag)] for at, tag in enumerate(each)),
        )
        assert best_spans(tags) == [(each.start(), each.end() - 1) for each in re.finditer("S|FM*L", best)]


def test_names_are_in_order_inside_sentences_and_start_with_a_word():
    labels = set()
    for seed in range(100):
        _, layout, _, names = random_names(seed)
        firsts, lasts, types = names.T
        assert names.dtype == np.int64 and (firsts <= lasts).all() and (lasts[:-1] < firsts[1:]).all()
        assert (layout.sentences[firsts] == layout.sentences[lasts]).all() and (layout.cases[firsts] != SIGN).all()
        labels |= {TYPES["entity"][each] for each in types}
    assert labels == {"person", "organization", "place", "other"}


def shaped(layout, arrays, names, chances, logits):
    """Returns each mention's start, end, kind and anchor."""
    plain = choose_anchors(layout.cases, chances, LIMITS, event_nouns=True)
    anchored = anchors_with_names(plain, names, layout.cases, chances, LIMITS)
    sides = []
    for step, side in zip((-1, 1), logits, strict=True):
        places = anchored.words[:, None] + step * np.arange(side.shape[1])
        first, stop = arrays.tokens.sentences[anchored.words].T[:, :, None]
        sides.append(np.where((first <= places) & (places < stop), side[anchored.words], -np.inf))
    added = ~is_entity(chances, LIMITS, event_nouns=True)[anchored.words]
    reaches = choose_reaches(anchored, *sides)
    found = extents_with_names(arrays.mentions, arrays.tokens.sentences, anchored, reaches, names, added)
    return [(*mention, anchored.words[row]) for mention, row in found.items()]


def test_whatever_the_heads_say_each_name_is_the_head_of_one_mention():
    for seed in range(400):
        chance, layout, arrays, names = random_names(seed)
        chances, logits = chance.random((len(layout), 3)), chance.random((2, len(layout), 5))
        mentions = shaped(layout, arrays, names, chances, logits)
        entities = [each for each in mentions if each[2] == ENTITY]
        for first, last, label in names:
            start, end = layout.starts[first], layout.ends[last]
            own = [each for each in entities if first <= each[3] <= last]
            if TYPES["entity"][label] == "other":
                assert len(own) <= 1, seed
            else:
                assert len(own) == 1 and not any(each[2] == EVENT and first <= each[3] <= last for each in mentions)
            for mention in own:
                assert mention[0] <= start and mention[1] == end, seed
                others = [each for each in entities if each != mention and each[0] < end <= each[1]]
                assert all(each[1] - each[0] > mention[1] - mention[0] for each in others), seed
            assert not any(start < each[1] < end for each in mentions if not first <= each[3] <= last), seed


@pytest.mark.parametrize(
    ("text", "name", "anchors", "expected"),
    [
        ("the Holm campaign", (1, 1, 2), {1: 1, 2: 2}, ["Holm", "the Holm campaign"]),
        ("the Holm campaign", (1, 1, 1), {2: 2}, ["Holm", "the Holm campaign"]),
        ("which Holm denied", (1, 1, 1), {1: 1}, ["Holm"]),
        ("Both Holm and she", (1, 1, 1), {1: 1}, ["Holm"]),
        ("the mayor Ida Holm", (2, 3, 1), {3: 3}, ["the mayor Ida Holm"]),
        ("the Bank of Norvik", (1, 3, 2), {1: 1, 3: 0}, ["the Bank of Norvik"]),
        ("a Falcon 9 rocket", (1, 2, 0), {3: 3}, ["a Falcon 9 rocket"]),
    ],
)
def test_a_name_keeps_only_the_words_before_it_that_are_its_own(text, name, anchors, expected):
    """`anchors` gives the words that the reader takes for entities, and how far back it lets each reach."""
    layout, arrays = laid(text)
    chances, logits = np.zeros((len(layout), 3)), np.zeros((2, len(layout), 5))
    chances[list(anchors), 1:] = logits[0, list(anchors), list(anchors.values())] = 1
    assert [text[each[0] : each[1]] for each in shaped(layout, arrays, np.array([name]), chances, logits)] == expected


def scores_of(reader, documents, **options):
    use = ReaderUse(ReaderFolder.open(reader), **options)
    return use.infer(use.prepare(Tables.of(documents)))[0]


def test_the_shipped_head_marks_names_with_their_types_and_without_titles_or_nationalities():
    text = (
        "CHICAGO (AP) - Boston Police Commissioner Ed Holm thanked FBI agents and the Department of Justice on Monday. "
        "Republicans in Congress blamed two German brothers from Cambridge, Mass., and President Ida Voss's staff."
    )
    (layout, *_), [scores] = laid(text), scores_of("reader-v2", [Document(id="a", text=text)])
    found = {text[layout.starts[first] : layout.ends[last]]: TYPES["entity"][at] for first, last, at in scores.names}
    assert found == (
        dict.fromkeys(["Ed Holm", "Ida Voss"], "person")
        | dict.fromkeys(["AP", "Boston Police", "FBI", "Department of Justice", "Congress"], "organization")
        | dict.fromkeys(["CHICAGO", "Cambridge", "Mass."], "place")
    )
    assert "FBI" in {text[start:end] for start, end in scores.spans}


def test_given_mentions_get_names_too_and_only_events_differ_from_the_first_reader():
    documents = [Document(**marked("given", "{Maria Ames} [won] in Boston. {She} [thanked] the {FBI agents}."))]
    [old], [new] = (scores_of(each, documents, roles=True) for each in ("reader-v1", "reader-v2"))
    assert old.names is None and len(new.names) == 3 and old.roles.any()
    for name in "chances", "anchored", "types", "earlier":
        assert np.array_equal(getattr(old, name), getattr(new, name)), name
    is_event = old.anchored.kinds == 0
    assert (np.abs(old.vectors - new.vectors) > 0.002).any(1).tolist() == is_event.tolist()
    assert (old.links != new.links).any(1).tolist() == is_event[np.nonzero(old.earlier >= 0)[0]].tolist()


def test_a_documents_names_do_not_depend_on_its_batch_and_add_no_entity_where_none_is_wanted():
    use = ReaderUse(ReaderFolder.open("reader-v2"))
    texts, _ = use.prepare(Tables.of(list(read_documents(ARTICLES / "museum-*"))[:3]))
    together = BatchReader(use.load().network, use.folder.info.finding.limits(("event",)), windows=96).read(texts)
    for one, other in zip(use.load().read(texts), together, strict=True):
        assert len(one.names) and np.array_equal(one.names, other.names) and (other.anchored.kinds == EVENT).all()


def test_only_a_reader_with_the_head_needs_format_2_and_the_first_keeps_its_fingerprint():
    old, new = map(ReaderFolder.open, ("reader-v1", "reader-v2"))
    assert old.info.stored() == (old.location / "reader.json").read_json() and new.info.stored()["format"] == 2
    assert old.fingerprint == "97f6722ab564e9af" != new.fingerprint
