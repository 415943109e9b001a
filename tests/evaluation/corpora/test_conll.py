"""CoNLL, its look-alikes, OntoNotes, GVC and CoNLL-U, on invented files."""

import gzip
import json

import pytest

from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.formats.conll import read_conll
from pairedrl.storage import Location
from tests.evaluation.corpora.files import conll, ids, mentions, only_document, read, write

PLAIN = conll("d", "d 0 0 Her (1|(2)", "d 0 1 dog 1)", "d 0 2 ran -")
LOOK_ALIKES = {
    "plain": PLAIN,
    "empty last column": conll("d", "d\t0\t0\tHer\t_\t(1|(2)", "d\t0\t1\tdog\t_\t1)", "d\t0\t2\tran\t_\t"),
    "nameless, three columns": "# begin document \n0\tHer\t(1(2)\n1\tdog\t1)\n2\tran\t_\n# end document\n",
    "no part, trailing tabs": PLAIN.replace("part 0", "").replace(" ", "\t").replace(")\n", ")\t\t\n"),
    "two columns, no space": "#begin document(d); part 000\nHer\t(1|(2)\ndog\t1)\nran\t-\n#end document",
    "comment": PLAIN.replace("d 0 1", "# checked twice\nd 0 1"),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("content", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_look_alikes_give_the_same_document(tmp_path, content):
    document = only_document(write(tmp_path, {"d.conll": content}))
    assert (document.id, document.text, document.sentences) == ("d", "Her dog ran", None)
    assert mentions(document) == [("Her dog", "d/1"), ("Her", "d/2")]


def test_the_parser_keeps_repeats_in_opening_order(tmp_path):
    write(tmp_path, {"d": conll("d", "a (1(1", "", "b (2)|(2)", "c 1)1)")})
    (document,) = read_conll(Location.of(tmp_path / "d"))
    assert document.mentions == [("1", 0, 2), ("1", 0, 2), ("2", 1, 1), ("2", 1, 1)]
    assert [len(sentence) for sentence in document.sentences] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("dog 1)", "dog -"), r"d.conll, line 2: the mention '\(1' never closes"),
        (PLAIN.replace("ran -", "ran 3)"), "line 4: .* never opened"),
        (PLAIN.replace("ran -", "ran VBD"), "line 4: 'VBD' is not coreference"),
        (PLAIN.replace("#end document", ""), "line 1: .* cut short"),
        (PLAIN + "stray -", "line 6: a row outside"),
        (PLAIN + PLAIN, "id 'd' is already used"),
        (conll("d", "0 Her -", "dog -", "2 ran -"), "'dog -' has 2 columns"),
        ("", "no '#begin document'"),
    ],
)
def test_broken_conll_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"d.conll": content}))


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_word_that_starts_with_a_hash_is_no_comment(tmp_path, gap):
    document = only_document(write(tmp_path, {"d.conll": conll("d", f"#{gap}-", "# a comment (2)", f"#vote{gap}(1)")}))
    assert (document.text, mentions(document)) == ("# #vote", [("#vote", "d/1")])


def test_kind_and_cross_document_ids(tmp_path):
    document = only_document(write(tmp_path, {"d.conll": PLAIN}), kind="event", cross_document=True)
    assert mentions(document, "event") == [("Her dog", "1"), ("Her", "2")]


def test_splits_come_from_names_only_if_every_file_has_one(tmp_path):
    write(tmp_path, {"x.train.conll": conll("a", "a -"), "x-dev.conll": conll("b", "b -")})
    assert ids(read(tmp_path)[1]) == {"train": ["a"], "dev": ["b"]}
    assert ids(read(write(tmp_path, {"y.conll": conll("c", "c -")}))[1]) == {"documents": ["b", "a", "c"]}


def _ontonotes(name, word="Ola"):
    def row(number, form, predicates, cell):
        return f"{name}   0   {number}   {form}  NN  *  -  -  -  Speaker#1  * {' (V*) ' * predicates} {cell}"

    first = [row(0, word, 1, "(0|(0)"), row(1, "herself", 1, "0)"), row(2, "/.", 1, "-"), "", row(0, "She", 0, "(0)")]
    parts = [first, [row(0, "Who", 2, "(0)"), row(1, "/?", 2, "-")]]
    return "".join(conll(name, *rows).replace("part 0", f"part 00{part}") for part, rows in enumerate(parts))


def test_ontonotes(tmp_path):
    english = "v4/data/{}/data/english/annotations/nw/x/00/{}"
    files = {
        english.format("development", "a.v4_gold_conll"): _ontonotes("nw/x/00/a"),
        english.format("development", "a.v4_auto_conll"): _ontonotes("nw/x/00/a"),
        english.format("train", "b.v4_gold_conll"): _ontonotes("nw/x/00/b"),
        "v4/data/train/data/arabic/annotations/c.v4_gold_conll": _ontonotes("nw/x/00/c"),
    }
    name, corpus = read(write(tmp_path, files))
    assert name == "ontonotes"
    assert ids(corpus) == {"train": ["nw/x/00/b_0", "nw/x/00/b_1"], "dev": ["nw/x/00/a_0", "nw/x/00/a_1"]}
    first, second = corpus.splits["dev"]
    assert (first.text, second.text) == ("Ola herself .\nShe", "Who ?")
    assert mentions(first) == [(words, "nw/x/00/a_0/0") for words in ("Ola herself", "Ola", "She")]
    assert mentions(second) == [("Who", "nw/x/00/a_1/0")]
    assert corpus.notes["files in other languages, not read"] == 1


def test_masked_ontonotes_is_refused(tmp_path):
    with pytest.raises(InputError, match="masked"):
        read(write(tmp_path, {"a.v4_gold_skel": _ontonotes("nw/a", "[WORD]")}))


