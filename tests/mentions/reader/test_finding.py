import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.mentions.edges import trim
from pairedrl.mentions.reader.inputs import lay_out
from pairedrl.mentions.tags import Found
from pairedrl.model.finding import choose_reaches, extents, without_overlapping_events
from pairedrl.model.reader_arrays import ENTITY, EVENT, Anchored
from pairedrl.schema import Document
from tests.mentions.reader.texts import tokenizer

PIECES = ["Holm", " ", " ", "5", "$", "%", "'s", '"', "(", ")", ".", "-", "😀", "❶", "\u200b", "<b>", "U.S.", "é", "ⓐ"]


def test_an_event_stops_short_of_the_next_and_an_entity_does_not():
    anchored = Anchored(np.array([5, 6, 7, 20]), np.array([0, 1, 0, 0]))
    the_further_the_better = np.tile(np.arange(5.0), (4, 1))
    before, after = choose_reaches(anchored, the_further_the_better, the_further_the_better)
    assert (before.tolist(), after.tolist()) == ([4, 4, 1, 4], [1, 4, 4, 4])


def test_of_two_events_that_share_a_word_the_likelier_stays():
    first, entity, second = (0, 7, EVENT), (0, 13, ENTITY), (5, 13, EVENT)
    found = {first: 0, entity: 1, second: 2}
    assert list(without_overlapping_events(found, np.array([0.9, 0, 0.6]))) == [first, entity]
    assert list(without_overlapping_events(found, np.array([0.6, 0, 0.9]))) == [entity, second]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.data())
def test_an_extent_is_what_trimming_gives_although_plain_ones_are_not_trimmed(rest, data):
    text = f"Ames {rest}"
    (layout, *_), arrays = lay_out(Document(id="a", text=text, sentences=[(0, len(text))]), [], tokenizer())
    first, word, last = sorted(data.draw(st.tuples(*[st.integers(0, len(layout) - 1)] * 3)))
    at, sentence = layout.starts[word], text[: layout.ends[-1]]
    pieces = trim(sentence, Found(layout.starts[first], layout.ends[last], "entity"))
    anchored, reaches = Anchored(np.array([word]), np.array([ENTITY])), np.array([[word - first], [last - word]])
    found = extents(arrays.mentions, arrays.tokens.sentences, anchored, reaches)
    assert list(found) == [(start, end, ENTITY) for start, end, _ in pieces if start <= at < end]
