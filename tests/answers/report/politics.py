"""Writes a run of invented articles with the mistakes that a reader would mark."""

from pairedrl import Resolver
from pairedrl.clusters.tables import names_of
from pairedrl.runs.run import Run
from tests.builders import marked

WHITE_HOUSE, HOUSE, AMES, REED = "bill-1:m0", "bill-1:m4", "bill-3:m0", "bill-3:m4"
"""These are the first mentions of their names. The model puts the first two in one entity."""
HOUSES = 81
"""So many mentions are worded "the House". All but one are in the article `bill-2`."""
_VOTES = " ".join(f"In round {number}, {{the House}} sat." for number in range(HOUSES - 1))
_ARTICLES = {
    "bill-1": "{White House} aides [met]. {White House} staff [met] again. {The House} [voted]. {House} clerks left.",
    "bill-2": f"{{White House}} lawyers watched the [ballot]. {_VOTES}",
    "bill-3": "{Nora Ames} spoke. {Nora Ames} won. {Ames} lost. {Ames} slept. {Tom Reed} lost too. {Tom Reed} wept.",
    "bill-4": " ".join(f"On day {number}, {{White House}} doors opened." for number in range(100)),
    "fair-1": "{Nora Ames} came. {Ames} ate. {Congress} [voted] late. A [ballot] was held.",
    "fair-2": "{Congress} [gathered] at the end of a long day, on which the fair had many more guests than before.",
    "farm-1": "{Ames} is a firm that keeps sheep on a hill above the town, and has nothing to do with the mayor.",
}


def article(id, text):
    topic = id.partition("-")[0]
    document = marked(id, text, topic=topic, title=f"The {topic}")
    for mention in (each for each in document["mentions"] if each["kind"] == "entity"):
        words = document["text"][mention["start"] : mention["end"]]
        mention["type"] = "organization" if topic == "farm" or words.endswith(("House", "Congress")) else "person"
    return document


def write_run(folder):
    Resolver.load("lemma").resolve([article(*each) for each in _ARTICLES.items()], out=folder)
    return folder


def group_of(run, name):
    """Returns the names of all mentions in the entity or event of this one."""
    table = Run.open(run).clusters()
    rows = zip(names_of(table).to_pylist(), table.to_pylist(), strict=True)
    groups = {each: row["entity_id"] or row["cluster_id"] for each, row in rows}
    return {each for each, group in groups.items() if group == groups[name]}
