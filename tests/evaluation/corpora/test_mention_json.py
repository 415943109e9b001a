import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError
from tests.evaluation.corpora.files import ids, mentions, only_document, read, write

FLOOD, FAIR = ["The", "Great", "Flood", "and", "the", "fair", "."], ["After", "the", "flood", "it", "closed"]


def wec(page, context, numbers, chain, **fields):
    words = " ".join(context[number] for number in numbers)
    return {
        "coref_chain": chain,
        "doc_id": page,
        "mention_context": context,
        "tokens_number": numbers,
        "tokens_str": words,
        "topic_id": -1,
    } | fields


def cattan(name, numbers, words, cluster):
    return {
        "doc_id": "4_1ecb.xml",
        "m_id": name,
        "sentence_id": "1",
        "tokens_ids": numbers,
        "tokens": words,
        "cluster_id": cluster,
    }


def saved(files):
    return {name: json.dumps(content, indent=2) for name, content in files.items()}


TOKENS = [
    [0, 1, "Title", False],
    [1, 2, "Mira", True],
    [1, 3, "checked", True],
    [1, 5, "herself", True],
    [1, 6, "in", True],
]
EVENTS, ENTITIES = [cattan("1", [3, 6], "checked in", 7)], [cattan("2", [2], "Mira", 7), cattan("3", [5], "herself", 7)]
CATTAN = saved(
    {
        "dev.json": {"4_1ecb.xml": TOKENS, "4_2ecb.xml": TOKENS[:1]},
        "dev_events.json": EVENTS,
        "dev_entities.json": ENTITIES,
        "dev_mixed.json": EVENTS + ENTITIES,
    }
)


def test_wec_gathers_the_paragraphs_of_a_page(tmp_path):
    train = [
        wec("Ely", FAIR, [2], 5, sent_id=4),
        wec("Ely", FLOOD, [1, 2], 5),
        wec("Ely", FLOOD, [5], 6),
        wec("Ouse", FAIR, [2], 5),
    ]
    files = {
        "Train_Event_gold_mentions.json": train,
        "Dev_Event_gold_mentions_validated.json": [wec("Ely", FAIR, [4], 9)],
    }
    name, corpus = read(write(tmp_path, saved(files | {"All_Event_gold_mentions_unfiltered.json": train})))
    assert (name, ids(corpus)) == ("mention-json", {"train": ["Ely#train", "Ouse"], "dev": ["Ely"]})
    page = corpus.splits["train"][0]
    assert page.text == "The Great Flood and the fair .\nAfter the flood it closed"
    assert mentions(page, "event") == [("Great Flood", "5"), ("fair", "6"), ("flood", "5")]


@pytest.mark.parametrize("source", ["", "dev.json"])
def test_mentions_beside_a_table_of_tokens(tmp_path, source):
    first, second = read(write(tmp_path, CATTAN) / source)[1].splits["dev"]
    assert (first.id, first.gold_subtopic, second.mentions) == ("4_1ecb", "4ecb", [])
    assert [first.text[start:end] for start, end in first.annotated] == ["Mira checked herself in"]
    assert mentions(first, "entity") == [("Mira", "7"), ("herself", "7")]
    assert [first.text[start:end] for start, end in first.mentions[1].meta["pieces"]] == ["checked", "in"]
    assert mentions(read(tmp_path / "dev_events.json")[1].documents[0]) == [("checked herself in", "7")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("dev_events.json", EVENTS, "item 1: .* its words must be in a file beside this one"),
        ("dev.json", {"d": TOKENS}, "holds words but no mentions"),
        ("a_mixed.json", EVENTS, "mixes events and entities"),
        ("a.json", [wec("d", FAIR, [1], 1, tokens_number=[9])], r"item 1: its context has no words numbered \[9\]"),
        ("a.json", [wec("d", FAIR, [1], 1, tokens_number=[2])], "are 'flood', not 'the'"),
        ("a.json", [wec("d", FAIR, [1], 1), {"doc_id": "d"}], "item 2: coref_chain: Field required"),
    ],
)
def test_mentions_that_cannot_be_placed_are_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, saved({name: content})) / name)


def test_clusters_that_passed_through_pandas(tmp_path):
    records = [wec("d", FAIR, [number], chain) for number, chain in enumerate([5, 5.0, float("nan"), ""])]
    found = only_document(write(tmp_path, saved({"events.json": records})))
    assert [cluster for _, cluster in mentions(found)] == ["5", "5", None, None]


def test_the_only_table_of_tokens_may_have_any_name(tmp_path):
    write(tmp_path, saved({"docs.json": {"4_1ecb.xml": TOKENS}, "events.json": [cattan("1", [3, 4], "checked ", 7)]}))
    assert mentions(only_document(tmp_path)) == [("checked", "7")]


def test_the_kind_comes_from_the_name_or_the_flag(tmp_path):
    write(tmp_path, saved(dict.fromkeys(("a.json", "entity_mentions.json"), [wec("d", FAIR, [2], 1)])))
    found = only_document(tmp_path / "a.json", kind="entity"), only_document(tmp_path / "entity_mentions.json")
    assert [each.mentions[0].kind for each in found] == ["entity", "entity"]
    with pytest.raises(ConfigError, match="says that it holds entity mentions"):
        read(tmp_path / "entity_mentions.json", kind="event")
    with pytest.raises(InputError, match="is in the format mention-json; `pairedrl convert`"):
        list(read_documents(tmp_path / "a.json"))


CONTEXT = st.lists(st.text('ab"é😀', min_size=1, max_size=2), min_size=3, max_size=3)


@given(
    st.lists(st.tuples(st.sampled_from("de"), CONTEXT, st.integers(0, 2), st.integers(1, 3)), min_size=1, max_size=6)
)
def test_every_mention_lies_on_its_words(tmp_path_factory, rows):
    records = [
        wec(page, words, [0, 1, 2][at : at + size], n, mention_id=1) for n, (page, words, at, size) in enumerate(rows)
    ]
    corpus = read(write(tmp_path_factory.mktemp("wec"), saved({"events.json": records})))[1]
    found = [(each.id, *mention) for each in corpus.documents for mention in mentions(each)]
    assert sorted(found) == sorted((each["doc_id"], each["tokens_str"], str(each["coref_chain"])) for each in records)
