"""Reads ECB+ (Cybulska and Vossen 2014) in the usual split, restricted to the sentences that its authors checked."""

import re
from collections import defaultdict
from itertools import groupby
from typing import Any

from pairedrl.documents.formats.delimited import read_table
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, mention_fields
from pairedrl.evaluation.corpora.markup import XmlFile
from pairedrl.evaluation.corpora.release import Release
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import ECB_NAME
from pairedrl.text.tokens import TokenText
from pairedrl.vocabulary import Kind

SENTENCE_LIST = "ECBplus_coreference_sentences.csv"
_COLUMNS = ("topic", "file", "sentencenumber")
_DEV_TOPICS = frozenset({2, 5, 12, 18, 21, 23, 34, 35})
_TEST_TOPICS = range(36, 46)


def _checked_sentences(file: Location) -> dict[str, set[int]]:
    header, rows = read_table(file, [{column} for column in _COLUMNS])
    if not (header and rows):
        raise InputError(f"{file}: expected the header Topic,File,Sentence Number, then rows such as 1,10ecbplus,3")
    checked = defaultdict(set)
    for number, cells in rows:
        row = dict(zip(header, cells, strict=False))
        topic, name, sentence = (row.get(column, "").strip().lower() for column in _COLUMNS)
        if not (ECB_NAME.fullmatch(f"{topic}_{name}.xml") and sentence.isdecimal()):
            raise InputError(f"{file}, line {number}: expected topic, file and sentence, such as 1,10ecbplus,3")
        checked[f"{int(topic)}_{name}"].add(int(sentence))
    return checked


def _clusters(xml: XmlFile, document_id: str) -> dict[str, str]:
    """Returns the cluster of each markable that has one."""
    clusters: dict[str, str] = {}
    for relation in xml.root.iterfind("Relations/*"):
        if relation.tag == "CROSS_DOC_COREF":
            cluster = xml.attribute(relation, "note")
        elif relation.tag == "INTRA_DOC_COREF":
            cluster = f"{document_id}/{xml.attribute(relation, 'r_id')}"
        else:
            continue
        clusters |= {xml.attribute(member, "m_id"): cluster for member in relation.iterfind("source")}
    return clusters


def _fields(xml: XmlFile, document_id: str, checked: set[int], corpus: Corpus, *, unchecked: bool) -> dict[str, Any]:
    tokens = xml.root.findall("token")
    sentence_of = [xml.number(token, "sentence") for token in tokens]
    position = {xml.attribute(token, "t_id"): index for index, token in enumerate(tokens)}
    runs = [(number, list(run)) for number, run in groupby(range(len(tokens)), sentence_of.__getitem__)]
    layout = TokenText([tokens[index].text or "" for index in run] for _, run in runs)
    clusters = _clusters(xml, document_id)
    mentions: list[dict[str, Any]] = []
    for markable in xml.root.iterfind("Markables/*"):
        anchors = [xml.attribute(anchor, "t_id") for anchor in markable.iterfind("token_anchor")]
        if unknown := [anchor for anchor in anchors if anchor not in position]:
            raise InputError(f"{xml.locate(markable)}: the document has no token {unknown[0]}")
        indices = sorted({position[anchor] for anchor in anchors})
        if not indices:
            continue  # describes a cluster, and is no mention
        if sentence_of[indices[0]] not in checked:
            corpus.note(f"mentions outside the checked sentences, {'kept in train' if unchecked else 'left out'}")
            if not unchecked:
                continue
        if not (span := layout.span(indices[0], indices[-1])):
            raise InputError(f"{xml.locate(markable)}: the mention holds only blank tokens")
        mention_id = xml.attribute(markable, "m_id")
        kind: Kind = "event" if markable.tag.startswith(("ACTION", "NEG")) else "entity"
        mention = mention_fields(mention_id, kind, span, type=markable.tag, cluster=clusters.get(mention_id))
        if indices[-1] - indices[0] >= len(indices):
            corpus.note(f"discontinuous {kind} mentions, kept from first word to last")
            mention["meta"] = {"pieces": [list(layout.tokens[index]) for index in indices]}
        mentions.append(mention)
    annotated = [span for (number, _), span in zip(runs, layout.sentences, strict=True) if number in checked]
    return {
        "text": layout.text,
        "sentences": layout.visible_sentences,
        "annotated": annotated,
        "mentions": sorted(mentions, key=lambda mention: (mention["start"], mention["end"])),
    }


def read_ecb(release: Release, files: list[Location], *, unchecked: bool = False) -> Corpus:
    """Reads the corpus. `unchecked` keeps the mentions of the other sentences too, in the train split alone."""
    corpus = Corpus()
    if not (sentence_list := release.find(SENTENCE_LIST)):
        raise InputError(
            f"{release.origin}: ECB+ needs {SENTENCE_LIST} in or beside it; `pairedrl download ecb+` fetches both"
        )
    checked = _checked_sentences(sentence_list)
    for file in sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.name)]):
        if not (name := ECB_NAME.fullmatch(file.name)):
            raise InputError(f"{file}: an ECB+ file is named after its topic, such as 36_1ecb.xml")
        document_id, topic = file.name.removesuffix(".xml"), int(name["topic"])
        if document_id not in checked:
            corpus.note("documents without a checked sentence, left out")
            continue
        split = "test" if topic in _TEST_TOPICS else "dev" if topic in _DEV_TOPICS else "train"
        keeps_all = unchecked and split == "train"
        fields = _fields(XmlFile(file), document_id, checked[document_id], corpus, unchecked=keeps_all)
        subtopic = f"{topic}{name['subtopic']}"
        corpus.add(file, split, id=document_id, gold_topic=str(topic), gold_subtopic=subtopic, **fields)
    corpus.note(f"documents that {SENTENCE_LIST} lists but the source lacks", len(checked.keys() - corpus.origins))
    return corpus
