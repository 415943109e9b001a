"""Reads the files that teach names: Universal NER, DocRED, or documents whose entity mentions are the names."""

import gzip
import json
import re
from collections.abc import Callable, Iterator

from pairedrl.errors import InputError
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.model.name_tags import CLASSES
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText
from pairedrl.training.names.conventions import CONLL_TYPES, Name, named_document, tidied


def _document(
    number: int, text: TokenText, spans: list[tuple[int, int, str]], unknown: list[int] | None = None
) -> Document:
    """Takes each name's first token, last token and CoNLL type, and the tokens of which nothing is known."""
    marked = (Name(text.tokens[first][0], text.tokens[last][1], CONLL_TYPES[tag]) for first, last, tag in spans)
    names = [name for each in marked for name in tidied(text.text, each)]
    document = named_document(str(number), text.text, names, [text.tokens[at] for at in unknown or []])
    return document.model_copy(update={"sentences": text.visible_sentences})


def _uner(content: str) -> Iterator[Document]:
    """It marks no products, works or groups, so an unmarked word with a capital teaches nothing inside a sentence."""
    for number, part in enumerate(re.split(r"(?m)^# newdoc.*$", content)):
        blocks = (block.split("\n") for block in part.split("\n\n"))
        sentences = [[line.split("\t") for line in block if line[:1].isdigit()] for block in blocks]
        spans, unknown = list[tuple[int, int, str]](), []
        for at, (place, form, tag, *_) in enumerate(row for sentence in sentences for row in sentence):
            if tag[2:] not in CONLL_TYPES:
                if tag != "O" or (form[0].isupper() and place != "1" and form != "I"):
                    unknown.append(at)
            elif tag.startswith("I") and spans and spans[-1][1] == at - 1:
                spans[-1] = spans[-1][0], at, spans[-1][2]
            else:
                spans.append((at, at, tag[2:]))
        if any(sentences):
            yield _document(number, TokenText([row[1] for row in each] for each in sentences), spans, unknown)


def _docred(content: str) -> Iterator[Document]:
    for number, article in enumerate(json.loads(content)):
        spans = []
        for each in (mention for entity in article["vertexSet"] for mention in entity):
            at = sum(map(len, article["sents"][: each["sent_id"]]))
            if each["type"] in CONLL_TYPES:
                spans.append((at + each["pos"][0], at + each["pos"][1] - 1, each["type"]))
        yield _document(number, TokenText(article["sents"]), spans)


def read_names(file: str, warn: Callable[[list[str]], None]) -> list[Document]:
    """Reads `.iob2` as Universal NER, `.json` as DocRED, either also with `.gz`, and any other file as documents."""
    location = Location.of(file)
    parse = {"iob2": _uner, "json": _docred}.get(location.name.removesuffix(".gz").rpartition(".")[2])
    if parse:
        content = location.read_bytes()
        try:
            documents = list(parse((gzip.decompress(content) if file.endswith(".gz") else content).decode()))
        except (ValueError, LookupError, TypeError, OSError, EOFError) as error:
            raise InputError(f"{file}: is neither Universal NER's .iob2 nor DocRED's .json ({error!r})") from error
    else:
        documents, warnings = read_labelled(file)
        warn(warnings)
    labels = {each.type for document in documents for each in document.mentions or [] if each.kind == "entity"}
    if not labels or labels - {*CLASSES}:
        raise InputError(f"{file}: must have entity mentions, each a name with one of the types {', '.join(CLASSES)}")
    return documents
