"""Reads documents from the CoNLL family: plain CoNLL, LitBank, OntoNotes and the Gun Violence Corpus."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.evaluation.corpora.release import stem
from pairedrl.evaluation.formats.brackets import Bracketed
from pairedrl.evaluation.formats.conll import ConllDocument, read_conll
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText

GVC_NAME = re.compile(r"\d+/(?P<incident>\d+)/(?P<id>[0-9a-f]{32})")
GVC_SECTIONS = ("DCT", "TITLE", "BODY")
ONTONOTES_ESCAPES = {"/.": ".", "/?": "?"}


def token_fields(
    where: str, document_id: str, layout: TokenText, spans: Sequence[Bracketed], labelling: Labelling, corpus: Corpus
) -> dict[str, Any]:
    """Returns the fields of a document whose mentions are ranges of tokens."""
    mentions = []
    for number, (label, first, last) in enumerate(spans, 1):
        if not (span := layout.span(first, last)):
            raise InputError(f"{where}: the mention of cluster {label} at token {first} holds no word")
        cluster = labelling.cluster(document_id, label)
        mentions.append(mention_fields(f"m{number}", labelling.kind, span, cluster=cluster))
    corpus.note("mentions on the span of another, kept", len(spans) - len({span[1:] for span in spans}))
    return {"id": document_id, "text": layout.text, "sentences": layout.visible_sentences, "mentions": mentions}


def _words(where: str, document: ConllDocument) -> list[list[str]]:
    """Returns the words. CoNLL-2012 has them in its fourth column, and narrower files just before the coreference."""
    widths = list(map(len, document.rows))
    narrowest = min(widths, default=0)
    if narrowest == 1 or narrowest < 5 and len(set(widths)) > 1:
        usual = max(set(widths), key=widths.count)
        odd = next((row for row in document.rows if len(row) != usual), document.rows[0])
        raise InputError(f"{where}: the row {' '.join(odd)!r} has {len(odd)} columns, so its word is not certain")
    column = min(narrowest - 2, 3)
    return [[row[column] for row in sentence] for sentence in document.sentences]


def block_names(file: Location, blocks: list[ConllDocument]) -> list[str]:
    """Names each block. One whose header gives no name is named after its file."""
    numbered = enumerate(blocks, 1)
    return [block.name or stem(file) + (f"-{number}" if len(blocks) > 1 else "") for number, block in numbered]


def read_columns(files: dict[Location, str], labelling: Labelling, *, is_ontonotes: bool = False) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        documents = read_conll(file)
        has_parts = is_ontonotes or any(document.part for document in documents)
        for name, document in zip(block_names(file, documents), documents, strict=True):
            document_id = f"{name}_{document.part}" if has_parts else name
            where = f"{file}, document {document_id}"
            words = _words(where, document)
            if is_ontonotes:
                if any("[WORD]" in sentence for sentence in words):
                    raise InputError(f"{where}: the words are masked; fill the _skel files from OntoNotes 5.0 first")
                words = [[ONTONOTES_ESCAPES.get(word, word) for word in sentence] for sentence in words]
            fields = token_fields(where, document_id, TokenText(words), document.mentions, labelling, corpus)
            if len(words) == 1 and not is_ontonotes:
                fields["sentences"] = None  # the file marks no sentence breaks
            corpus.add(where, split, meta={"part_of": name} if has_parts else {}, **fields)
    return corpus


def _gvc_words(where: str, document: ConllDocument) -> list[list[str]]:
    if GVC_NAME.fullmatch(document.name):
        return [["" if word == "//n" else word for word in sentence] for sentence in _words(where, document)]
    if not all(len(row) == 4 and row[2] in GVC_SECTIONS for row in document.rows):
        raise InputError(f"{where}: not GVC, which names documents <topic>/<incident>/<hash> or marks TITLE and BODY")
    # The authors' release has no blank lines: a token's id is <document>.<sentence>.<number>.
    sentences = groupby(document.rows, lambda row: row[0].split(".")[1:2])
    return [["" if row[1] == "NEWLINE" else row[1] for row in sentence] for _, sentence in sentences]


def read_gvc(files: dict[Location, str]) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        for document in read_conll(file):
            where = f"{file}, document {document.name}"
            name = GVC_NAME.fullmatch(document.name)
            words = _gvc_words(where, document)
            document_id = name["id"] if name else document.name
            labelling = Labelling("event", cross_document=True)
            fields = token_fields(where, document_id, TokenText(words), document.mentions, labelling, corpus)
            for mention in fields["mentions"]:
                if mention["cluster"] == "0":
                    mention["cluster"] = None
                    corpus.note("mentions of GVC's catch-all cluster 0, made singletons")
            if words and re.fullmatch(r"\d{4}-\d\d-\d\d", date := "".join(words[0])):
                fields["meta"] = {"date": date}
            incident = name["incident"] if name else None
            corpus.add(where, split, gold_topic=incident, gold_subtopic=incident, **fields)
    return corpus
