from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.tables import Tables
from pairedrl.schema import Document
from pairedrl.storage.hashing import key_of
from pairedrl.vocabulary import KINDS, ROLES
from tests.builders import marked

NAMES = st.none() | st.text(max_size=3)
VALUES = st.recursive(NAMES | st.integers() | st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3)
META = st.dictionaries(st.text(max_size=3), VALUES, max_size=2)


@st.composite
def documents(draw, name):
    text = draw(st.text(min_size=1, max_size=12))
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    fields = {"kind": st.sampled_from(KINDS), "type": NAMES, "cluster": NAMES, "meta": META}
    fields["arguments"] = st.dictionaries(st.sampled_from(ROLES), spans, max_size=2)
    mentions = [
        draw(st.fixed_dictionaries(fields)) | {"id": f"m{-number}", "start": start, "end": end}
        for number, (start, end) in enumerate(draw(st.lists(spans, max_size=3)))
    ]
    fields = {"topic": NAMES, "gold_topic": NAMES, "gold_subtopic": NAMES, "meta": META}
    fields["annotated"] = st.none() | st.lists(spans, max_size=2)
    fields["mentions"] = st.sampled_from([None, mentions])
    fields["sentences"] = st.sampled_from([None, [[0, len(text)]], *[[]] * (not mentions)])
    return Document.model_validate(draw(st.fixed_dictionaries(fields)) | {"id": name, "text": text})


@given(st.tuples(documents("b"), documents("a")))
def test_documents_come_back_from_their_tables_as_they_were(given):
    back = Tables.of(given, split=False).to_documents()
    assert [each.to_json() for each in back] == [each.to_json() for each in given]


def test_an_argument_names_the_entity_mention_that_fills_it():
    document = marked("a", "{Ames} [left] town.")
    document["mentions"][1]["arguments"] = {"arg0": [0, 4], "loc": [10, 14]}
    arguments = Tables.of([Document.model_validate(document)]).arguments
    assert arguments["filler"].to_pylist() == [key_of("a", "m0"), None]
