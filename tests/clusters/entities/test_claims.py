"""A name claims the row of the user's table that it fits, and never that of a namesake."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairedrl.clusters.entities.claims import claimed
from pairedrl.clusters.ids import Births
from pairedrl.clusters.tables import DRAFTS
from pairedrl.pipeline.entities_file import read_entities
from pairedrl.storage import Location
from pairedrl.storage.tables import rows_of


@pytest.fixture
def claim(tmp_path):
    """Takes a row and one document's clusters of "TEXT/TYPE/FACTS". It gives each mention's cluster and `known_id`."""

    def run(row, *clusters):
        record = dict(zip(["id", "name", "type", "aliases"], ["7", *row], strict=False))
        pq.write_table(read_entities([record]).keyed, tmp_path / "table")
        mentions = []
        for cluster in clusters:
            shared = {"doc_id": "a", "topic_id": "t", "kind": "entity", "cluster_id": f"a:m{len(mentions)}"}
            for each in cluster:
                said = dict(zip(["text", "type", "facts"], each.split("/"), strict=False))
                mentions.append(shared | said | {"mention_id": f"m{len(mentions)}"})
        rows = claimed(pa.Table.from_pylist(mentions, DRAFTS), 0, (), Location.of(tmp_path / "table"), Births())
        return list(rows_of(rows, "cluster_id", "known_id"))

    return run


@pytest.mark.parametrize(
    ("row", "mention", "fits"),
    [
        ("Acme Corp.,company", "Acme/organization", True),
        ("International Business Machines,org,IBM|Big Blue", "Big Blue/organization", True),
        ("Moody's,org", "Moody's/organization", True),
        ("Wal-Mart Stores,,Wal-Mart", "Walmart/organization", True),
        ("Lech Wałęsa,person", "President Lech Walesa/person", True),
        ("William J. Clinton,person", "Bill Clinton/person", True),
        ("Bob Corker,", "Robert P. Corker/person", True),
        ("Jo Ames,person", "Jo Ames", True),
        ("Morgan Stanley,organization", "Morgan Stanley", True),
        ("United States,place", "U.S./place", True),
        ("White House,organization", "the White House/place", True),
        ("Jo Ames,person,Ames", "Ames/person", True),
        ("Jo Ames,person", "Ames/person", False),
        ("Jo Ames,person", "Lena Ames/person", False),
        ("Jo Ames,organization", "Jo Ames/person", False),
        ("John Smith Jr.,person", "John Smith/person", False),
        ("George W. Bush,person", "George H. W. Bush/person", False),
        ("Georgia Inc,organization", "Georgia/place", False),
        ("Bank of America,organization", "Bank of Latin America/organization", False),
    ],
)
def test_a_name_fits_a_row(row, mention, fits, claim):
    assert claim(row.split(","), [mention]) == [("a:m0", "7" if fits else None)]


@pytest.mark.parametrize("name", ["Ames, Jo", "AMES, Jo B.", "Ames, Jo, Jr.", "Ames, Jo Jr", "Jo Ames, Jr."])
@pytest.mark.parametrize("type", ["person", None])
def test_a_surname_may_come_first(name, type, claim):
    assert claim([name, type], ["Jo Ames Jr/person" if "Jr" in name else "Jo Ames/person"]) == [("a:m0", "7")]


def test_a_row_needs_no_generation_if_the_articles_also_leave_it_out(claim):
    assert claim(["Jo Ames"], ["Jo Ames III/person", "Jo Ames/person"]) == [("a:m0", "7")] * 2


def test_a_surname_does_not_go_to_a_pair_of_surnames(claim):
    assert claim(["Ann Bell", "person", "Bell"], ["Ames-Bell/person"], ["Bell/person"])[1] == ("a:m1", "7")


@pytest.mark.parametrize(
    ("surname", "expected"),
    [
        ("Bell/person", ("a:m0", None)),
        ("Mr Bell/person/sex:m", ("a:m0", None)),
        ("Mrs Bell/person/sex:f", ("a:m2", "7")),
    ],
)
def test_a_surname_in_a_cluster_of_its_own_goes_back_to_its_documents_person(surname, expected, claim):
    found = claim(["Ann Bell", "person", "Bell"], ["Tom Bell/person", "he/person"], [surname, "the mayor/person"])
    assert found == [("a:m0", None)] * 2 + [expected] * 2
