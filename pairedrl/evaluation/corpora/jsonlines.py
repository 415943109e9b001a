"""Reads the jsonlines of e2e-coref, in which OntoNotes is often shared, and its variant in BERT's word pieces."""

import re
from itertools import groupby

from pydantic import BaseModel, ConfigDict

from pairedrl.documents.formats.corpus_json import read_records
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.columns import ONTONOTES_ESCAPES, token_fields
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling
from pairedrl.evaluation.formats.brackets import Bracketed
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    doc_key: str
    sentences: list[list[str]]
    clusters: list[list[tuple[int, int]]]
    subtoken_map: list[int] | None = None
    sentence_map: list[int] | None = None
    predicted_clusters: list[list[tuple[int, int]]] | None = None


def _joined_pieces(where: str, part: _Part) -> tuple[list[list[str]], list[int]]:
    """Returns sentences of whole words, and the word that each piece belongs to."""
    pieces = []
    for segment in part.sentences:
        framed = segment[:1] == ["[CLS]"] and segment[-1:] == ["[SEP]"]
        pieces += ["", *segment[1:-1], ""] if framed else segment
    word_of, sentence_of = part.subtoken_map or [], part.sentence_map or []
    if not len(pieces) == len(word_of) == len(sentence_of):
        raise InputError(f"{where}: subtoken_map and sentence_map need an entry for each of {len(pieces)} word pieces")
    words: dict[int, str] = {}
    sentence_of_word: dict[int, int] = {}
    for piece, word, sentence in zip(pieces, word_of, sentence_of, strict=True):
        if piece:
            words[word] = words[word] + piece.removeprefix("##") if word in words else piece
            sentence_of_word.setdefault(word, sentence)
    position = {word: index for index, word in enumerate(words)}
    sentences = [[words[word] for word in run] for _, run in groupby(words, sentence_of_word.__getitem__)]
    return sentences, [position[word] if piece else -1 for piece, word in zip(pieces, word_of, strict=True)]


def read_jsonlines(files: dict[Location, str], labelling: Labelling, *, predicted: bool = False) -> Corpus:
    """Reads the files. A system adds its `predicted_clusters` to the input, which keeps the gold in `clusters`."""
    corpus = Corpus()
    for file, split in files.items():
        for where, part in read_records(file, _Part):
            words, word_of = part.sentences, list(range(sum(map(len, part.sentences))))
            if part.subtoken_map is not None:
                words, word_of = _joined_pieces(where, part)
            clusters, read, unread = part.clusters, "clusters", "predicted_clusters"
            if predicted and part.predicted_clusters is not None:
                clusters, read, unread = part.predicted_clusters, unread, read
            corpus.note(f"documents read by their `{read}`, not their `{unread}`", bool(getattr(part, unread)))
            spans = []
            for label, cluster in enumerate(clusters):
                for first, last in cluster:
                    if not 0 <= first <= last < len(word_of) or min(word_of[first], word_of[last]) < 0:
                        raise InputError(f"{where}: [{first}, {last}] is not a range of words; its end is inclusive")
                    spans.append(Bracketed(str(label), word_of[first], word_of[last]))
            spans.sort(key=lambda span: (span.first, -span.last))
            layout = TokenText([ONTONOTES_ESCAPES.get(word, word) for word in sentence] for sentence in words)
            whole = re.fullmatch(r"(.+)_\d+", part.doc_key)
            fields = token_fields(where, part.doc_key, layout, spans, labelling, corpus)
            corpus.add(where, split, meta={"part_of": whole[1]} if whole else {}, **fields)
    return corpus
