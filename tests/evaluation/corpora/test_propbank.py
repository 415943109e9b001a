import shutil
import tarfile

import pytest

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.propbank import Proposition, read_propbank

# Columns follow the predicates' order in the text: did, call, sale.
ROLES = """\
doc 0 0 [WORD] NNS (TOP* -    -           *    (ARG0*)     *
doc 0 1 [WORD] VBD *     do   do.01       (V*) *           *
doc 0 2 [WORD] RB  *     -    -           *    (ARGM-NEG*) *
doc 0 3 [WORD] VB  *     call call_off.01 *    (V*)        *
doc 0 4 [WORD] DT  *     -    -           *    (ARG1*      *
doc 0 5 [WORD] NN  *     sale sell.01     *    *)          (V*)
doc 0 6 [WORD] RP  *)    -    -           *    (C-V*)      *

doc 1 0 [WORD] UH (TOP*) - -

doc 2 0 [WORD] VB (TOP*) go go.01 (V*)
"""
WORDS = """\
# text = Owners didn't call the sale off
1 Owners
2-3 didn't
2 did
3 n't
4 call
4.1 elided
5 the
6 sale
7 off

1 #

1 Go
2 !
""".replace(" ", "\t")


@pytest.fixture
def corpus(tmp_path):
    files = {
        "ewt/news/00/sale.xml.gold_skel": ROLES,
        "sources/news/sale.xml.conllu": WORDS,
        "ewt/news/00/short.xml.gold_skel": ROLES,
        "sources/news/short.xml.conllu": "1\tHello\n",
        "sources/news/bare.xml.conllu": "1\tHello\n",
        "ewt.dev.txt": "".join(f"news/00/{name}.xml.conllu\n" for name in ("sale", "short", "bare")),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    return tmp_path


def read_dev(folder):
    return read_propbank(folder, ("dev",))["dev"]


def test_roles_are_joined_with_words_on_integer_rows(corpus):
    first, second = read_dev(corpus).sentences
    assert first.text == "Owners did n't call the sale off"
    assert [first.text[start:end] for start, end in first.tokens] == first.text.split()
    assert first.propositions == (
        Proposition((7, 10), "VBD", ()),
        Proposition((15, 19), "VB", (("ARG0", (0, 6)), ("ARGM-NEG", (11, 14)), ("ARG1", (20, 28)))),
        Proposition((24, 28), "NN", ()),
    )
    assert (second.text, second.tags, second.propositions) == ("#", ("UH",), ())


def test_what_is_left_out_is_counted(corpus):
    part = read_dev(corpus)
    assert part.unannotated_documents == ["bare.xml"]
    assert part.unaligned_documents == ["short.xml"]
    assert (part.unaligned_sentences, part.predicates) == (1, 3)


def test_archives_read_like_folders(corpus):
    unpacked = read_dev(corpus)
    for name in ("ewt", "sources"):
        with tarfile.open(corpus / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(corpus / name, name)
        shutil.rmtree(corpus / name)
    assert read_dev(corpus) == unpacked

    (corpus / "ewt.tar.gz").write_bytes((corpus / "ewt.tar.gz").read_bytes()[:100])
    with pytest.raises(InputError, match="ewt.tar.gz is not a whole tar archive"):
        read_dev(corpus)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(ARG1* ", "* ", "line 6: the brackets of column 10 do not pair up"),
        ("(ARG0*)", "(ARG0*", "line 3: the brackets of column 10 do not pair up"),
        ("(C-V*)", "(C-V*", "line 7: C-V in column 10 is never closed"),
        ("(ARGM-NEG*) *", "", "line 3: 9 columns, but its sentence needs 11"),
    ],
)
def test_a_damaged_row_is_named(corpus, old, new, message):
    (corpus / "ewt/news/00/sale.xml.gold_skel").write_text(ROLES.replace(old, new))
    with pytest.raises(InputError, match=f"sale.xml.gold_skel, {message}"):
        read_dev(corpus)


@pytest.mark.parametrize(
    ("removed", "message"),
    [("ewt", "no .gold_skel file"), ("sources", "no sale.xml.conllu"), (".", "is not a folder")],
)
def test_a_missing_half_is_named(corpus, removed, message):
    shutil.rmtree(corpus / removed)
    with pytest.raises(InputError, match=message):
        read_dev(corpus)


def test_a_missing_list_is_named(corpus):
    with pytest.raises(InputError, match="no ewt.train.txt"):
        read_propbank(corpus)


def test_the_public_corpus_gives_its_known_counts(public_data):
    parts = read_propbank(public_data / "propbank-ewt").values()
    assert [part.predicates for part in parts] == [40_391, 4_913, 4_795]
    assert sum(len(part.unaligned_documents) for part in parts) == 2
    assert sum(part.unaligned_sentences for part in parts) == 25
    # Were a predicate matched with another's column, it would often lie inside an argument.
    propositions = [each for part in parts for sentence in part.sentences for each in sentence.propositions]
    assert not [each for each in propositions for _, (start, end) in each.arguments if start <= each.predicate[0] < end]
