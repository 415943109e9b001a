import random

import numpy as np
import pyarrow as pa

from pairedrl.clusters.entities import linking
from pairedrl.clusters.entities.linking import NamedCluster, link_block, packed
from pairedrl.clusters.entities.parting import part_by_name
from pairedrl.clusters.tables import DRAFTS
from pairedrl.storage.tables import with_columns
from tests.pipeline.invariants import LEMMA, groups, typed


def entities(*texts):
    """Each text is a document, with the topic before its colon. Gives the groups of several mentions."""
    documents = [typed(str(number), text[2:], topic=text[0]) for number, text in enumerate(texts)]
    return sorted(sorted(own) for own in groups(LEMMA.resolve(documents), "entity_id") if len(own) > 1)


def test_names_cross_topics_and_descriptions_do_not():
    texts = [
        f"{topic}:{{the president/person}} {{the police/organization}} {{{name}/place}}"
        for topic, name in (("t", "the US"), ("u", "United States"))
    ]
    assert entities(*texts) == [["0:m2", "1:m2"]]


def test_two_people_with_one_surname_stay_apart_and_a_bare_one_needs_its_own_topic():
    texts = (
        "t:{Jo Ames/person}",
        "u:{Lena Ames/person}",
        "v:{Mayor Jo Ames/person}",
        "w:{Ames/person}",
        "x:{Ames/person}",
    )
    assert entities(*texts) == [["0:m0", "2:m0"]]


def named(number, key, sort="person", vector=None):
    vector = vector and packed(np.array([vector]))
    return NamedCluster("block", f"c{number}", f"e{number}", True, sort, [key], 1, vector)


def test_the_vector_chooses_among_names_that_fit_and_parts_acronyms():
    clusters = [named(0, "george w bush", vector=[1, 0]), named(1, "george h w bush", vector=[0, 1])]
    clusters += [named(2, "george bush", vector=[0.1, 1]), named(3, "george w bush", vector=[-1, 0])]
    clusters += [
        named(4, "abc", "acronym", [1, 0]),
        named(5, "abc", "acronym", [0, 1]),
        named(6, "abc", "acronym", [1, 0.1]),
    ]
    for seed in range(3):
        found, _ = link_block([], random.Random(seed).sample(clusters, len(clusters)))
        assert [found[each.cluster_id].entity_id for each in clusters] == ["e0", "e1", "e1", "e0", "e4", "e5", "e4"]


def test_a_name_in_very_many_clusters_is_compared_with_a_few_members(monkeypatch):
    compared, cosine = [], linking._cosine
    monkeypatch.setattr(linking, "_cosine", lambda *two: compared.append(1) or cosine(*two))
    _, [entity] = link_block([], [named(number, "jo ames", vector=[1, 2]) for number in range(2000)])
    assert len(compared) <= 4 * 2000 and len(entity.vectors) == 4


def parted(texts, type, known=0):
    columns = {
        name: [value] * len(texts)
        for name, value in {"doc_id": "d", "kind": "entity", "cluster_id": "d:0", "type": type}.items()
    }
    draft = with_columns(pa.table(columns | {"mention_id": list(map(str, range(len(texts)))), "text": texts}), DRAFTS)
    return [int(id[2:]) for id in part_by_name(draft, known)["cluster_id"].to_pylist()]


def test_a_cluster_with_two_people_or_countries_is_split_and_its_known_members_stay():
    assert parted(["Tommy Sheridan", "he", "Gail Sheridan", "she", "Tommy", "Mrs Sheridan"], "person") == [
        0,
        0,
        2,
        2,
        0,
        0,
    ]
    assert parted(["Fouad Siniora", "Fuad Siniora", "Siniora"], "person") == [0, 0, 0]
    assert parted(["Canada", "Norway", "the country", "the US"], "place", known=2) == [0, 0, 0, 3]