WORDS = {"sentences": [["Olafur", "sang", "/."], ["He", "bowed"]], "clusters": [[[3, 3], [0, 0]]]}
PIECES = {
    "sentences": [["[CLS]", "Ola", "##fur", "sang", ".", "[SEP]"], ["[CLS]", "He", "bow", "##ed", "[SEP]"]],
    "subtoken_map": [0, 0, 0, 1, 2, 2, 3, 3, 4, 4, 4],
    "sentence_map": [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2],
    "clusters": [[[1, 2], [7, 7]]],
}


@pytest.mark.parametrize("part", [WORDS, PIECES], ids=["words", "pieces"])
def test_both_jsonlines_give_the_same_document(tmp_path, part):
    _, corpus = read(write(tmp_path, {"test.english.jsonlines": json.dumps({"doc_key": "nw/a_0"} | part)}))
    (document,) = corpus.splits["test"]
    assert document.text == "Olafur sang .\nHe bowed"
    assert mentions(document) == [("Olafur", "nw/a_0/0"), ("He", "nw/a_0/0")]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"clusters": [[[3, 5]]]}, "not a range"), ({"subtoken_map": [0]}, "each of 5"), ({"clusters": 1}, "clusters")],
)
def test_broken_jsonlines_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=f"a.jsonl, line 2: .*{message}"):
        read(write(tmp_path, {"a.jsonl": "\n" + json.dumps({"doc_key": "a"} | WORDS | change)}))


def test_gvc_clusters_cross_documents(tmp_path):
    rows = ["x\t0\t0\t2016-01-02\t-", "", f"x\t1\t0\tShots\t({10**24})", "x\t1\t1\t//n\t-"]
    write(tmp_path, {"all.conll": conll(f"0/77/{'a' * 32}", *rows) + conll(f"0/77/{'b' * 32}", *rows)})
    name, corpus = read(tmp_path, gold_topics=True)
    assert name == "gvc"
    for document in corpus.documents:
        assert (document.text, document.topic, document.meta) == ("2016-01-02\nShots", "77", {"date": "2016-01-02"})
        assert mentions(document, "event") == [("Shots", str(10**24))]
    with pytest.raises(ConfigError, match="--kind is for"):
        read(tmp_path, kind="entity")


def test_gvc_as_its_authors_released_it(tmp_path):
    rows = ["a.DCT 2016-01-02 DCT -", "a.t1.1 Shots TITLE (5)", "a.b1.1 NEWLINE BODY -", "a.b1.2 Guns BODY (0)"]
    document = only_document(write(tmp_path, {"gold.conll": conll("a", *rows)}))
    assert (document.text, mentions(document, "event")) == ("2016-01-02\nShots\nGuns", [("Shots", "5"), ("Guns", None)])


def _conllu(*rows):
    return "\n".join(row if row[:1] in "#" else "{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{}".format(*row.split()) for row in rows)


COREFUD = _conllu(
    *("# newdoc id = a", "# global.Entity = eid-etype-head-other"),
    *("1-2 Kim's _", "1 Kim Entity=(e1[1/2]-object-1(e2-person-1)", "2 's _", "3 map Entity=e1[1/2])"),
    *("3.1 it Entity=(e1-object-1)", "4 tore SpaceAfter=No", "5 , _"),
    *("6-7 del _", "6 de Entity=(e1[2/2]-object-1", "7 el _", "8 sur Entity=e1[2/2])|Bridge=e2<e1", ""),
    *("# newdoc id = b", "0.1 he Entity=(e2-person-2", "1 Ran Entity=e2)", ""),
)


def test_corefud(tmp_path):
    name, corpus = read(write(tmp_path, {"xx-corefud-dev.conllu": COREFUD}))
    first, second = corpus.splits["dev"]
    assert (name, first.text) == ("conllu", "Kim's map tore, de el sur")
    assert mentions(first) == [(first.text, "a/e1"), ("Kim", "a/e2")]
    assert [first.text[start:end] for start, end in first.mentions[0].meta["pieces"]] == ["Kim's map", "de el sur"]
    assert [mention.type for mention in first.mentions + second.mentions] == ["object", "person", "person"]
    assert mentions(second) == [("Ran", "b/e2")]
    assert corpus.notes["mentions of empty nodes only (zero anaphora), left out"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("[2/2]", "[1/2]", "lacks its piece"), ("[1/2]", "[2/2]", "does not follow"), ("tore\t", "", "line 8: expected")],
)
def test_broken_conllu_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"a.conllu": COREFUD.replace(old, new)}))


def test_a_splits_page_beside_the_folder(tmp_path):
    write(tmp_path, {"dep/all.conllu": COREFUD, "splits.md": "# Splits\n## test\n  * a\n## test2\n  * b\n"})
    assert ids(read(tmp_path / "dep")[1]) == {"test": ["a"], "documents": ["b"]}


@pytest.mark.parametrize(("minspan", "words"), [("2", "Ada"), ("2,3,5", "Ada Lin"), ("5,4", "of Hull"), ("9", None)])
def test_the_first_run_of_a_minspan_is_kept(tmp_path, minspan, words):
    marks = {"Dr": f"Entity=(1-person-{minspan}", "Ada": "_", "Lin": "_", "of": "_", "Hull": "Entity=1)"}
    rows = [
        "\t".join([str(n), word, *"_" * 7, misc]) for n, (word, misc) in enumerate(({"So": "_"} | marks).items(), 1)
    ]
    found = only_document(write(tmp_path, {"a.conllu": "\n".join(["# global.Entity = GRP-etype-minspan", *rows])}))
    minimal = found.mentions[0].meta.get("minimal")
    assert (minimal and found.text[slice(*minimal)]) == words
