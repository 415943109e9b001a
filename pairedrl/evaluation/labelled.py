"""Reads labelled documents from whatever `resolve` or `convert` reads."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pairedrl.config import InputSettings
from pairedrl.documents.formats.corpus_json import corpus_in
from pairedrl.documents.formats.files import names_under
from pairedrl.documents.ingest import listening
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.convert import ConvertOptions, read_files
from pairedrl.evaluation.corpora.formats import CONLL_FAMILY, choose_files, corpus_format
from pairedrl.evaluation.corpora.release import Release, open_release
from pairedrl.evaluation.from_csv import is_mention_table
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import detect_format, format_of

Where = str | Path | Location


@dataclass(frozen=True)
class Annotation:
    """Holds the files of a corpus, or tables with a row per mention."""

    format: str
    """It is `csv`, or a format of `convert`."""
    release: Release
    files: list[Location]
    warnings: list[str]

    def converted(self, *, predicted: bool = False) -> tuple[list[Document], list[str]]:
        corpus = read_files(self.format, self.release, self.files, ConvertOptions(predicted=predicted))
        notes = [f"{self.release.origin}: {what}: {times:,}" for what, times in corpus.notes.items()]
        return corpus.documents, self.warnings + notes


def _format(file: Location, *, is_alone: bool) -> str | None:
    named = format_of(file.name)
    if named == "csv":
        return "csv" if is_mention_table(file) else corpus_format(file, is_alone=is_alone)
    if is_alone and detect_format(name=file.name) == "jsonlines":
        return corpus_in(file) or "documents"
    # Text and pages hold no mentions, and lie beside many corpora.
    return corpus_format(file, is_alone=is_alone) or (None if named in (None, "text", "html", "zip") else "documents")


def _by_format(release: Release, files: list[Location]) -> dict[str, list[Location]]:
    found = defaultdict(list)
    for file in files:
        if name := _format(file, is_alone=file == release.origin):
            found[name].append(file)
    if len(found) > 1 and found.keys() <= {*CONLL_FAMILY} - {"meantime"}:
        return {"conll": sorted((file for each in found.values() for file in each), key=str)}
    return found


def _annotation(release: Release) -> Annotation | None:
    """Finds a release's annotation. The files at the top of a folder decide, if there are any to score."""
    top = [file for file in release.files if release.root in (file, file.parent)]
    found = _by_format(release, top) or _by_format(release, [file for file in release.files if file not in top])
    if len(found) > 1:
        raise InputError(f"{release.origin}: mixes formats ({', '.join(sorted(found))}); name the file to score")
    name, files = next(iter(found.items()), ("documents", []))
    if name in ("documents", "csv"):
        return Annotation(name, release, files, []) if name == "csv" else None
    _, files, passed_over = choose_files(replace(release, files=files), name)
    warnings = [f"{release.origin}: {what}: {times:,}" for what, times in passed_over.items() if times]
    return Annotation(name, release, files, warnings)


@contextmanager
def open_annotation(where: Where) -> Iterator[Annotation | None]:
    """Opens a corpus, or yields None for documents. A glob or a pipe is taken for documents too."""
    if not (location := Location.of(where)).exists() or location.is_local and Path(location.path).is_fifo():
        yield None
        return
    with open_release(location) as release:
        yield _annotation(release)


def _sources(where: Where) -> list[Where]:
    """Names the JSON files of a flat folder one by one, since the reader of a folder would pass over our exports."""
    folder = Location.of(where)
    names = [name for name in names_under(folder) if format_of(name) not in (None, "text")] if folder.is_dir() else []
    is_flat_json = names and all(format_of(name) == "json" and "/" not in name for name in names)
    return [folder / name for name in names] if is_flat_json else [where]


def _documents(where: Where, settings: InputSettings) -> tuple[list[Document], list[str]]:
    set_aside: list[str] = []
    notes: list[str] = []
    reading = listening(settings, set_aside, notes)
    documents = [document for source in _sources(where) for document in read_documents(source, reading)]
    if set_aside and not documents:
        raise InputError(f"{where}: nothing in it is valid; the first fault is {set_aside[0]}")
    return documents, [*dict.fromkeys(notes), *(f"set aside: {error}" for error in set_aside)]


def documents_in(where: Where, settings: InputSettings) -> tuple[list[Document], list[str]]:
    """Reads documents. The flags serve both sides, so a side that lacks their columns is read by the usual ones."""
    usual = settings.model_copy(update={"text_column": "text", "id_column": None})
    try:
        return _documents(where, settings)
    except InputError as error:
        if settings == usual:
            raise
        try:
            documents, warnings = _documents(where, usual)
        except InputError:
            raise error from None
    return documents, [f"{where}: lacks the columns that the flags name, so `text` and `id` are read", *warnings]


def read_labelled(where: Where, settings: InputSettings | None = None) -> tuple[list[Document], list[str]]:
    """Reads documents, or a corpus as `convert` does without options. It also says what was changed or left out."""
    with open_annotation(where) as annotation:
        if annotation and annotation.format != "csv":
            return annotation.converted()
    return documents_in(where, settings or InputSettings())
