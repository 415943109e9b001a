import json

import pytest

from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from tests.evaluation.corpora.files import ids, mentions, only_document, read, write


def article(title="Ada sails", name="r1", **changes):
    text = f"{title}\n\nSunday, Apr 27, 2008}}}} \n\nBea said she was at sea, all at sea."
    spans = [(text.rindex(word), word) for word in ("she", "Bea", "sea,", "sea")]
    nps = [
        {"id": f"np{n}", "text": word[:3], "first_char": at, "last_char": at + 3} for n, (at, word) in enumerate(spans)
    ]
    coref = [
        {"id": "cc0", "members": ["np0", "np1"], "np_type": "standard"},
        {"id": "cc1", "members": ["np2", "np3"], "np_type": "idiomatic"},
    ]
    return {"id": name, "text": text, "nps": nps, "coref": coref, "metadata": {"source": "a"}} | changes


def lines(*articles):
    return "".join(json.dumps(each) + "\n" for each in articles)


@pytest.mark.parametrize("nps", [article()["nps"], {each.pop("id"): each for each in article()["nps"]}])
def test_both_versions(tmp_path, nps):
    found = only_document(write(tmp_path, {"a.jsonl": lines(article(nps=nps))}))
    assert mentions(found) == [("Bea", "r1/cc0"), ("she", "r1/cc0"), ("sea", None), ("sea", None)]
    assert found.meta == {"title": "Ada sails", "date": "2008-04-27"}


def test_resolve_still_reads_it_as_documents(tmp_path):
    (found,) = read_documents(write(tmp_path, {"a.jsonl": lines(article())}))
    assert (found.text, found.mentions) == (article()["text"], None)


def test_a_file_without_clusters_gets_a_note(tmp_path):
    corpus = read(write(tmp_path, {"test_unlabeled.jsonl": lines(article(coref=None))}))[1]
    assert list(corpus.notes) == ["documents without `coref`, whose mentions are all singletons"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": " " + article()["text"]}, "a.jsonl, line 2: np1 is 'Bea', but the text has"),
        ({"coref": [{"id": "cc0", "members": ["np9"]}]}, "line 2: the cluster cc0 has np9"),
        ({"coref": [{"id": "cc0", "members": ["np0"]}, {"id": "cc1", "members": ["np0"]}]}, "the cluster cc1 has np0"),
        ({"nps": [{"id": "np0"}]}, "line 2: .*text"),
    ],
)
def test_bad_records_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"a.jsonl": lines(article(), article(name="r2", **changes))}))


def test_train_loses_the_articles_of_meantime(tmp_path, public_data):
    titles = [each.text.partition("\n")[0].replace(" '", "'") for each in read(public_data / "meantime")[1].documents]
    shared = [article(title, f"m{number}") for number, title in enumerate(titles)]
    write(tmp_path, {"train-v1.1.jsonl": lines(article(), *shared), "dev-v1.1.jsonl": lines(article(titles[0], "r2"))})
    corpus = read(tmp_path)[1]
    assert ids(corpus) == {"train": ["r1"], "dev": ["r2"]}
    assert [times for what, times in corpus.notes.items() if "MEANTIME" in what] == [60]


def test_the_authors_dev_file_agrees_with_a_separate_conversion(public_data):
    def plain(documents):
        return {each.id: (each.text, each.meta, {one.id: one for one in each.mentions}) for each in documents}

    found = read(public_data / "tne/original-dev.jsonl.gz")[1].splits["dev"]
    assert (len(found), sum(len(each.mentions) for each in found)) == (500, 17_815)
    assert plain(found) == plain(read_documents(public_data / "tne/dev.jsonl.gz"))
