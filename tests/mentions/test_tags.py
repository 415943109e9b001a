from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.evaluation.mentions import Example, annotated_sentences, score_spans
from pairedrl.mentions.tags import TAGS, Found, best_tags, from_tags, read_words, to_tags
from pairedrl.model.encoder import load_pretrained
from pairedrl.schema import Document
from pairedrl.text.subwords import SubwordTokenizer
from tests.builders import marked


@pytest.fixture(scope="module")
def words_of(tiny_encoder):
    tokenizer = SubwordTokenizer(load_pretrained(str(tiny_encoder)).tokenizer_definition)
    return lambda text: list(read_words(text, tokenizer, [special for special, _ in tokenizer.template(1)]))


def is_sound(tags):
    return all(tag % 2 or not tag or before in (tag - 1, tag) for before, tag in zip((0, *tags), tags, strict=False))


@given(st.integers(1, 4), st.integers(0, 1000))
def test_the_best_path_is_the_best_of_all_sound_ones(length, seed):
    scores = np.random.default_rng(seed).normal(size=(length, TAGS))
    paths = filter(is_sound, product(range(TAGS), repeat=length))
    assert best_tags(scores) == list(max(paths, key=lambda tags: scores[range(length), tags].sum()))


@given(st.text("ab Z1.,é😀\t\u200b\u0301“", max_size=400), st.integers(0, 1000))
def test_mentions_and_tags_say_the_same_in_any_text(words_of, text, seed):
    for words in words_of(text):
        tags = best_tags(np.random.default_rng(seed).normal(size=(len(words.starts), TAGS)))
        found = from_tags(words, tags)
        assert all(
            0 <= start < end <= len(text) and text[start:end].strip() == text[start:end] for start, end, _ in found
        )
        assert to_tags(words, found).tolist() == tags and len(words.ids) <= 128


def test_of_nested_mentions_the_shorter_is_learnt(words_of):
    [words] = words_of("the mayor of Port Town won")
    mentions = [Found(0, 22, "entity"), Found(13, 22, "entity"), Found(23, 26, "event")]
    assert from_tags(words, to_tags(words, mentions)) == mentions[1:]


def test_only_annotated_sentences_are_learnt_from_or_scored():
    document = marked("a", "A [fire] spread. {It} [ended].", sentences=[[0, 14], [15, 24]], annotated=[[15, 24]])
    examples = annotated_sentences([Document.model_validate(document), Document(id="raw", text="A fire.")])
    assert examples == [Example("It ended.", {Found(0, 2, "entity"), Found(3, 8, "event")})]
    scores = score_spans(examples, {"It ended.": [Found(0, 2, "event"), Found(3, 8, "event")]})
    assert scores["event"] == {"gold": 1, "precision": 0.5, "recall": 1, "f1": 2 / 3} and scores["entity"]["f1"] == 0
