import pytest

from pairedrl.errors import InputError
from pairedrl.evaluation.evaluate import evaluate
from tests.evaluation.builders import converted
from tests.evaluation.corpora.files import ids, mentions, only_document, read, write

HEADER = "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\tURL\n"
ROW = 'r1\t"Hi," Ada told Bea Lin. She left.\tShe\t24\tAda\t6\tFALSE\tBea Lin\t15\tTRUE\thttp://a.example\n'


def test_the_pronoun_joins_the_right_name_and_nothing_is_complete(tmp_path):
    found = only_document(write(tmp_path, {"a.tsv": HEADER + ROW}))
    assert (found.text, found.annotated) == ('"Hi," Ada told Bea Lin. She left.', [])
    assert mentions(found) == [("Ada", None), ("Bea Lin", "r1/pronoun"), ("She", "r1/pronoun")]
    assert [(each.id, each.type) for each in found.mentions] == [("A", "person"), ("B", "person"), ("pronoun", None)]


@pytest.mark.parametrize(("label", "cluster"), [("TRUE", "r1/pronoun"), ("false", None)])
def test_both_names_or_neither(tmp_path, label, cluster):
    row = ROW.replace("TRUE", label).replace("FALSE", label)
    assert {each.cluster for each in only_document(write(tmp_path, {"a.tsv": HEADER + row})).mentions} == {cluster}


def test_development_is_for_training(tmp_path):
    names = ("development", "validation", "test")
    write(tmp_path, {f"gap-{name}.tsv": HEADER + ROW.replace("r1", name) for name in names} | {"other.csv": b"\0\1\2"})
    assert ids(read(tmp_path)[1]) == {"train": ["development"], "dev": ["validation"], "test": ["test"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + ROW.replace("\t24", "\t23"), "a.tsv, line 2: Pronoun is 'She', but the text has ' Sh' at 23"),
        (HEADER + ROW.replace("\t6", "\t-6"), "line 2: A-offset is '-6'"),
        (HEADER + ROW.replace("TRUE", "maybe"), "line 2: B-coref is 'maybe'"),
        (HEADER + ROW + "r2\tcut", "line 3: has 2 tab-separated cells"),
        (HEADER.replace("B-coref", "B-label") + ROW, "also names B-coref"),
        (HEADER, "no row"),
    ],
)
def test_bad_rows_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"a.tsv": content}))


def test_it_is_a_key_as_it_stands(tmp_path):
    key = write(tmp_path, {"a.tsv": HEADER + ROW}) / "a.tsv"
    assert evaluate(key, converted(key, tmp_path)).scores.conll_f1 == 1


def test_the_public_files_give_their_known_counts(public_data):
    splits = read(public_data / "gap")[1].splits
    neither = [sum(not any(one.cluster for one in each.mentions) for each in splits[name]) for name in ("train", "dev")]
    assert ([len(splits["train"]), len(splits["dev"])], neither) == ([2000, 454], [201, 62])
