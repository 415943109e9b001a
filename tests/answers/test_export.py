import csv
import json
import tracemalloc
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl import Resolver
from pairedrl.answers.export.files import SUFFIXES, export_run
from pairedrl.documents.formats.spreadsheet import guard, unguard
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.evaluation.formats.conll_writer import render_conll
from pairedrl.evaluation.formats.tbf_writer import render_tbf
from pairedrl.storage import Location
from tests.builders import pairedrl_here
from tests.evaluation.builders import document, figures, jsonl, like, mention

AWKWARD = [
    document(
        "#a (1), b",
        "They shot shot shot him.\r\n=1+1 was a counterattack 😀.",
        mention("twin 1", 5, 9, "die", type="Life.Die"),
        mention("twin,2", 5, 9, "attack", type="Conflict.Attack"),
        mention("crossing", 5, 14, "die"),
        mention("crossed", 10, 19, "attack"),
        mention("-formula", 26, 30),
        mention("part", 44, 50, "attack"),
        mention("over a break", 19, 27),
        meta={"source": "@wire", "tags": ["é"], "rank": -3},
    ),
    document("empty", ""),
    document("=b", "An attack; a man was shot.", mention("1", 3, 9, "attack"), mention("2", 21, 25, "die")),
]


def resolve(folder, documents, **settings):
    Resolver.load("lemma").resolve(documents, out=folder / "run", **{"topics": "none"} | settings)
    return jsonl(folder / "key.jsonl", *documents), folder / "run"


def without_comments(path):
    lines = path.read_text().split("\n")
    path.write_text("\n".join(line for line in lines if not line.startswith("#pairedrl")))
    return path


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return resolve(tmp_path_factory.mktemp("awkward"), AWKWARD)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return resolve(tmp_path_factory.mktemp("demo"), list(read_documents(files("pairedrl") / "demo/test.jsonl")))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_mentions_survive_every_format(awkward, tmp_path, suffix):
    key, run = awkward
    export_run(run, file := tmp_path / f"out{suffix}")
    for options in ({}, {"within_documents": True}, {"singletons": False}):
        expected, result = evaluate(key, run, **options), evaluate(key, file, **options)
        assert 0 < expected.scores.conll_f1 < 1
        assert (figures(result.scores), result.warnings) == (like(expected.scores), expected.warnings)
    assert evaluate(file, run).scores.avg_f == 1
    assert "@wire" in file.read_text()


MENTIONS = st.lists(st.tuples(st.integers(0, 8), st.integers(2, 5), st.sampled_from("xyz"), st.sampled_from("xyz")))


@given(st.lists(MENTIONS, min_size=1, max_size=3))
def test_any_overlapping_mentions_survive_conll_and_tbf(tmp_path_factory, drawn):
    def side(column):
        mentions = [[mention(i, m[0], m[0] + m[1], m[column]) for i, m in enumerate(each)] for each in drawn]
        return [document(f"d{number}", "ab c\n(d) é-fgh", *each) for number, each in enumerate(mentions)]

    folder = tmp_path_factory.mktemp("drawn")
    key = jsonl(folder / "key.jsonl", *side(2))
    expected = like(evaluate(key, jsonl(folder / "response.jsonl", *side(3))).scores)
    for name, content in (("a.conll", render_conll(side(3), [])), ("a.tbf", render_tbf(side(3), "event", []))):
        (folder / name).write_text(content)
        assert figures(evaluate(key, folder / name).scores) == expected


def test_what_other_tools_will_miss_is_said(awkward, tmp_path):
    assert "3 mentions share a span" in export_run(awkward[1], tmp_path / "a.conll").warnings[0]
    across, twins = export_run(awkward[1], tmp_path / "a.tbf").warnings
    assert "2 clusters have links across documents" in across
    assert "1 links join two mentions of one span" in twins


@pytest.mark.parametrize(("suffix", "old", "new"), [(".conll", "*\t(0)\n", "*\t(99)\n"), (".tbf", "@Coref", "#Coref")])
def test_an_edited_export_is_scored_as_edited(demo, tmp_path, suffix, old, new):
    key, run = demo
    export_run(run, file := tmp_path / f"out{suffix}", "event")
    file.write_text(file.read_text().replace(old, new, 1))
    result = evaluate(key, file, kind="event")
    assert "no longer match" in result.warnings[0]
    assert figures(result.scores) == like(evaluate(key, without_comments(file), kind="event").scores)


