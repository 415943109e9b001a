"""Entities across topics, in one job and over several."""

import pytest

from pairedrl.clusters.entities.linking import Found, joined
from tests.pipeline.invariants import LEMMA, groups, typed


def entities(out, *texts, added):
    """Each text is a document, with the topic before its colon. Gives the groups of several mentions."""
    documents = [typed(str(number), text[2:], topic=text[0]) for number, text in enumerate(texts)]
    result = LEMMA.resolve(documents[:1] if added else documents, out=out)
    for each in documents[1:] if added else ():
        result.add([each])
    return sorted(sorted(own) for own in groups(result, "entity_id") if len(own) > 1)


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["t:{the president/person} {the US/place}", "u:{the president/person} {United States/place}"],
            [["0:m1", "1:m1"]],
        ),
        (
            ["t:{Jo Ames/person}", "u:{Lena Ames/person}", "v:{Mayor Jo Ames/person}", "w:{Ames/person}"],
            [["0:m0", "2:m0"]],
        ),
        (
            ["t:{the Department of Justice/organization}", "u:{the Justice Department/organization}"],
            [["0:m0", "1:m0"]],
        ),
        (["t:{the Water Safety Board/organization}", "u:{the WSB/organization}"], [["0:m0", "1:m0"]]),
        (["t:{Norvik Foods Co./organization}", "u:{NORVIK FOODS/organization}"], [["0:m0", "1:m0"]]),
    ],
)
def test_the_forms_of_a_name_cross_topics_and_nothing_else_does(tmp_path, texts, expected, added):
    assert entities(tmp_path, *texts, added=added) == expected


def test_a_new_entity_gives_way_to_a_known_one_and_two_known_ones_stay_apart():
    labels = {"Tone": Found("new", False), "Ttwo": Found("known", True)}
    followers = [(Found("a", False), "Ttwo"), (Found("b", True), "Tone"), (Found("c", True), "Ttwo")]
    assert joined(followers, labels) == {"a": "known", "new": "b"}
