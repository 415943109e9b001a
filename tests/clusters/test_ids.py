"""An id keeps its meaning when groups split and merge."""

from collections import defaultdict
from functools import partial

import pyarrow as pa
import pytest

from pairedrl import Resolver
from pairedrl.clusters.ids import Succession, changed_overlaps, count_overlaps
from pairedrl.pipeline.steps import NEAREST_TO_ADDED
from pairedrl.storage.tables import rows_of
from tests.pipeline.invariants import LEMMA, assert_is_whole, ids, typed

ANN, TOM = "person Ann Bell", "person Tom Reed"


def handed_on(*overlaps):
    """Takes an old id, a label, a typed name and a count for each overlap. Document "a" is older than "b"."""
    olds, labels, names = zip(*(each[:3] for each in overlaps for _ in range(each[3])), strict=True)
    counts = count_overlaps(*(pa.chunked_array([each], pa.string()) for each in (olds, labels, names)))
    succession = Succession({}, 9, lambda documents: {each: ord(each) for each in documents})
    found = succession.ids(changed_overlaps(lambda: [counts[:1], counts[1:]]), lambda names: {})
    return {label: found.get(label, label) for label in labels}, {old: to[0] for old, to in succession.aliases.items()}


def test_in_a_split_the_id_stays_with_its_name_though_the_other_part_is_larger():
    parts = ("a:1", "x:1", ANN, 10), ("a:1", "x:1", None, 2), ("a:1", "y:1", TOM, 3), ("a:1", "y:1", None, 20)
    assert handed_on(*parts) == ({"x:1": "a:1", "y:1": "y:1@9"}, {})


def test_a_persons_name_is_the_commonest_in_full_whatever_its_spelling():
    parts = ("a:1", "x:1", ANN, 2), ("a:1", "x:1", "organization ANN BELL", 2), ("a:1", "y:1", TOM, 3)
    assert handed_on(*parts, ("a:1", "y:1", "person Reed", 20))[0]["x:1"] == "a:1"


def test_a_part_with_most_of_the_name_keeps_the_id_though_another_of_its_names_now_leads():
    long, short = "organization Varden Globe", "organization Globe"
    assert handed_on(("a:1", "x:1", long, 8), ("a:1", "x:1", short, 9), ("a:1", "y:1", long, 2))[0]["x:1"] == "a:1"


@pytest.mark.parametrize(("older", "stays"), [(None, "b:1"), (TOM, "b:1"), ("person Bell", "a:1"), (ANN, "a:1")])
def test_in_a_merge_the_older_id_stays_only_if_it_had_a_form_of_the_name(older, stays):
    [retired] = {"a:1", "b:1"} - {stays}
    assert handed_on(("a:1", "x:1", older, 2), ("b:1", "x:1", ANN, 3)) == ({"x:1": stays}, {retired: stays})


def test_an_id_is_retired_where_another_name_would_take_it_over():
    found = handed_on(("a:1", "x:1", ANN, 9), ("a:1", "y:1", TOM, 5), ("b:1", "y:1", "person Jo Ames", 1))
    assert found == ({"x:1": "a:1", "y:1": "y:1@9"}, {"b:1": "y:1@9"})


def test_new_mentions_take_no_id_away():
    assert handed_on(("a:1", "x:1", ANN, 1), (None, "x:1", TOM, 5)) == ({"x:1": "a:1"}, {})


def test_under_correct_a_cluster_and_its_entity_keep_their_ids_on_their_name(tmp_path):
    """The model takes all with one surname for one. The mention that the ids are made from is the other person's."""
    tom, ann = "{Tom Bell/person} came. " + "{Bell/person} ran. " * 5, "{Ann Bell/person} won. " * 2
    result = LEMMA.resolve([typed("a", tom, topic="t"), typed("b", ann, topic="t")], out=tmp_path)
    before = {key: ids(result, key)["b:m0"] for key in ("cluster_id", "entity_id")}
    assert result.entities["name"].to_pylist() == ["Ann Bell"]
    result.correct([("a:m0", "b:m0", "different")])
    for key, id in before.items():
        assert {name for name, each in ids(assert_is_whole(tmp_path), key).items() if each == id} == {"b:m0", "b:m1"}
    assert set(ids(result.correct(take_back=1), "entity_id").values()) == {before["entity_id"]}


