import pytest

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.storage import Location
from tests.evaluation.builders import conll, document, figures, jsonl, like_labels, mention, tbf

TEXT = "a b c d"


def words(name, *clusters, kind="event", **fields):
    """A mention on each word of TEXT; `...` leaves one out."""
    mentions = [mention(f"m{i}", 2 * i, 2 * i + 1, each, kind) for i, each in enumerate(clusters) if each is not ...]
    return document(name, TEXT, *mentions, **fields)


@pytest.fixture
def score(tmp_path):
    def run(key, response, **options):
        return evaluate(jsonl(tmp_path / "key.jsonl", *key), jsonl(tmp_path / "response.jsonl", *response), **options)

    return run


def test_the_whole_set_is_one_document_unless_asked(score):
    key, response = (
        [words("d", "x", "x", "y"), words("e", "x", "y")],
        [words("e", "1", "1"), words("d", "1", "1", None)],
    )
    labels = [0, 0, 1, 0, 1], [0, 0, 1, 0, 0]
    assert figures(score(key, response).scores) == like_labels(*labels)
    within = score(key, response, within_documents=True).scores
    assert figures(within) == like_labels(*labels, documents=[0, 0, 0, 1, 1])
    assert within.blanc.recall == pytest.approx((1 / 1 + 2 / 3) / 2)


def test_missing_mentions_and_one_sided_singletons_are_scored_and_named(score):
    key, response = [words("d", "x", "x", None)], [words("d", "x", "x", ..., "x")]
    result = score(key, response)
    assert figures(result.scores) == like_labels([0, 0, 1, -1], [0, 0, -1, 0])
    assert result.warnings == [
        "1 of the key's 3 mentions are not in the response and count as errors, such as 'c' at [4, 5] of 'd'",
        "the key has 1 singletons and the response has none; --no-singletons leaves them out on both sides",
        "1 of the response's 3 mentions are not in the key and count as errors, such as 'd' at [6, 7] of 'd'",
    ]
    without = score(key, [words("d", "x", "x")], singletons=False)
    assert (without.scores.avg_f, without.warnings) == (1, [])


def test_the_key_decides_which_documents_and_ranges_count(score):
    key = [words("d", "x", "x", annotated=[(0, 5)]), words("lacking", "x")]
    result = score(key, [words("d", "x", "x", "x", "x"), words("extra", "x")])
    assert figures(result.scores) == like_labels([0, 0, -1, 0], [0, 0, 0, -1])
    for cause in ("lacks 1 of the key's documents", "not in the key and not scored", "outside what the key annotates"):
        assert cause in " ".join(result.warnings)


def test_mentions_of_one_span_are_paired_by_id_and_others_by_span(score):
    key = document("d", TEXT, mention("p", 0, 1, "x"), mention("q", 0, 1, "y"), mention("r", 2, 3, "x"))
    response = document("d", TEXT, mention("q", 0, 1, "2"), mention("p", 0, 1, "1"), mention("other", 2, 3, "1"))
    assert score([key], [response]).scores.avg_f == 1


def test_two_kinds_are_summed_and_never_linked(score, tmp_path):
    key = [words("d", "x", "x", "y"), words("e", "x", "x", kind="entity")]
    response = [words("d", "x", "y", "y"), words("e", "x", "x", kind="entity")]
    assert figures(score(key, response).scores) == like_labels(
        [0, 0, 1, 0, 0], [0, 1, 1, 0, 0], documents=[0, 0, 0, 1, 1]
    )
    assert score(key, response, kind="entity").scores.conll_f1 == 1
    assert [section.kinds for section in score(key, response[1:]).sections] == [("entity",)]
    with pytest.raises(InputError, match="give --kind"):
        evaluate(jsonl(tmp_path / "key.jsonl", *key), conll(tmp_path / "r.conll", d="a:(1) b c d"))
    with pytest.raises(InputError, match="the key has no entity mentions"):
        score(key[:1], response, kind="entity")


def test_conll_blocks_are_scored_apart_as_the_reference_scorer_does(tmp_path):
    key = conll(tmp_path / "key.conll", d="a:(1) b:(1) c:(2) d", e="a:(1) b:(2) c d")
    expected = like_labels([0, 0, 1, 0, 1], [0, 0, 1, 0, 0], documents=[0, 0, 0, 1, 1])
    response = conll(tmp_path / "response.conll", e="a:(1) b:(1) c d", d="a:(1) b:(1) c:(2) d")
    assert figures(evaluate(key, response).scores) == expected
    result = evaluate(key, jsonl(tmp_path / "r.jsonl", words("d", "1", "1", "2"), words("e", "1", "1")))
    assert figures(result.scores) == expected
    assert result.warnings == ["the key's format scores each document alone, so 1 response clusters are split"]


