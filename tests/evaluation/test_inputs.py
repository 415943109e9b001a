"""Whatever `resolve` or `convert` reads may be a side."""

import gzip
import json
import lzma
import zipfile

import pandas as pd
import pytest

from pairedrl.answers.report.content import Content
from pairedrl.errors import InputError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.runs.run import Run
from tests.builders import pairedrl_here
from tests.evaluation.builders import conll, converted, document, figures, jsonl, like, like_labels, mention
from tests.evaluation.corpora.files import write
from tests.evaluation.corpora.test_mention_json import CATTAN
from tests.evaluation.corpora.test_releases import UNPACKED

TEXT = "Ana said she left"
MENTIONS = [mention("a", 0, 3, "x", "entity"), mention("b", 9, 12, "x", "entity")]
LABELLED = document("d", TEXT, *MENTIONS)


@pytest.fixture
def response(tmp_path):
    return jsonl(tmp_path / "response.jsonl", LABELLED)


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("a.jsonlines", {"doc_key": "d", "sentences": [TEXT.split()], "clusters": [[[0, 0], [2, 2]]]}),
        ("b.jsonlines", LABELLED.model_dump()),
        ("a.jsonl", {"doc_key": "d", "tokens": TEXT.split(), "clusters": [[[0, 0], [2, 2]]]}),
        ("a.json", [{"text": TEXT, "clusters": [[[0, 3], [9, 12]]]}]),
    ],
)
def test_a_format_of_convert_is_scored_as_it_stands(tmp_path, response, name, record):
    file = write(tmp_path, {name: json.dumps(record)}) / name
    for result in (evaluate(file, response), evaluate(response, file)):
        assert (result.scores.conll_f1, result.warnings) == (1, [])
    assert [(each.start, each.end) for each in read_labelled(file)[0][0].mentions] == [(0, 3), (9, 12)]


@pytest.mark.parametrize("files", [UNPACKED, CATTAN])
def test_a_release_is_a_key_as_a_folder_or_an_archive(tmp_path, files):
    folder = write(tmp_path / "corpus", files)
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    for key in (folder, tmp_path / "corpus.zip"):
        result = evaluate(key, converted(folder, tmp_path))
        assert ([each.kinds for each in result.sections[:2]], result.scores.bcub.f1) == ([("event",), ("entity",)], 1)


@pytest.mark.parametrize(("ending", "pack"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_a_compressed_key(tmp_path, response, ending, pack):
    for plain in (conll(tmp_path / "key.conll", d="Ana:(1) said she:(1) left"), response):
        key = write(tmp_path, {plain.name + ending: pack(plain.read_bytes())}) / (plain.name + ending)
        assert evaluate(key, response).scores.conll_f1 == 1


@pytest.mark.parametrize("name", ["key.csv", "key.parquet", "key.feather", "folder/part/key.csv"])
def test_a_table_of_documents_is_a_key_with_the_flags_of_resolve(tmp_path, response, name):
    mentions = json.dumps(MENTIONS) if name.endswith(".csv") else MENTIONS
    table = pd.DataFrame({"ref": ["d", "e"], "body": [TEXT, None], "mentions": [mentions] * 2})
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    getattr(table, "to_" + name.rpartition(".")[2])(tmp_path / name)
    command = (
        "evaluate",
        tmp_path / name.partition("/")[0],
        response,
        "--json",
        "--text-column",
        "body",
        "--id-column",
        "ref",
    )
    assert pairedrl_here(*command).returncode != 0
    done = pairedrl_here(*command, "--skip-invalid")
    assert (json.loads(done.stdout)["conll_f1"], f"set aside: {tmp_path / name}" in done.stderr) == (1, True)


def test_a_table_of_neither_sort_names_both(tmp_path, response):
    write(tmp_path, {"a.csv": "doc,start,end,cluster_id,text\nd,0,3,1,Ana\n"})
    with pytest.raises(InputError, match="no header row names the columns doc_id.*no document has `mentions`"):
        evaluate(response, tmp_path / "a.csv")


def test_a_repeated_span_is_dropped_from_a_converted_response_as_from_conll(tmp_path):
    key = conll(tmp_path / "key.conll", d="a:(1) b:(2) c:(1) d:(2)")
    response = conll(tmp_path / "out.conll", d="a:(1) b:(2) c:(2)|(1) d:(2)|(2)")
    direct, after = evaluate(key, response), evaluate(key, converted(response, tmp_path))
    assert (after.scores.conll_f1, figures(after.scores)) == (1, like(direct.scores))
    assert after.warnings == ["2 response mentions repeat a span and are not scored, such as 'c' at [4, 5] of 'd'"]


def test_events_of_two_types_on_one_span_are_no_repeat(tmp_path):
    die, attack = mention("a", 0, 3, "x", type="Die"), mention("b", 0, 3, "y", type="Attack")
    key, response = (jsonl(tmp_path / f"{n}.jsonl", document("d", TEXT, *[die, attack][:n])) for n in (1, 2))
    assert figures(evaluate(key, response).scores) == like_labels([0, -1], [0, 1])


def test_a_corpus_is_the_gold_of_a_report_and_a_folder_of_exports_is_a_response(tmp_path):
    key = conll(tmp_path / "key.conll", d="mayor:(1) met mayor:(2) and she:(1)")
    run = tmp_path / "run"
    pairedrl_here("resolve", converted(key, tmp_path), "--model", "lemma", "--no-ray", "--out", run).check_returncode()
    lists = Content(Run.open(run), 10, str(key)).data["mistakes"]
    assert (lists["merges"]["total"], lists["splits"]["total"]) == (1, 1)
    pairedrl_here("export", run, tmp_path / "exports/a.jsonl").check_returncode()
    assert figures(evaluate(key, tmp_path / "exports").scores) == like_labels([0, 1, 0], [0, 0, 1])


@pytest.mark.parametrize(("predicted", "recall"), [([[[0, 0], [2, 2]]], 0.5), ([], 0)])
def test_a_jsonlines_response_is_scored_by_its_predicted_clusters(tmp_path, predicted, recall):
    part = {"doc_key": "d", "sentences": [TEXT.split()], "clusters": [[[0, 0], [2, 2], [3, 3]]]}
    (file := tmp_path / "output.jsonlines").write_text(json.dumps(part | {"predicted_clusters": predicted}))
    assert evaluate(file, file).scores.muc.recall == recall
