"""Reads MEANTIME in five CoNLL columns, where the start of a cluster's id gives its kind."""

import re
from itertools import groupby

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.columns import token_fields
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling
from pairedrl.evaluation.formats.conll import ConllDocument, read_conll
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText
from pairedrl.vocabulary import Kind

MEANTIME_NAME = re.compile(r"(?P<topic>\d+)/\d+/(?P<id>[^/]+)")
KIND_OF: dict[str, Kind] = {
    **dict.fromkeys(("FIN", "LOC", "ORG", "PER", "PRO"), "entity"),
    **dict.fromkeys(("GRA", "MIX", "OTH", "SPE"), "event"),
}
_LAST_ANNOTATED_SENTENCE = 5


def _numbered_sentences(where: str, document: ConllDocument) -> list[tuple[int, list[str]]]:
    if odd := next((row for row in document.rows if len(row) != 5 or not row[1].isdecimal()), None):
        raise InputError(f"{where}: the row {' '.join(odd)!r} is not document, sentence, token, word and clusters")
    return [(int(number), [row[3] for row in run]) for number, run in groupby(document.rows, lambda row: row[1])]


def read_meantime(files: dict[Location, str]) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        for document in read_conll(file):
            where = f"{file}, document {document.name}"
            if not (name := MEANTIME_NAME.fullmatch(document.name)):
                raise InputError(f"{where}: not MEANTIME, which names documents <topic>/<article>/<id>")
            sentences = _numbered_sentences(where, document)
            layout = TokenText(words for _, words in sentences)
            spans = zip(sentences, layout.sentences, strict=True)
            annotated = [span for (number, _), span in spans if number <= _LAST_ANNOTATED_SENTENCE]
            fields = token_fields(where, name["id"], layout, document.mentions, Labelling(cross_document=True), corpus)
            for mention in fields["mentions"]:
                if (prefix := mention["cluster"][:3]) not in KIND_OF:
                    raise InputError(
                        f"{where}: the cluster {mention['cluster']} starts with none of {', '.join(KIND_OF)}, "
                        "so its kind is unknown; --format conll reads all mentions as one kind"
                    )
                mention |= {"kind": KIND_OF[prefix], "type": prefix}
                if not any(start <= mention["start"] < end for start, end in annotated):
                    corpus.note("mentions after the fully annotated sentences, kept")
            topic = name["topic"]
            corpus.add(where, split, annotated=annotated, gold_topic=topic, gold_subtopic=topic, **fields)
    return corpus