def test_csv_holds_meta_and_no_formula(awkward, tmp_path):
    export_run(awkward[1], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = {row["mention_id"]: row for row in csv.DictReader(stream)}
    row = rows["'-formula"]
    assert [row[name] for name in ("text", "meta.source", "meta.tags", "meta.rank")] == [
        "'=1+1",
        "'@wire",
        '["é"]',
        "-3",
    ]
    assert rows["1"]["doc_id"] == "'=b"


@given(st.text("'=+-@ \t\ra1"))
def test_the_guard_against_formulas_is_undone_exactly(text):
    assert not guard(text).lstrip(" ").startswith(("=", "+", "-", "@"))
    assert unguard(guard(text)) == text


def test_an_unknown_format_or_two_kinds_in_conll_are_refused(demo, tmp_path):
    for name, message in (("a.xlsx", "use one of .jsonl"), ("a.conll", "--kind"), ("a.tbf", "--kind")):
        with pytest.raises(ConfigError, match=message):
            export_run(demo[1], tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_commands_print_results_and_warnings_apart(demo, tmp_path):
    key, run = demo
    exported = pairedrl_here("export", run, tmp_path / "a.tbf", "--kind", "event")
    assert "34 mentions" in exported.stdout and exported.stderr.startswith("warning:")
    printed = json.loads(pairedrl_here("evaluate", key, run, "--json").stdout)
    assert list(printed) == ["muc", "bcub", "ceafm", "ceafe", "blanc", "lea", "conll_f1", "avg_f"]
    assert list(printed["lea"]) == ["recall", "precision", "f1"]
    table = pairedrl_here("evaluate", key, run).stdout
    assert table.count("CoNLL F1") == 3 and table.endswith(f"{100 * printed['avg_f']:.2f}\n")


def test_ecb_scores_the_same_in_every_format(public_data, tmp_path):
    documents = read_corpus(Location.of(public_data / "ecbplus"))[1].splits["test"]
    key, run = resolve(tmp_path, documents, kind="event")
    expected = like(evaluate(key, run).scores)
    for suffix in SUFFIXES:
        export_run(run, file := tmp_path / f"out{suffix}")
        result = evaluate(key, file)
        assert (figures(result.scores), result.warnings) == (expected, [])
    assert figures(evaluate(key, without_comments(tmp_path / "out.conll"), kind="event").scores) == expected
    within = evaluate(key, without_comments(tmp_path / "out.tbf"), within_documents=True)
    assert figures(within.scores) == like(evaluate(key, run, within_documents=True).scores)


def test_litbank_scores_the_same_against_its_own_conll(public_data, tmp_path):
    original = tmp_path / "original.conll"
    original.write_bytes(b"\n".join(map(type(original).read_bytes, sorted(public_data.glob("litbank/conll/*"))[:2])))
    key, run = resolve(tmp_path, read_corpus(Location.of(original))[1].documents, topics="document")
    expected = like(evaluate(key, run, within_documents=True).scores)
    for suffix in SUFFIXES:
        export_run(run, tmp_path / f"out{suffix}")
    for response in (run, *tmp_path.glob("out.*")):
        result = evaluate(original, response)
        assert (figures(result.scores), result.warnings) == (expected, [])
    assert figures(evaluate(original, without_comments(tmp_path / "out.conll")).scores) == expected


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Forty pages of 50,000 characters, each with thirty mentions."""
    mentions = [mention(f"m{number}", 5 * number, 5 * number + 4) for number in range(30)]
    meta = [{"html": "<p>é" * 12_500, "title": "Fire" * (200 if number else 1)} for number in range(40)]
    pages = [document(f"d{number}", "fire " * 30, *mentions, meta=each) for number, each in enumerate(meta)]
    return resolve(tmp_path_factory.mktemp("wide"), pages, topics="document")[1]


def test_long_meta_is_left_out_of_csv_with_a_warning(wide, tmp_path):
    ended = pairedrl_here("export", wide, file := tmp_path / "a.csv")
    assert "meta.html in 40 documents, meta.title in 39 documents. --long-meta" in ended.stderr
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert "meta.html" not in rows[0] and [row["meta.title"] for row in rows] == ["Fire"] * 30 + [""] * 1170


def test_a_csv_with_long_meta_is_streamed(wide, tmp_path):
    tracemalloc.start()
    ended = pairedrl_here("export", wide, file := tmp_path / "a.csv", "--long-meta")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ended.stderr == "" and file.read_bytes().count("<p>é".encode() * 12_500 + b",") == 1200
    assert peak < file.stat().st_size / 3
