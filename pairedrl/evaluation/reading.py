"""Reads a key or a response with the parser for its format."""

from collections import Counter
from collections.abc import Sequence

from pairedrl.documents import read_documents
from pairedrl.errors import InputError
from pairedrl.evaluation.from_conll import from_conll
from pairedrl.evaluation.from_csv import from_csv
from pairedrl.evaluation.from_tbf import from_tbf
from pairedrl.evaluation.sides import Side, side_documents
from pairedrl.formats.detection import detect_format
from pairedrl.formats.text import read_text
from pairedrl.runs import Run, is_run
from pairedrl.runs.resolved import Resolved
from pairedrl.storage import Location

_READ_AS = {"conll": "conll", "tbf": "tbf", "csv": "csv", "json": "documents", "parquet": "documents"}


def _named_format(file: Location) -> str | None:
    """An ending may follow an underscore, as in OntoNotes' `.v4_gold_conll`."""
    return _READ_AS.get(detect_format(name=f".{file.name}".replace("_", ".")) or "")


def _from_documents(location: Location, files: Sequence[Location] = ()) -> Side:
    """`files` are those of a folder, which may also hold notes and other things that are not to be scored."""
    documents = [document for file in files or [location] for document in read_documents(file)]
    if documents and all(document.mentions is None for document in documents):
        raise InputError(f"{location}: no document has `mentions`; give labelled documents, or the folder of a run")
    mentions = [mention for document in documents for mention in document.mentions or []]
    unlabelled = len(mentions) > 1 and not any(mention.cluster for mention in mentions)
    warnings = [f"{location}: no mention has a `cluster`, so each is a singleton"] if unlabelled else []
    return Side(location, "documents", side_documents(documents), warnings)


def _from_file(file: Location, *, whole_blocks: bool) -> Side:
    match _named_format(file) or detect_format(text=read_text(file)):
        case "conll":
            return from_conll(file, whole_blocks=whole_blocks)
        case "tbf":
            return from_tbf(file)
        case "csv":
            return from_csv(file)
        case "documents" | "json" | "jsonlines":
            return _from_documents(file)
    raise InputError(f"{file}: not documents, a run, CSV, CoNLL or .tbf; `pairedrl convert` reads other corpora")


def _from_folder(folder: Location, *, whole_blocks: bool) -> Side:
    named = [(file, name) for file in folder.children() if (name := _named_format(file))]
    formats = {name for _, name in named}
    if len(formats) > 1:
        raise InputError(f"{folder}: mixes formats ({', '.join(sorted(formats))}); name the file to score")
    if formats <= {"documents"}:
        return _from_documents(folder, [file for file, _ in named])
    sides = [_from_file(file, whole_blocks=whole_blocks) for file, _ in named]
    documents = [document for side in sides for document in side.documents]
    return Side(folder, sides[0].format, documents, [warning for side in sides for warning in side.warnings])


def read_side(location: Location, *, whole_blocks: bool = False) -> Side:
    """A run, a file or a folder of files. `whole_blocks` takes each CoNLL block for one document."""
    if not location.exists():
        raise InputError(f"{location}: no such file or folder")
    if is_run(location):
        return Side(location, "documents", side_documents(Resolved.of(Run.open(location)).documents))
    side = (_from_folder if location.is_dir() else _from_file)(location, whole_blocks=whole_blocks)
    if repeated := [name for name, times in Counter(each.id for each in side.documents).items() if times > 1]:
        raise InputError(f"{location}: holds the document {repeated[0]!r} twice")
    return side
