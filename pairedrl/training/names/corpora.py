"""Reads the files that teach names: Universal NER, DocRED, GUM, or documents whose entity mentions are the names."""

import gzip
import json
import re
from collections.abc import Callable, Iterator

from pairedrl.documents.formats.delimited import read_table
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.conllu import layout_of, visible_pieces
from pairedrl.evaluation.formats.conllu import read_conllu
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.model.name_tags import CLASSES
from pairedrl.names.lexicon import is_common
from pairedrl.names.parsing import name_in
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


def _is_doubtful(name: str) -> bool:
    """Tells whether the parser may have been misled by a sentence's first capital, or have taken in a phrase."""
    words = name.split()
    return len(words) > 4 or (len(words) == 1 and is_common(name))


def _gum(file: Location) -> Iterator[Document]:
    """It types mentions and not names, so the parser finds the name in each. Other capitalised words teach nothing."""
    for number, each in enumerate(read_conllu(file)):
        layout, names = layout_of(each), list[Name]()
        text = layout.text
        for mention in (one for one in each.mentions if one.type in ("person", "organization", "place")):
            for start, end in visible_pieces(layout, mention)[:1]:
                name = name_in(text[start:end], mention.type)
                if name and not _is_doubtful(name.shown) and (at := text.find(name.shown, start, end)) >= 0:
                    names += tidied(text, Name(at, at + len(name.shown), str(mention.type)))
        large = (span for span in layout.tokens if text[span[0] : span[1]][:1].isupper())
        unknown = [(start, end) for start, end in large if not any(one.start <= start < one.end for one in names)]
        document = named_document(str(number), text, names, unknown)
        yield document.model_copy(update={"sentences": layout.visible_sentences})


def read_names(file: str, warn: Callable[[list[str]], None]) -> list[Document]:
    """Reads `.iob2` as Universal NER, `.json` as DocRED, either also with `.gz`, `.conllu` as GUM, or documents."""
    location = Location.of(file)
    parse = {"iob2": _uner, "json": _docred}.get(location.name.removesuffix(".gz").rpartition(".")[2])
    if parse:
        content = location.read_bytes()
        try:
            documents = list(parse((gzip.decompress(content) if file.endswith(".gz") else content).decode()))
        except (ValueError, LookupError, TypeError, OSError, EOFError) as error:
            raise InputError(f"{file}: is neither Universal NER's .iob2 nor DocRED's .json ({error!r})") from error
    elif file.endswith(".conllu"):
        documents = list(_gum(location))
    else:
        documents, warnings = read_labelled(file)
        warn(warnings)
    labels = {each.type for document in documents for each in document.mentions or [] if each.kind == "entity"}
    if not labels or labels - {*CLASSES}:
        raise InputError(f"{file}: must have entity mentions, each a name with one of the types {', '.join(CLASSES)}")
    return documents


def read_types(file: Location) -> dict[str, str]:
    """Reads a table of `name,type`. An empty type says that the words are no name."""
    columns, rows = read_table(file, [{"name"}, {"type"}], spaced=True)
    if not columns:
        raise InputError(f"{file}: must have the columns name and type")
    types = {}
    for line, cells in rows:
        row = dict(zip(columns, map(str.strip, cells), strict=False))
        if (type := row.get("type", "").lower()) not in ("", *CLASSES):
            raise InputError(f"{file}, line {line}: the type must be empty or one of {', '.join(CLASSES)}")
        types[row.get("name", "")] = type
    return types
