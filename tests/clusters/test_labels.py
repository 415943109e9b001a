import pyarrow as pa
import pytest

from pairedrl.clusters.summary import pairs_in, summarise
from pairedrl.clusters.tables import DRAFTS


@pytest.mark.parametrize(
    ("kind", "wordings", "label"),
    [
        ("entity", ["she", "she", "the banker", "the banker", "Ida Voss"], "Ida Voss"),
        ("entity", ["She", "She", "her", "The banker"], "The banker"),
        ("entity", ["Ida Voss", "Voss", "Voss"], "Voss"),
        ("entity", ["Police", "officers", "officers", "police"], "officers"),
        ("entity", ["the mayor of Leeds", "the mayor of Leeds", "Voss"], "Voss"),
        ("entity", ["Benjamin", "Benjamin", "Dr. Collins", "benjamin"], "Benjamin"),
        ("entity", ["the pirates", "the pirates", "Pirates"], "the pirates"),
        ("entity", ["the Gulf of Aden", "the Gulf of Aden", "Aden", "the gulf"], "the Gulf of Aden"),
        ("entity", ["us", "us", "US"], "US"),
        ("entity", ["He’s", "He’s", "all of it"], "all of it"),
        ("entity", ["he", "him", "him"], "him"),
        ("event", ["it", "it", "it", "Arrested", "arrest", "arrest"], "arrest"),
    ],
)
def test_a_label_is_a_name_else_a_noun_and_then_the_commonest(kind, wordings, label):
    texts = [*wordings, "it"]
    columns = {name: [value] * len(texts) for name, value in {"kind": kind, "topic_id": "t", "doc_id": "a"}.items()}
    columns |= {"mention_id": list(map(str, range(len(texts)))), "cluster_id": ["a:0"] * len(wordings) + ["other"]}
    columns |= dict.fromkeys(["type", "name"], pa.nulls(len(texts), pa.string()))
    no_pairs = pairs_in(DRAFTS.empty_table())
    assert summarise(pa.table(columns | {"text": texts}), no_pairs)["label"].to_pylist() == [label, "it"]
