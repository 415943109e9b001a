"""Reads documents from CoNLL-U."""

from itertools import groupby
from typing import Any

from pairedrl.evaluation.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.evaluation.corpora.release import stem
from pairedrl.evaluation.formats import conllu
from pairedrl.evaluation.formats.conllu import ConlluDocument, ConlluMention
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText
from pairedrl.vocabulary import Span

STRAY_HEADS = "`head` fields that name no word of their mention, ignored"


def document_name(file: Location, document: ConlluDocument, number: int) -> str:
    """Names a document. One that `# newdoc` does not name is named after its file."""
    return document.name or stem(file) + (f"-{number}" if document.line > 1 or number > 1 else "")


def layout_of(document: ConlluDocument) -> TokenText:
    """Lays out the text with a token for each node. An empty node takes no room."""
    sentences = groupby(document.nodes, lambda node: node.sentence)
    words = (["" if node.is_empty else node.form for node in nodes] for _, nodes in sentences)
    return TokenText(words, document.attached)


def visible_pieces(layout: TokenText, mention: ConlluMention) -> list[Span]:
    return [span for piece in mention.pieces if (span := layout.span(piece[0], piece[-1]))]


def _fields(name: str, document: ConlluDocument, labelling: Labelling, corpus: Corpus) -> dict[str, Any]:
    layout = layout_of(document)
    mentions: list[dict[str, Any]] = []
    for mention in document.mentions:
        if not (spans := visible_pieces(layout, mention)):
            corpus.note("mentions of empty nodes only (zero anaphora), left out")
            continue
        meta: dict[str, Any] = {}
        if len(spans) > 1:
            corpus.note("discontinuous mentions, kept from first word to last")
            meta["pieces"] = [list(span) for span in spans]
        if mention.head is not None and (head := layout.span(mention.head, mention.head)):
            meta["head"] = list(head)
        if mention.minimal and (minimal := layout.span(mention.minimal[0], mention.minimal[-1])):
            meta["minimal"] = list(minimal)
        whole = (spans[0][0], max(end for _, end in spans))
        rest = {"cluster": labelling.cluster(name, mention.cluster), "type": mention.type, "meta": meta}
        mentions.append(mention_fields(f"m{len(mentions) + 1}", labelling.kind, whole, **rest))
    return {"id": name, "text": layout.text, "sentences": layout.visible_sentences, "mentions": mentions}


def read_conllu(files: dict[Location, str], labelling: Labelling) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        for number, document in enumerate(conllu.read_conllu(file), 1):
            corpus.note("bridging and split-antecedent links, left out", document.other_links)
            corpus.note(STRAY_HEADS, document.stray_heads)
            fields = _fields(document_name(file, document, number), document, labelling, corpus)
            corpus.add(f"{file}, document at line {document.line}", split, **fields)
    return corpus
