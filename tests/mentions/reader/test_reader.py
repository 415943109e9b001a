"""The shipped reader, on texts as users bring them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairedrl.documents.tables import Tables
from pairedrl.mentions.reader.folder import DEFAULT_READER, ReaderFolder
from pairedrl.mentions.reader.layout import WINDOW
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.schema import Document, Mention
from pairedrl.vocabulary import TYPES
from tests.builders import marked
from tests.mentions.reader.texts import readings

NEWS = (
    "Norvik Foods closed its plant in Ardwell on Monday. Greta Holm, who founded the company, said that she was sorry. "
    "The workers left their cars."
)


@pytest.fixture(scope="module")
def reader():
    return ReaderFolder.open(DEFAULT_READER)


def read(reader, text, **options):
    return readings(reader, [Document(id="a", text=text)], **options)[0]


def wordings(reading):
    return [reading.document.text[each.start : each.end] for each in reading.document.mentions]


def chain_of(reading, wording):
    """That of the last mention with these words."""
    words = wordings(reading)
    chain = dict(zip(words, reading.chains, strict=True))[wording]
    return [each for each, first in zip(words, reading.chains, strict=True) if first == chain]


def test_it_finds_nested_and_typed_mentions_and_links_pronouns(reader):
    reading = read(reader, NEWS)
    types = {
        words: (one.kind, one.type) for words, one in zip(wordings(reading), reading.document.mentions, strict=True)
    }
    expected = {"Norvik Foods": "organization", "Ardwell": "place", "Monday": "time", "Greta Holm": "person"}
    assert {words: types[words] for words in expected} == {words: ("entity", name) for words, name in expected.items()}
    assert (types["said"], types["closed"]) == (("event", "speech"), ("event", "other"))
    assert {"its", "its plant", "their", "their cars"} <= types.keys()
    assert chain_of(reading, "its") == ["Norvik Foods", "its", "the company"]
    assert chain_of(reading, "she")[0] == "Greta Holm" and chain_of(reading, "their") == ["The workers", "their"]
    assert np.allclose(np.linalg.norm(reading.vectors.astype(float), axis=1), 1, atol=0.01)


def test_a_name_in_the_first_paragraph_reaches_a_pronoun_several_windows_later(reader):
    filler = " ".join(f"Rain fell on farm {number} and the road was shut." for number in range(WINDOW // 4))
    reading = read(reader, f"Greta Holm opened the fair.\n{filler}\nHolm said that she was pleased.")
    assert chain_of(reading, "she") == ["Greta Holm", "Holm", "she"]


def test_a_noun_for_an_event_is_an_entity_too_only_when_asked(reader):
    text = "The explosion killed two workers. It was heard in Ardwell."
    plain, both = read(reader, text), read(reader, text, event_nouns=True)
    assert chain_of(plain, "It") == ["explosion", "It"] and "The explosion" not in wordings(plain)
    assert chain_of(both, "The explosion") == ["The explosion", "It"] and "explosion" in wordings(both)


def test_a_pronoun_for_people_never_becomes_an_event(reader):
    reading = read(reader, "The explosion was loud. He was heard in Ardwell. The strike, who began on Monday, ended.")
    text = reading.document.text
    assert {each.kind for each in reading.document.mentions if text[each.start : each.end] in ("He", "who")} == {
        "entity"
    }


def test_given_mentions_stay_as_they_are_in_any_order(reader):
    fields = marked("a", "{Greta Holm} [met] {the workers}. {She} thanked {them}.")
    fields["mentions"][0]["type"] = "boss"
    fields["mentions"].reverse()
    [reading] = readings(reader, [document := Document(**fields)])
    assert [each.model_copy(update={"type": None}) for each in reading.document.mentions[:-1]] == document.mentions[:-1]
    assert reading.document.mentions[-1].type == "boss"
    assert (reading.chains.tolist(), reading.antecedents.tolist()) == ([2, 4, 2, 3, 4], [2, 4, -1, -1, -1])
    assert reading.pronouns.tolist() == [True, True, False, False, False]


def test_boilerplate_and_markup_hold_no_mention(reader):
    footer = "Follow the Ardwell Times on Facebook."
    text = f"<p class='story'>Holm resigned.</p>\n{footer}"
    reading = read(reader, text, boilerplate={"a": [(len(text) - len(footer), len(text))]})
    assert wordings(reading) == ["Holm", "resigned"]


def test_a_reading_does_not_depend_on_the_other_documents_or_on_gold_clusters(reader):
    alone = read(reader, NEWS)
    beside = readings(reader, [Document(id="b", text="Holm resigned."), Document(id="a", text=NEWS)])[1]
    assert alone.document == beside.document and np.array_equal(alone.vectors, beside.vectors)
    gold = [each.model_copy(update={"cluster": "one"}) for each in alone.document.mentions]
    given = readings(reader, [alone.document, alone.document.model_copy(update={"id": "b", "mentions": gold})])
    assert np.array_equal(given[0].chains, given[1].chains)


def test_a_document_whose_mentions_come_in_pieces_reads_the_same(reader, monkeypatch):
    whole = read(reader, NEWS)
    monkeypatch.setattr("pairedrl.model.reader.MENTIONS_A_PIECE", 3)
    pieces = read(reader, NEWS)
    assert len(whole.document.mentions) > 6 and pieces.document == whole.document
    assert np.allclose(pieces.vectors, whole.vectors, atol=1e-3)


def test_each_mention_keeps_the_offsets_of_its_anchor(reader):
    given = Document(**marked("b", "{A reporter for the Post} [checked in]."))
    tables = Tables.of([Document(id="a", text=NEWS), given, Document(**marked("c", "[ ]"))])
    texts, rows = {"a": NEWS, "b": given.text}, ReaderUse(reader).read(tables).mentions.to_pylist()
    anchors = {
        text[row["start"] : row["end"]]: text[row["anchor_start"] : row["anchor_end"]]
        for row in rows
        if (text := texts.get(row["doc_id"]))
    }
    expected = {
        "Greta Holm": "Holm",
        "its plant": "plant",
        "A reporter for the Post": "reporter",
        "checked in": "checked",
    }
    assert {words: anchors[words] for words in expected} == expected and rows[-1]["anchor_start"] is None


def test_a_pronoun_that_becomes_an_event_is_read_as_one(reader):
    found = read(reader, "The explosion killed two workers. It was heard in Ardwell.")
    [given] = readings(reader, [found.document])
    row = wordings(found).index("It")
    assert found.document.mentions[row].kind == "event" and np.allclose(
        found.vectors[row], given.vectors[row], atol=1e-3
    )


def test_a_threshold_of_one_links_nothing(reader):
    assert (read(reader, NEWS, thresholds={"entity": 1, "event": 1}).antecedents == -1).all()


PIECES = ["Holm", " ", "\n", "she", "'s", '"', "(", ".", "😀", "\u200b", "<b>", "the fire", "U.S.", "é", "x" * 300]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.data())
def test_any_text_gives_whole_mentions_and_any_given_span_gets_a_row(reader, text, data):
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    chosen = data.draw(st.lists(spans, max_size=5)) if text else []
    mentions = [Mention(id=str(number), kind="entity", start=a, end=b) for number, (a, b) in enumerate(chosen)]
    found, given = readings(reader, [Document(id="a", text=text), Document(id="b", text=text, mentions=mentions)])
    Document.model_validate(found.document.model_dump())
    assert all(words == words.strip() and any(map(str.isalnum, words)) for words in wordings(found))
    assert all(each.type in TYPES[each.kind] for each in found.document.mentions)
    assert [[each.start, each.end] for each in given.document.mentions] == chosen
    for reading in (found, given):
        assert {len(each) for each in reading[1:]} == {len(reading.document.mentions)}
        assert np.array_equal(reading.chains[reading.chains], reading.chains) and np.isfinite(reading.vectors).all()