def test_conll_with_a_span_in_two_clusters_equals_its_own_conversion(tmp_path):
    original = conll(tmp_path / "key.conll", d="a:(1) b:(2)|(1) c:(2) d:(2)")
    converted = jsonl(tmp_path / "key.jsonl", *read_corpus(Location.of(original))[1].documents)
    assert evaluate(original, converted).scores.avg_f == evaluate(converted, original).scores.avg_f == 1


@pytest.mark.parametrize("brackets", [("-LRB-", "-RRB-"), ("(", ")")])
def test_conll_tokens_align_with_running_text(tmp_path, brackets):
    rows = f"Ames:(1 's:1)|(2) firm {brackets[0]} it:(1) {brackets[1]} did n't say so , she:(2) said /."
    text = "Ames’s  firm (it)\r\ndidn't say so, she said."
    spans = [(0, 6, "1"), (4, 6, "2"), (14, 16, "1"), (text.index("she"), text.index(" said"), "2")]
    running = jsonl(tmp_path / "a.jsonl", document("d", text, *(mention(i, *span) for i, span in enumerate(spans))))
    tokens = conll(tmp_path / "a.conll", d=rows)
    for result in (evaluate(tokens, running), evaluate(running, tokens)):
        assert (result.scores.avg_f, result.warnings) == (1, [])


def test_tbf_tells_double_tags_apart_by_type(tmp_path):
    shot = [("E1", "0,4", "shot", "Life_Die"), ("E2", "0,4", "shot", "Conflict_Attack")]
    rest = [("E3", "5,9", "dead", "Life_Die"), ("E4", "10,14", "raid", "Conflict_Attack")]
    key = tbf(tmp_path / "key.tbf", "d", shot + rest, "E1,E3", "E2,E4")
    swapped = [("E1", "0,4", "shot", "conflict.attack"), ("E2", "0,4", "shot", "life.die")]
    assert evaluate(key, tbf(tmp_path / "r.tbf", "d", swapped + rest, "E2,E3", "E1,E4")).scores.avg_f == 1
    mistyped = tbf(tmp_path / "r.tbf", "d", [*shot, rest[0], ("E4", "10,14", "raid", "Life_Die")], "E1,E3", "E2,E4")
    assert figures(evaluate(key, mistyped).scores) == like_labels([0, 1, 0, 1, -1], [0, 1, 0, -1, 1])


def test_tbf_token_ids_need_their_table_to_meet_characters(tmp_path):
    key = tbf(tmp_path / "key.tbf", "d", [("E1", "t1", "a", "T"), ("E2", "t2", "b", "T")], "E1,E2")
    response = jsonl(tmp_path / "r.jsonl", words("d", "x", "x"))
    with pytest.raises(InputError, match="put d.tab beside it"):
        evaluate(key, response)
    (tmp_path / "d.tab").write_text("t1\ta\t0\t0\nt2\tb\t2\t2\n")
    assert evaluate(key, response).scores.avg_f == 1


def test_a_csv_as_a_spreadsheet_saves_it(tmp_path):
    table = tmp_path / "r.csv"
    table.write_text("Clusters\r\n\r\nDoc ID;Start;End;Cluster ID\r\nd;0;1;7\r\n;;;\r\nd; 2;3.0;7\r\n", "utf-16")
    key = jsonl(tmp_path / "key.jsonl", words("d", "x", "x"))
    assert evaluate(key, table).scores.avg_f == 1
    table.write_text("doc_id,start,end,cluster_id\nd,0,one,7\n")
    with pytest.raises(InputError, match="r.csv, line 2: start '0' and end 'one'"):
        evaluate(key, table)


def test_sides_that_cannot_be_aligned_are_refused(score, tmp_path):
    with pytest.raises(InputError, match="no document id in common"):
        score([words("d", "x")], [words("e", "x")])
    with pytest.raises(InputError, match="the text of document 'd' is not the one in"):
        score([words("d", "x")], [document("d", "quite another story", mention("m0", 0, 1))])
    with pytest.raises(InputError, match="its offsets count another text"):
        evaluate(conll(tmp_path / "k.conll", d="a , b:(1) c"), tbf(tmp_path / "r.tbf", "d", [("E1", "3,4", "b", "T")]))
