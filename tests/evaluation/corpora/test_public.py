"""The public corpora convert to their published counts."""

import re

import pytest

from pairedrl.evaluation.corpora.corpus import count
from tests.evaluation.corpora.files import mentions, only_document, read


def test_ecb_plus(public_data):
    name, corpus = read(public_data / "ecbplus")
    splits = [corpus.splits[split] for split in ("train", "dev", "test")]
    assert name == "ecb+"
    assert [len(split) for split in splits] == [574, 196, 206]
    assert [sum(len(document.annotated) for document in split) for split in splits] == [1037, 346, 457]
    assert [count(split, "event") for split in splits] == [(3808, 1527, 1116), (1245, 409, 280), (1780, 805, 623)]
    assert [count(split, "entity")[:2] for split in splits] == [(4758, 1286), (1476, 330), (2055, 608)]
    events = [[each for document in split for each in document.mentions if each.kind == "event"] for split in splits]
    assert [sum("pieces" in each.meta for each in split) for split in events] == [33, 6, 11]
    assert [len({document.gold_subtopic for document in split}) for split in splits] == [50, 16, 20]
    assert all(document.topic is None for document in corpus.documents)


def test_unchecked_mentions_join_train_alone(public_data):
    usual, more = (read(public_data / "ecbplus", unchecked=each)[1].splits for each in (False, True))
    assert (more["dev"], more["test"]) == (usual["dev"], usual["test"])
    assert [count(more["train"], kind).mentions for kind in ("event", "entity")] == [8175, 9822]
    assert [each.annotated for each in more["train"]] == [each.annotated for each in usual["train"]]


def test_litbank(public_data):
    name, corpus = read(public_data / "litbank")
    assert name == "litbank"
    assert {split: len(each) for split, each in corpus.splits.items()} == {"train": 80, "dev": 10, "test": 10}
    assert count(corpus.documents, "entity")[:2] == (29103, 7927)


def test_ontogum(public_data):
    _, corpus = read(public_data / "gum/ontogum-conllu")
    counts = {split: (len(each), count(each, "entity").mentions) for split, each in corpus.splits.items()}
    assert counts == {"train": (84, 9127), "dev": (12, 1234), "test": (12, 1307)}


def test_gum_in_corefud_style_and_its_text_is_the_treebanks_own(public_data):
    _, corpus = read(public_data / "gum/gum-conllu")
    assert (len(corpus.documents), count(corpus.documents, "entity").mentions) == (24, 6135)
    for document in corpus.documents:
        original = (public_data / f"gum/gum-conllu/{document.id}.conllu").read_text(encoding="utf-8")
        assert [document.text[start:end] for start, end in document.sentences] == re.findall("# text = (.*)", original)


def test_gvc(public_data):
    name, corpus = read(public_data / "gvc")
    documents = corpus.splits["dev"]
    assert (name, len(documents), count(documents, "event")[:2]) == ("gvc", 78, (977, 271))
    assert documents[0].gold_subtopic == "146565"
    assert not any("//n" in document.text for document in documents)


@pytest.mark.parametrize("file", ["ecbplus.key", "ecbplus.response"])
def test_keys_with_a_mention_per_line(public_data, file):
    assert count([only_document(public_data / "scored-responses" / file, kind="event")], "event").mentions == 1780


def test_tbf_with_token_tables(public_data):
    document = only_document(public_data / "tbf-examples/test_cases/conll_tests/TestA.key.tbf")
    assert [words for words, _ in mentions(document)] == ["This", "is", "another", "example"]
