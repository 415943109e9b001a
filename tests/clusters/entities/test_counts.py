import pyarrow as pa

from pairedrl.clusters.entities.counts import count_entities, entities_of, total


def table(*documents, type="person"):
    """Each is its letter, and then its wordings of one entity."""
    fields = {"kind": "entity", "topic_id": "t", "entity_id": "e", "type": type, "name": None, "known_id": None}
    rows = [fields | {"doc_id": doc_id, "text": text} for doc_id, *texts in documents for text in texts]
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.string())))


def entity(*documents, **options):
    [row] = entities_of(total(count_entities(table(*documents, **options)))).to_pylist()
    return row


def test_an_entity_goes_by_its_full_name_or_else_by_a_description():
    assert entity(("a", "Obama", "Obama", "he"), ("b", "President Barack Obama")) == (
        {"entity_id": "e", "name": "Barack Obama", "names": ["Barack Obama", "Obama"], "type": "person"}
        | {"mentions": 4, "documents": 2, "topics": 1, "is_named": True, "known_id": None}
    )
    described = entity(("a", "he", "he", "the mayor"))
    assert (described["names"], described["is_named"]) == (["the mayor"], False)


def test_a_rare_wording_is_an_alias_only_if_it_is_a_form_of_the_name():
    assert entity(("a", *["Ida Voss"] * 60, "Voss", "Tom Cole"))["names"] == ["Ida Voss", "Voss"]


def test_counts_can_be_taken_out_again():
    rows = table(("a", "Obama", "he"), ("b", "Barack Obama"))
    assert not total(count_entities(rows), count_entities(rows, -1))
