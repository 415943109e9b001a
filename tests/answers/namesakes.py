"""A run whose entities share words, and the order in which `find` and the report must give them."""

import pyarrow as pa

from pairedrl.clusters.entities.counts import ENTITIES
from pairedrl.runs.run import Run
from tests.builders import marked
from tests.pipeline.invariants import LEMMA

KNOWN_ID = "=C:7 <img src=x onerror='window.hacked = 1'>"
_ENTITIES = [
    (["Joe Reed", "Reed", "Voss"], "person", True, 90, None),
    (["the Voss inquiry"], "other", False, 80, None),
    (["Don Voss", "Voss", "Clapper"], "person", True, 40, None),
    (["Mel Voss"], "person", True, 9, None),
    (["Voss Tower"], "place", True, 3, None),
    (["Ida Clapper"], "person", True, 2, KNOWN_ID),
    (["National Rifle Association", "NRA"], "organization", True, 2, None),
    (["NRA Foundation"], "organization", True, 3, None),
    (["FBI", "Federal Bureau of Investigation", "NRA"], "organization", True, 30, None),
    (["National Public Radio", "NRA"], "organization", True, 20, None),
    (["Federal Bureau of Investigation Academy"], "organization", True, 2, None),
    (["Islamic State", "ISIS"], "organization", True, 5, None),
    (["ISIS Watch"], "organization", True, 1, None),
    (["Meta", "Facebook"], "organization", True, 5, "Tower"),
    (["the Facebook post"], "other", False, 7, None),
    (["Driver"], "person", True, 1, None),
    (["Brave Captain Cole"], "person", False, 1, None),
]
"""Each has its names, its type, whether it is named, its documents and its known id."""
RANKINGS = {
    "Voss": ["Don Voss", "Mel Voss", "Voss Tower", "Joe Reed", "the Voss inquiry"],
    "Clapper": ["Ida Clapper", "Don Voss"],
    "NRA": ["National Rifle Association", "NRA Foundation", "FBI", "National Public Radio"],
    "Federal Bureau of Investigation": ["FBI", "Federal Bureau of Investigation Academy"],
    "ISIS": ["Islamic State", "ISIS Watch"],
    "Facebook": ["Meta", "the Facebook post"],
}


def write_run(folder):
    """Resolves a mention for each entity, and then writes the entities' own columns over those of the run."""
    LEMMA.resolve([marked(f"d{at}", f"{{thing{at}}} is here.") for at in range(len(_ENTITIES))], out=folder)
    for part in Run.open(folder).parts("entities"):
        rows = part.read_table().to_pylist()
        for row in rows:
            names, type, is_named, documents, known_id = _ENTITIES[int(row["name"].removeprefix("thing"))]
            row.update(name=names[0], names=names, type=type, is_named=is_named, documents=documents, known_id=known_id)
        part.write_table(pa.Table.from_pylist(rows, ENTITIES))
    return folder
