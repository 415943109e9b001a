import pyarrow as pa
import pytest

from pairedrl.clusters.entities.counts import count_entities, entities_of, total
from pairedrl.clusters.entities.naming import entity_clusters


def table(*clusters, type="person"):
    """Each is its document's letter, and then its wordings."""
    rows = (
        {
            "kind": "entity",
            "topic_id": "t",
            "cluster_id": str(number),
            "entity_id": "e",
            "doc_id": doc_id,
            "text": text,
            "type": type,
        }
        for number, (doc_id, *texts) in enumerate(clusters)
        for text in texts
    )
    return pa.Table.from_pylist(list(rows))


@pytest.mark.parametrize(
    ("clusters", "sought"),
    [
        ([("a", "Ames"), ("b", "Jo Ames")], "jo ames"),
        ([("a", "Ames"), ("b", "Jo Ames"), ("c", "Lena Ames")], None),
        ([("a", "Ames"), ("b", "Jo Ames"), ("a", "Lena Ames")], "lena ames"),
        ([("a", "Mrs Ames"), ("a", "Jo Ames", "he")], None),
        ([("a", "Hu"), ("a", "Hu Jintao")], "hu jintao"),
        ([("a", "Hu"), ("b", "Hu Jintao")], None),
        ([("a", "the president", "he", "Jo Ames")], "jo ames"),
        ([("a", "the president", "he")], None),
    ],
)
def test_a_short_name_stands_for_a_full_one_only_on_evidence(clusters, sought):
    assert next(entity_clusters(table(*clusters))).sought == sought


def test_an_acronym_stands_for_the_name_in_its_topic():
    clusters = ("a", "the IAEA"), ("b", "the International Atomic Energy Agency")
    assert next(entity_clusters(table(*clusters, type="organization"))).sought == "international atomic energy agency"


def test_a_country_keeps_its_name_among_its_pronouns_and_its_capital():
    rows = [
        table(("a", "we", "we", "our")),
        table(("a", "Russia", "Russia", "Moscow", "Moscow", "Moscow"), type="place"),
    ]
    assert next(entity_clusters(pa.concat_tables([rows[0], rows[1].slice(0, 2)]))).sought == "russia"
    assert next(entity_clusters(rows[1])).sought == "russia"


def test_an_entity_goes_by_its_full_name_or_else_by_a_description():
    named = table(("a", "Obama", "Obama", "he"), ("b", "President Barack Obama"))
    assert entities_of(total(count_entities(named))).to_pylist() == [
        {"entity_id": "e", "name": "Barack Obama", "names": ["Barack Obama", "Obama"], "type": "person"}
        | {"mentions": 4, "documents": 2, "topics": 1}
    ]
    assert entities_of(total(count_entities(table(("a", "he", "he", "the mayor")))))["names"].to_pylist() == [
        ["the mayor"]
    ]
    assert not total(count_entities(named), count_entities(named, -1))
