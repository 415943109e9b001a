"""Words, windows and anchors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.mentions.reader.anchors import anchor_of, is_pronoun, pronouns_among
from pairedrl.mentions.reader.layout import CONTEXT, WINDOW, Layout
from pairedrl.model.reader import Windows
from pairedrl.schema import Mention
from tests.mentions.reader.texts import layout_of, tokenizer


@given(st.lists(st.sampled_from([1, 2, 9, 30, 79, 81, 320, 321, 900]), max_size=12), st.sampled_from(["dog", "xqzjv"]))
def test_windows_own_each_word_once_and_hand_the_network_its_subwords(lengths, word):
    text, sentences = "", []
    for length in lengths:
        sentences.append((len(text), len(text := text + " ".join([word] * (length - 1) + ["end"]))))
        text += " "
    layout = Layout.of(text, sentences, tokenizer())
    windows = list(layout.windows())
    assert [word for each in windows for word in range(each.first, each.stop)] == list(range(sum(lengths)))
    for context, first, stop in windows:
        assert first in layout.bounds and stop in layout.bounds
        assert layout.offsets[stop] - layout.offsets[context] <= WINDOW
        assert (context < first) == (first > 0) and layout.offsets[first] - layout.offsets[context] <= CONTEXT
    if windows:
        [batch] = Windows.of([layout.tokens([101, None, 102])])
        assert np.array_equal(batch.packed.ids[batch.firsts], layout.ids[layout.offsets[:-1]])
        assert np.array_equal(batch.packed.ids[batch.lasts], layout.ids[layout.offsets[1:] - 1])
        assert np.array_equal(np.unique(batch.sentences, return_inverse=True)[1], layout.sentences)


@given(st.text(max_size=60))
def test_words_lie_in_order_inside_any_text(text):
    layout = layout_of(text)
    assert (layout.starts < layout.ends).all() and (layout.ends[:-1] <= layout.starts[1:]).all()
    assert layout.ends.max(initial=0) <= len(text)
    assert len(layout.shapes(0, len(layout))) == len(layout.ids)


@pytest.mark.parametrize(
    "text",
    [
        '"I won," said Ames. "We lost." Bell left.',
        "“I won,” said Ames. “We lost.” Bell left.",
        "`` I won , '' said Ames . `` We lost . '' Bell left .",
        '"I won," said Ames. "We lost.\nBell left.',
    ],
)
def test_quotations_are_numbered_however_they_are_typed(text):
    layout = layout_of(text)
    words = ("I", "Ames", "We", "lost", "Bell")
    assert [layout.quotations[layout.forms.index(word)] for word in words] == [1, 0, 2, 2, 0]


@pytest.mark.parametrize(
    ("mention", "anchor"),
    [
        ("the Brazilian minister", "minister"),
        ("Dan Rather", "Rather"),
        ("a reporter for the Post", "reporter"),
        ("Miller's", "Miller"),
        ("checked into", "checked"),
        ("in Palmer", "Palmer"),
        ("9,000 trucks", "trucks"),
        ("more than 1,500,000 cows", "cows"),
        ("up to 40 homes in Dalby", "homes"),
        ("the road to 10 Downing Street", "road"),
    ],
)
def test_a_given_mention_is_anchored_at_its_head(mention, anchor):
    text = f"They saw {mention} there."
    layout, span = layout_of(text), Mention(id="m", kind="entity", start=9, end=9 + len(mention))
    assert layout.forms[anchor_of(text, layout, span)] == anchor


@pytest.mark.parametrize(("minimal", "anchor"), [([4, 7], "man"), ([30, 40], "accused"), ("4-7", "accused")])
def test_a_minimal_span_inside_the_mention_decides_its_anchor(minimal, anchor):
    text = "the man accused of fraud"
    mention = Mention(id="m", kind="entity", start=0, end=len(text), meta={"minimal": minimal})
    assert layout_of(text).forms[anchor_of(text, layout_of(text), mention)] == anchor


@pytest.mark.parametrize(
    ("text", "expected"), [("They told us so", True), ("They told US so", False), ("THEY TOLD US SO", True)]
)
def test_a_country_is_no_pronoun(text, expected):
    assert is_pronoun(layout_of(text), 2) == expected


def test_a_noun_or_a_name_that_ends_like_a_pronoun_is_none():
    layout = layout_of(text := 'The coal mine closed in World War I, and "I" lost mine.')
    anchors = [at for at, form in enumerate(layout.forms) if form in ("mine", "I")]
    starts = [text.index(each) for each in ("The coal", "World", '"I"', "mine.")]
    assert pronouns_among(layout, np.array(anchors), starts).tolist() == [False, False, True, True]
