import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from tests.evaluation.corpora.files import mentions, only_document, read, write

TEXT = "Zoë's  firm grew, and she sold it."
TOKENS = ["Zoë", "'s", " ", "firm", "grew", ",", "and", "she", "sold", "it", "."]
CHARACTERS = [[[0, 3], [22, 25]], [[7, 11], [31, 33]]]
INCLUSIVE, EXCLUSIVE = [[[0, 0], [7, 7]], [[3, 3], [9, 9]]], [[[0, 1], [7, 8]], [[3, 4], [9, 10]]]
WORDS = [["Zoë", "she"], ["firm", "it"]]


def saved(folder, *records, name="out.jsonl"):
    return write(folder, {name: "\n".join(map(json.dumps, records))}) / name


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonlines", "out.json", "out"])
@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "clusters": CHARACTERS, "clusters_strings": WORDS},
        {"text": TEXT, "clusters": CHARACTERS},
        {"text": TOKENS, "clusters": EXCLUSIVE, "clusters_strings": [[[word] for word in each] for each in WORDS]},
        {"text": TEXT, "tokens": TOKENS, "clusters": INCLUSIVE},
        {"tokens": TOKENS, "clusters": INCLUSIVE},
        {"tokens": TOKENS, "clusters": EXCLUSIVE, "clusters_strings": WORDS},
        {"text": TEXT, "tokens": TOKENS, "clusters": CHARACTERS},
        {"text": TEXT, "clusters": WORDS},
    ],
)
def test_each_way_of_counting(tmp_path, name, record):
    found, corpus = read(saved(tmp_path, {"doc_key": "d"} | record, name=name))
    assert (found, corpus.notes) == ("fastcoref", {})
    assert mentions(corpus.documents[0]) == [("Zoë", "d/0"), ("firm", "d/1"), ("she", "d/0"), ("it", "d/1")]
    assert (corpus.documents[0].text == TEXT) == (record.get("text") == TEXT)


def test_what_is_left_out_or_in_doubt_is_noted(tmp_path):
    corpus = read(saved(tmp_path, {"tokens": TOKENS, "clusters": [[[0, 1], None]]}))[1]
    assert [words for words, _ in mentions(corpus.documents[0])] == ["Zoë 's"]
    assert list(corpus.notes) == [
        "files whose spans could be counted in several ways, read as tokens with an inclusive end",
        "mentions without offsets (null), left out",
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (CHARACTERS, "item 1: has no `text` or `tokens`"),
        ({"text": TEXT, "clusters": [[[30, 99]]]}, r"line 1: \[30, 99\] is no span"),
        ({"text": TEXT, "clusters": [[[0, 5]]], "clusters_strings": [["Zoë"]]}, "is \"Zoë's\" and not 'Zoë'"),
        ({"text": "Al met Bo and he said he left", "clusters": [["Al", "he"]]}, "'he' 2 times.*as_strings=False"),
    ],
)
def test_clusters_that_cannot_be_placed_are_refused(tmp_path, record, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, record))


def test_reading_it_as_documents_warns_or_refuses_and_gives_the_same_ids(tmp_path):
    notes, file = [], saved(tmp_path, *[{"text": TEXT, "clusters": CHARACTERS}] * 2)
    ids = [each.id for each in read_documents(file, Reading(note=notes.append))]
    assert (ids, "`pairedrl convert`" in notes[0]) == ([each.id for each in read(file)[1].documents], True)
    with pytest.raises(InputError, match="line 1: is in the format fastcoref; `pairedrl convert`"):
        list(read_documents(saved(tmp_path, {"text": TOKENS, "clusters": EXCLUSIVE})))


@given(
    st.lists(
        st.tuples(st.text("ab.é😀", min_size=1), st.sampled_from(["", " ", "\n\n", "\u00a0"])), min_size=5, max_size=5
    ),
    st.lists(st.lists(st.integers(0, 4), min_size=2, max_size=2).map(sorted), max_size=4),
)
def test_token_spans_lie_on_their_words_in_the_written_text(tmp_path_factory, tokens, spans):
    spans = [[0, 0], *spans]
    record = {"text": "".join(map("".join, tokens)), "tokens": [word for word, _ in tokens], "clusters": [spans]}
    found = only_document(saved(tmp_path_factory.mktemp("fastcoref"), record))
    expected = ["".join(map("".join, tokens[first : last + 1])).strip() for first, last in spans]
    assert sorted(words for words, _ in mentions(found)) == sorted(expected)