def test_under_correct_an_older_description_is_retired_to_the_name_until_that_is_taken_back(tmp_path):
    result = LEMMA.resolve([typed("a", "{The mayor/person} won.", topic="t")], out=tmp_path)
    before = ids(result.add([typed("b", "{Ann Bell/person} won.", topic="t")]), "entity_id")
    assert set(ids(result.correct([("a:m0", "b:m0", "same")]), "entity_id").values()) == {before["b:m0"]}
    assert result.current_id("a:m0") == "b:m0" and ids(result.correct(take_back=1), "entity_id") == before


def test_under_a_repeated_resolve_an_entity_keeps_its_id_on_its_name(tmp_path):
    texts = {"a": "{Tom Bell/person} came.", "b": "{Ann Bell/person} won. " * 2, "c": "{Bell/person} ran. " * 5}
    documents = [typed(id, text, topic="t") for id, text in texts.items()]
    result = LEMMA.resolve(documents, out=tmp_path).add([typed("z", "It [rained].", topic="z")])
    [id] = result.entities["entity_id"].to_pylist()
    documents[1]["topic"] = "u"
    entities = ids(LEMMA.resolve(documents, out=tmp_path), "entity_id")
    assert entities["b:m0"] == id != entities["a:m0"] == entities["c:m0"]
    assert_is_whole(tmp_path)


_FEED = [
    {
        "vote": "{Ann Bell/person} won. {The mayor/person} left {the Varden Globe/organization}.",
        "fair": "{Reed/person} ate.",
    },
    {"vote": "{Tom Bell/person} lost in {the Orlanth Globe/organization}. " * 3, "guns": "{The NRA/organization} met."},
    {
        "vote": "{Tom Bell/person} spoke to {the Orlanth Globe/organization}. {Bell/person} left. " * 2,
        "fair": "{Jo Reed/person} paid.",
        "guns": "{The National Rifle Association/organization} sued {Ann Bell/person}. " * 2,
    },
    {"fair": "{Lena Reed/person} sang. " * 5, "guns": "{The National Restaurant Association/organization} met. " * 5},
]
"""Each day has an article by topic. A later name is like an earlier one, and is used more often."""


@pytest.fixture
def resolve_eagerly(tiny_model, random_reader, tmp_path):
    """Resolves on a budget at a threshold of 0, where the scores would join all of a topic."""
    settings = {"reader": random_reader.name, "candidates": "doubtful", "passes_per_sentence": 0}
    return partial(Resolver.load(tiny_model.name).resolve, out=tmp_path, thresholds={"entity": 0}, **settings)


def test_under_add_an_entity_never_comes_to_mean_another(resolve_eagerly, tmp_path):
    first, *days = (
        [typed(f"{topic}-{day}", text, topic=topic) for topic, text in texts.items()] for day, texts in enumerate(_FEED)
    )
    result, meanings = resolve_eagerly(first), defaultdict(set)
    for day in days:
        before = dict(rows_of(result.entities, "entity_id", "name"))
        after = dict(rows_of((result := result.add(day)).entities, "entity_id", "name"))
        for id, name in before.items():
            meanings[name].add(after[result.current_id(id)])
    fuller = {"Reed": "Jo Reed", "NRA": "National Rifle Association"}
    assert all(later <= {name, fuller.get(name)} for name, later in meanings.items()), meanings
    assert {"Ann Bell", "Tom Bell", "Varden Globe", "Orlanth Globe", "Lena Reed"} <= set(after.values())
    assert_is_whole(tmp_path)


@pytest.mark.parametrize(("name", "joins"), [("Tom Reed", False), ("Bell", True)])
def test_a_cluster_keeps_its_name_though_add_compares_only_its_descriptions(resolve_eagerly, tmp_path, name, joins):
    known = [typed(f"d{at}", f"{{The driver/person}} crashed {at}.", topic="t") for at in range(NEAREST_TO_ADDED)]
    result = resolve_eagerly([*known, typed("z", "{Ann Bell/person} grew tulips.", topic="t")])
    [ann] = result.entities["entity_id"].to_pylist()
    result.add([typed("new", f"{{{name}/person}} crashed. {{{name}/person}} fled.", topic="t")])
    result = assert_is_whole(tmp_path)
    assert dict(rows_of(result.entities, "entity_id", "name"))[ann] == "Ann Bell"
    assert (ids(result)["new:m0"] == ids(result)["z:m0"]) == joins
