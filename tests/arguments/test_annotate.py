import pytest

from pairedrl import Resolver
from pairedrl.arguments.annotate import map_to_entities
from pairedrl.errors import ModelError
from pairedrl.runs.run import Run
from pairedrl.schema import Mention
from tests.builders import marked


def entity(start, end, type=None):
    return Mention(id=f"{start}-{end}", kind="entity", start=start, end=end, type=type)


def test_a_role_takes_the_first_overlapping_mention_of_a_fitting_type():
    entities = [
        entity(0, 4, "TIME_DATE"),
        entity(5, 9, "HUMAN_PART_PER"),
        entity(12, 18, "LOC_GEO"),
        entity(20, 24, "ORG"),
    ]
    roles = {"arg0": (0, 24), "loc": (3, 30), "time": (2, 30), "arg1": (10, 19)}
    assert map_to_entities(roles, entities) == {"arg0": (5, 9), "loc": (12, 18), "time": (0, 4)}


def test_among_nested_untyped_mentions_the_closest_fit_wins():
    assert map_to_entities({"loc": (0, 10)}, [entity(0, 3), entity(0, 10), entity(5, 10)]) == {"loc": (0, 10)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rained. The police [arrested] the mayor on Monday.", ["The police", "the mayor", "on Monday"]),
        ("It rained. The {police} [arrested] the {mayor} on {Monday}.", ["police", "mayor", "Monday"]),
    ],
    ids=["spans", "mapped to entities"],
)
def test_resolving_labels_roles_with_the_shipped_labeller(tiny_model, tmp_path, text, expected):
    Resolver.load(str(tiny_model.location)).resolve([marked("a", text)], arguments={"source": "labeller"}, out=tmp_path)
    run = Run.open(tmp_path)
    [document] = run.documents()
    [event] = [mention for mention in document.mentions if mention.kind == "event"]
    found = {role: document.text[start:end] for role, (start, end) in event.arguments.items()}
    assert found == dict(zip(("arg0", "arg1", "time"), expected, strict=True))
    assert run.manifest.role_coverage == {"arg0": 1, "arg1": 1, "loc": 0, "time": 1}


def test_the_labeller_takes_its_encoder_from_the_named_folder(tiny_model, tiny_encoder, tmp_path):
    resolver = Resolver.load(str(tiny_model.location))
    for folder, fault in ((tiny_encoder, "trained over other weights"), (tmp_path / "absent", "not a local folder")):
        with pytest.raises(ModelError, match=fault):
            resolver.resolve([marked("a", "It [fell].")], arguments={"source": "labeller", "encoder": str(folder)})
