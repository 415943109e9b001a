import pytest

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import count
from pairedrl.evaluation.evaluate import evaluate
from tests.evaluation.corpora.files import conll, mentions, read, write

ROWS = ["0 0 Acme (PRO7|_(ORG1)", "0 1 jets PRO7)", "5 0 sold (OTH1)", "6 0 it (ORG1)"]


def meantime(gap="\t"):
    rows = [f"3/12/english12 {row}".replace(" ", gap).replace("_", " ") for row in ROWS]
    return conll("3/12/english12", *rows[:2], "", rows[2], "", rows[3])


@pytest.mark.parametrize("gap", ["\t", "  "])
def test_kinds_topics_and_the_annotated_sentences(tmp_path, gap):
    name, corpus = read(write(tmp_path, {"a.conll": meantime(gap)}))
    (found,) = corpus.documents
    assert (name, found.id, found.gold_topic) == ("meantime", "english12", "3")
    assert mentions(found, "entity") == [("Acme jets", "PRO7"), ("Acme", "ORG1"), ("it", "ORG1")]
    assert mentions(found, "event") == [("sold", "OTH1")]
    assert [found.text[start:end] for start, end in found.annotated] == ["Acme jets", "sold"]


def test_a_cluster_of_unknown_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="the cluster XYZ1 starts with none of"):
        read(write(tmp_path, {"a.conll": meantime().replace("OTH1", "XYZ1")}))


def test_it_is_a_key_for_plain_conll_of_one_kind(tmp_path):
    plain = meantime().replace("(OTH1)", "-").replace("PRO", "").replace("ORG", "")
    write(tmp_path, {"key.conll": meantime(), "out.conll": plain})
    assert evaluate(tmp_path / "key.conll", tmp_path / "out.conll", kind="entity").scores.conll_f1 == 1


def test_the_public_file_gives_its_known_counts(public_data):
    documents = read(public_data / "meantime/airbus-apple.conll")[1].documents
    assert [each.gold_topic for each in documents] == ["0"] * 30 + ["1"] * 30
    assert sum(len(each.sentences) for each in documents) == 909
    events, entities = count(documents, "event"), count(documents, "entity")
    assert (events.mentions, entities.mentions) == (943 + 211 + 125 + 12, 830 + 681 + 351 + 133 + 41)
    assert (events.clusters + entities.clusters, events.singletons + entities.singletons) == (1543, 1169)
    assert sum(one.end <= each.annotated[-1][1] for each in documents for one in each.mentions) == 2493
