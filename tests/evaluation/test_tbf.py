import pytest

from pairedrl.errors import InputError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.evaluation.formats.tbf import read_tbf, read_token_table
from pairedrl.evaluation.formats.tbf_writer import render_tbf
from pairedrl.schema import Document, Mention
from pairedrl.storage import Location

VALID = "#BeginOfDocument d\ns\td\tE1\t9,12;0,4\tmade way\tMove\tActual\t0.5\ns\td\tE2\t20,24\tleft\tMove\tOther\n"
VALID += "@Coreference\tR1\tE1,E2\n@After\tR2\tE1,E2\n#EndOfDocument\n"


def read(tmp_path, content):
    (tmp_path / "a.tbf").write_bytes(content.encode())
    return read_tbf(Location.of(tmp_path / "a.tbf"))


@pytest.mark.parametrize("content", [VALID, "\ufeff" + VALID.replace("\n", "\t\r\n\r\n")])
def test_pieces_are_sorted_and_only_coreference_makes_clusters(tmp_path, content):
    [document] = read(tmp_path, content)
    assert [(each.id, each.spans, each.realis) for each in document.mentions] == [
        ("E1", ((0, 4), (9, 12)), "Actual"),
        ("E2", ((20, 24),), "Other"),
    ]
    assert document.clusters == [["E1", "E2"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no document"),
        (VALID * 2, "line 7: the document id 'd' is already used at line 1"),
        (VALID.replace("#EndOfDocument\n", ""), "line 1: the document has no #EndOfDocument"),
        (VALID.replace("20,24", "24,24"), "line 3: .* the end is exclusive"),
        (VALID.replace("20,24", "20"), "line 3: the span '20' is not `begin,end`"),
        (VALID.replace("20,24", "t4"), "line 2: .* is not token ids"),
        (VALID.replace("d\tE2", "e\tE2"), "line 3: the mention names document 'e'"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_the_readers_event_types_do_not_contradict_a_typed_key(tmp_path):
    (tmp_path / "key.tbf").write_text("#BeginOfDocument d\ns\td\tE1\t5,9\tleft\tMove\tActual\n#EndOfDocument\n")
    for name, expected in (("other", 1), ("Attack", 0)):
        mention = Mention(id="m1", kind="event", start=5, end=9, type=name)
        document = Document(id="d", text="Ames left.", mentions=[mention])
        (tmp_path / "ours.jsonl").write_text(document.to_json())
        (tmp_path / "ours.tbf").write_text(render_tbf([document], "event", []))
        assert ("NOT_ANNOTATED\tNOT_ANNOTATED" in (tmp_path / "ours.tbf").read_text()) == expected
        for ours in ("ours.jsonl", "ours.tbf"):
            assert evaluate(tmp_path / "key.tbf", tmp_path / ours).scores.bcub.f1 == expected


def test_the_valid_examples_are_read(public_data):
    folder = public_data / "tbf-examples"
    files = [file for file in folder.rglob("*.tbf") if file.parent.name != "wrong_format_tests"]
    first = {file.name: read_tbf(Location.of(file))[0].mentions[0] for file in files}
    assert len(first) == 11
    assert first["gold.tbf"].spans == ((4, 8), (13, 16))
    assert (first["TestA.key.tbf"].tokens, first["NewTest.key-resopnse.tbf"].tokens) == (("t1",), ("1",))
    tables = [read_token_table(Location.of(file)) for file in sorted(folder.rglob("*.tab"))]
    assert [table["t1"] for table in tables] == [(0, 4), (0, 4)]


def test_tbf_scores_as_its_conll_twin(public_data):
    folder = public_data / "tbf-examples/test_cases/conll_tests"
    for suffix in ("tbf", "conll"):
        assert evaluate(folder / f"TestA.key.{suffix}", folder / f"TestA_correct.response.{suffix}").scores.avg_f == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a_lot_wrong_relations.response", "line 4: unknown relation @Coref"),
        ("duplicate_mention_span_in_one_cluster.response", "line 4: 'E1' and 'E2' have the same span"),
        ("duplicated_mention_id.response", "line 4: the mention id 'E2' is already used"),
        ("invented_mention.response", "line 5: the relation names 'E4'"),
        ("loripsum", "line 1: outside any document"),
        ("miss_system_id.response", "line 2: a mention needs 7"),
        ("no_docid.response", "line 1: #BeginOfDocument has no document id"),
        ("no_header.response", "line 1: outside any document"),
        ("system_with_invented_token.response", "line 2: .* has no token t500"),
        ("transitive_not_resolved", "line 5: 'E1' is already in the cluster of line 4"),
    ],
)
def test_the_invalid_examples_are_refused(public_data, name, message):
    folder = public_data / "tbf-examples/test_cases/wrong_format_tests"
    with pytest.raises(InputError, match=message):
        evaluate(folder / "correct_example.key.tbf", folder / f"{name}.tbf")
