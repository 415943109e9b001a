"""Brackets and offsets, on generated documents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.errors import InputError
from pairedrl.evaluation.formats.brackets import BracketMatcher
from pairedrl.text.tokens import TokenText
from tests.evaluation.corpora.files import conll, mentions, only_document, write

WORDS = st.text("ab(1)|#-é\u0301😀\u200b", min_size=1, max_size=4)


@st.composite
def spans_over(draw, length):
    """Any spans, except that two of one cluster may not cross: the notation cannot say that."""
    token = st.integers(0, length - 1)
    kept = []
    for label, one, other in draw(st.lists(st.tuples(st.sampled_from(["1", "12", "x7", "9" * 24]), token, token))):
        first, last = sorted((one, other))
        if not any(name == label and (a < first < b < last or first < a < last < b) for name, a, b in kept):
            kept.append((label, first, last))
    return kept


def cells_of(spans, length, separator):
    cells = []
    for token in range(length):
        closing = [f"{label})" for label, first, last in spans if first < last == token]
        opening = [f"({label}" for label, first, last in spans if token == first < last]
        alone = [f"({label})" for label, first, last in spans if first == last == token]
        cells.append(separator.join(closing + opening + alone) or "-")
    return cells


@given(spans_over(8), st.sampled_from(["|", "", "| ", " | "]))
def test_written_brackets_read_back(spans, separator):
    matcher = BracketMatcher("file")
    for token, cell in enumerate(cells_of(spans, 8, separator)):
        matcher.read(cell, token, token)
    found = matcher.finish()
    assert sorted(found) == sorted(spans)
    assert [span.first for span in found] == sorted(span.first for span in found)


@given(spans_over(6).filter(bool), st.sampled_from("()"))
def test_a_lost_bracket_is_always_refused(spans, bracket):
    cells = " ".join(cells_of(spans, 6, "|")).replace(bracket, "", 1).split()
    matcher = BracketMatcher("file")
    with pytest.raises(InputError, match=r"file, line \d"):
        for token, cell in enumerate(cells):
            matcher.read(cell, token, token)
        matcher.finish()


@given(st.lists(st.lists(WORDS | st.sampled_from(["", "\t", " a "]))), st.sets(st.integers(0, 20)))
def test_token_offsets_give_the_tokens_back(sentences, attached):
    layout = TokenText(sentences, attached)
    assert [layout.text[start:end] for start, end in layout.tokens] == [w.strip() for s in sentences for w in s]
    found = [layout.text[start:end].replace(" ", "") for start, end in layout.sentences]
    assert found == ["".join(map(str.strip, sentence)) for sentence in sentences]


@given(st.lists(WORDS, min_size=6, max_size=6), spans_over(6), st.sampled_from(["\t", "   "]), st.booleans())
def test_converted_mentions_hold_their_words(tmp_path_factory, words, spans, gap, is_crlf):
    rows = [gap.join(["d", "0", str(n), words[n], cell]) for n, cell in enumerate(cells_of(spans, 6, "|"))]
    content = conll("d", *rows).replace("\n", "\r\n" if is_crlf else "\n")
    document = only_document(write(tmp_path_factory.mktemp("conll"), {"d.conll": content}))
    expected = [(" ".join(words[first : last + 1]), f"d/{label}") for label, first, last in spans]
    assert sorted(mentions(document)) == sorted(expected)
