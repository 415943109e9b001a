"""`train-names` and `label-names`, and the corpora that they read."""

import gzip
import json
import random

import numpy as np
import pytest
import torch

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.model.name_tags import FIRST, LAST, OUTSIDE
from pairedrl.schema import Document
from pairedrl.training.names.conventions import Name, named_document, tidied
from pairedrl.training.names.corpora import read_names
from pairedrl.training.names.lessons import UNKNOWN, lesson_of, recased
from tests.builders import as_flags, pairedrl_here
from tests.mentions.reader.texts import tokenizer
from tests.training.small import small_reader


def names_in(document):
    return [(document.text[each.start : each.end], each.type) for each in document.mentions]


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("[President Ida Voss's] plan", "person", [("Ida Voss", "person")]),
        ("[Tom Cole] Jr. left", "person", [("Tom Cole Jr.", "person")]),
        ("[the Norvik Group], Inc. fell", "organization", [("Norvik Group, Inc.", "organization")]),
        ("in [Cambridge, Mass]., on Monday", "place", [("Cambridge", "place"), ("Mass.", "place")]),
        ("Voss (D-[W.Va].) left", "place", []),
        ("[Senate Republicans] left", "organization", [("Senate", "organization"), ("Republicans", "group")]),
        ("the [Republican Party]", "organization", [("Republican Party", "organization")]),
        ("a [North Korean] ship", "place", [("North Korean", "group")]),
        ("in [Sudan].", "place", [("Sudan", "place")]),
    ],
)
def test_a_marked_span_is_brought_to_the_convention(text, label, expected):
    span, text = (text.index("["), text.index("]") - 1), text.replace("[", "").replace("]", "")
    assert names_in(named_document("a", text, tidied(text, Name(*span, label)))) == expected


def test_universal_ner_teaches_nothing_of_an_unmarked_capital_and_docred_nothing_of_times(tmp_path):
    rows = zip(["Ida", "Voss", "read", "Hamlet"], ["B-PER", "I-PER", "O", "O"], strict=True)
    lines = [f"{at}\t{form}\t{tag}\t-\t-" for at, (form, tag) in enumerate(rows, 1)]
    (tmp_path / "a.iob2.gz").write_bytes(gzip.compress("\n".join(["# newdoc id = 1", *lines]).encode()))
    [document] = read_names(str(tmp_path / "a.iob2.gz"), print)
    assert lesson_of(document, tokenizer()).targets[:, 0].tolist() == [FIRST, LAST, OUTSIDE, UNKNOWN]
    entities = [[{"type": "TIME", "sent_id": 0, "pos": [1, 2]}], [{"type": "LOC", "sent_id": 1, "pos": [1, 3]}]]
    article = {"sents": [["In", "1990"], ["to", "New", "York", "."]], "vertexSet": entities}
    (tmp_path / "b.json").write_text(json.dumps([article]))
    assert names_in(*read_names(str(tmp_path / "b.json"), print)) == [("New York", "place")]


def test_recasing_moves_no_offset():
    document = Document(id="a", text="Voss took the ferry to Ardwell. Die Straße is long.")
    texts = {recased(document, 1, random.Random(seed)).text for seed in range(40)}
    assert {each.lower() for each in texts} == {document.text.lower()}
    assert {"Voss Took the Ferry to Ardwell.", "VOSS TOOK THE FERRY TO ARDWELL."} < {each[:31] for each in texts}


def test_a_head_learns_its_names_and_leaves_the_reader_as_it_is(random_reader, tiny_encoder, tmp_path):
    order, lines = random.Random(0), []
    for number in range(40):
        person, place = order.choice(["Ida Voss", "Tom Cole", "Ames"]), order.choice(["Ardwell", "New York"])
        text = f"Then {person} went to {place} by ferry."
        pairs = (person, "person"), (place, "place")
        names = [Name(text.index(name), text.index(name) + len(name), label) for name, label in pairs]
        lines.append(named_document(str(number), text, names).to_json())
    (file := tmp_path / "names.jsonl").write_text("\n".join(lines))
    flags = "--train", file, "--dev", file, *as_flags({"width": 16, "batch_words": 30, "learning_rate": 0.02})
    ended = pairedrl_here("train-names", "--reader", random_reader.name, "--out", tmp_path / "out", *flags)
    assert ended.returncode == 0, ended.stderr
    with_head = ReaderFolder.open(tmp_path / "out")
    assert with_head.info.training["names"]["dev_f1"][str(file)]["typed"] > 0.95 and with_head.info.format == 2
    weights = with_head.load_model().state_dict()
    assert all(torch.equal(each, weights[name]) for name, each in random_reader.load_model().state_dict().items())


def test_the_default_reader_can_be_trained_further_and_keeps_its_head_for_names(tiny_encoder):
    documents = list(read_documents(DEMO / "train.jsonl"))[:2]
    assert small_reader(tiny_encoder, documents, init_from="reader-v2").network().names is not None


@pytest.mark.parametrize(
    ("file", "message"), [(DEMO / "train.jsonl", "each a name with one of the types"), ("bad.json", "nor DocRED's")]
)
def test_a_file_without_names_is_named_and_nothing_is_written(tmp_path, file, message):
    (tmp_path / "bad.json").write_text('[{"id": 1}]')
    flags = "--reader", "reader-v1", "--train", file, "--dev", file, "--out", "out"
    ended = pairedrl_here("train-names", *flags, cwd=tmp_path)
    assert ended.returncode == 1 and message in ended.stderr and not (tmp_path / "out").exists()


def test_a_teacher_without_the_tags_is_refused(tiny_encoder, tmp_path):
    ended = pairedrl_here("label-names", DEMO / "dev.jsonl", "--out", tmp_path / "a.jsonl", "--teacher", tiny_encoder)
    assert ended.returncode == 1 and "must have the tags O, B-PER" in ended.stderr


@pytest.mark.soak
def test_the_default_teacher_labels_raw_text_but_not_a_headline_in_title_case(tmp_path):
    headline = "Police Hunt Thieves After Museum Raid"
    (tmp_path / "a.txt").write_text(f"{headline}\n\nPresident Ida Voss thanked the F.B.I. and two German tourists.")
    ended = pairedrl_here("label-names", tmp_path / "a.txt", "--out", tmp_path / "names.jsonl")
    assert ended.returncode == 0, ended.stderr
    [document] = read_names(str(tmp_path / "names.jsonl"), print)
    assert names_in(document) == [("Ida Voss", "person"), ("F.B.I.", "organization"), ("German", "group")]
    assert np.min(document.annotated) == len(headline)
