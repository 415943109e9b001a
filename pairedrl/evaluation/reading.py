"""Reads a key or a response with the parser for its format."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pairedrl.config import InputSettings
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.convert import UNLABELLED
from pairedrl.evaluation.from_conll import from_conll
from pairedrl.evaluation.from_conllu import from_conllu
from pairedrl.evaluation.from_csv import NO_HEADER, from_csv
from pairedrl.evaluation.from_tbf import from_tbf
from pairedrl.evaluation.labelled import Annotation, Where, documents_in, open_annotation
from pairedrl.evaluation.sides import Side, side_documents
from pairedrl.runs.resolved import Placements
from pairedrl.runs.run import Run, is_run
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import format_of

_WITHIN_DOCUMENTS = ("jsonlines", "fastcoref", "ere", "ace", "gap", "tne")


def _from_documents(where: Where, settings: InputSettings) -> Side:
    location = Location.of(where)
    try:
        documents, warnings = documents_in(where, settings)
        if documents and all(document.mentions is None for document in documents):
            raise InputError(
                f"{where}: no document has `mentions`; give labelled documents, the folder of a run, or a corpus "
                "(by its own path: a pipe or a glob is read as documents)"
            )
    except InputError as error:
        if format_of(location.name) != "csv" or not location.exists():
            raise
        raise InputError(
            f"{location}: {NO_HEADER}, and it is no table of labelled documents either ({error})"
        ) from error
    mentions = [mention for document in documents for mention in document.mentions or []]
    if len(mentions) > 1 and not any(mention.cluster for mention in mentions):
        warnings.append(f"{location}: no mention has a `cluster`, so each is a singleton")
    return Side(location, "documents", side_documents(documents), warnings)


def _converted(annotation: Annotation, *, is_response: bool) -> Side:
    converted, warnings = annotation.converted(predicted=is_response)
    documents = side_documents(converted)
    if annotation.format in UNLABELLED:
        documents = [replace(each, mentions=[replace(one, kind=None) for one in each.mentions]) for each in documents]
    if annotation.format in _WITHIN_DOCUMENTS:
        documents = [replace(each, scope=each.id) for each in documents]
    return Side(annotation.release.origin, "documents", documents, warnings)


def _from_annotation(annotation: Annotation, *, whole_blocks: bool, is_response: bool) -> Side:
    """Reads a format that has a reference scorer as that scorer does, and converts any other."""
    parsers: dict[str, Callable[[Location], Side]] = {"conllu": from_conllu, "tbf": from_tbf, "csv": from_csv}
    parsers |= dict.fromkeys(("conll", "litbank", "gvc", "ontonotes"), partial(from_conll, whole_blocks=whole_blocks))
    if annotation.format not in parsers:
        return _converted(annotation, is_response=is_response)
    sides = list(map(parsers[annotation.format], annotation.files))
    documents = [document for side in sides for document in side.documents]
    warnings = annotation.warnings + [warning for side in sides for warning in side.warnings]
    return Side(annotation.release.origin, sides[0].format, documents, warnings)


def read_side(
    where: Where, settings: InputSettings | None = None, *, whole_blocks: bool = False, is_response: bool = False
) -> Side:
    """Reads a run, or what `resolve` or `convert` reads. `whole_blocks` takes each CoNLL block for one document."""
    if is_run(location := Location.of(where)):
        return Side(
            location, "documents", side_documents([each for each, _ in Placements(Run.open(location)).documents()])
        )
    with open_annotation(where) as annotation:
        side = annotation and _from_annotation(annotation, whole_blocks=whole_blocks, is_response=is_response)
    side = side or _from_documents(where, settings or InputSettings())
    if repeated := [name for name, times in Counter(each.id for each in side.documents).items() if times > 1]:
        raise InputError(f"{location}: holds the document {repeated[0]!r} twice")
    return side
