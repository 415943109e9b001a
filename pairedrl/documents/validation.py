"""Reads and checks documents from any input, and writes them as JSON."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from pairedrl.documents.fields import SPAN_KEYS, whole_characters, with_our_keys
from pairedrl.documents.formats.columns import path_to
from pairedrl.documents.formats.feeds import Entry
from pairedrl.documents.formats.markup import origin_of
from pairedrl.documents.formats.pages import without_markup
from pairedrl.documents.formats.topic_names import with_topic_name
from pairedrl.documents.reading import Page, Reading, file_records, input_files
from pairedrl.errors import InputError, describe, printable
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits

_AS_WRITTEN = Reading()
REPEATED_ENTRY = "some entries are in several feeds with the same id and text, and were read once"


class _FromFeed(Document):
    """Marks an entry of a feed. Each download of a feed repeats most entries of the one before."""


def entry_digest(document: Document) -> str | None:
    """Returns a hash of the text of a feed's entry, and None for any other document."""
    return hashlib.sha256(document.text.encode()).hexdigest()[:16] if isinstance(document, _FromFeed) else None


def _for_entry(entry: Entry, reading: Reading) -> Reading:
    """Drops the settings for columns that an entry does not have. They were named for the input's other files."""
    has_text = entry["text"] != entry.get("title") and all(path_to(entry, each) for each in reading.text_columns)
    return replace(
        reading,
        text_column=reading.text_column if has_text else "text",
        id_column=reading.id_column if reading.id_column and path_to(entry, reading.id_column) else None,
        date_column=None,
    )


def _named(record: Any, reading: Reading, occurrences: Counter[str]) -> tuple[Any, bool]:
    """Returns the record with an id, and whether that was generated. Raises ValueError with the cause."""
    if not isinstance(record, Mapping):
        if not isinstance(record, Document):
            raise ValueError('expected an object such as {"text": "..."}')
        return record, False
    record = with_our_keys(record, _for_entry(record, reading) if isinstance(record, Entry) else reading)
    if generated := record.get("id") is None:
        digest = hashlib.sha256(str(record["text"]).encode(errors="replace")).hexdigest()[:12]
        occurrences[digest] += 1
        record["id"] = f"{digest}-{occurrences[digest]}"
    for key in ("id", "topic"):
        if isinstance(record.get(key), UUID | date | bool):
            record[key] = str(record[key])
    return record, generated


def _valid(record: Any) -> Document:
    try:
        document = Document.model_validate(record)
        document.to_json()
    except ValidationError as error:
        raise ValueError(describe(error)) from error
    except ValueError as error:
        raise ValueError(f"holds a value that cannot be stored as JSON ({error})") from error
    return document


def _readable(document: Document, reading: Reading) -> Document:
    """Removes a text's markup, unless the document has offsets, which count the text as it came."""
    if reading.keep_markup or isinstance(document, Page) or document.mentions is not None:
        return document
    if (text := without_markup(document.text)) == document.text:
        return document
    if any(getattr(document, key) is not None for key in SPAN_KEYS):
        reading.note("some texts hold HTML, which stays since their `sentences` or `annotated` count it")
        return document
    reading.note("HTML was removed from some texts; offsets count the text that the run stores")
    return document.model_copy(update={"text": text, "meta": document.meta | origin_of(document.text)})


def _readable_entry(document: Document, reading: Reading, entry: Entry) -> Document:
    """Removes an entry's markup. A feed says which of its texts are HTML, so there is nothing to warn of."""
    fields = dict(document)
    if not reading.keep_markup:
        text = without_markup(document.text, is_markup=entry.is_html)
        fields |= {"text": text, "meta": document.meta | origin_of(document.text)}
    return _FromFeed.model_construct(**fields)


def _document(record: Any, reading: Reading, entry: Entry | None) -> Document:
    """Makes a document of a record, which may come from a feed's `entry`. Raises ValueError with the cause."""
    try:
        document = _valid(record)
    except ValueError:
        document = _valid(whole_characters(record))
        reading.note("some documents hold half of an emoji or another broken character, which became U+FFFD")
    if len(document.text) > limits.DOCUMENT_CHARACTERS:
        raise ValueError(f"the text is longer than {limits.DOCUMENT_CHARACTERS:,} characters; split it")
    return _readable(document, reading) if entry is None else _readable_entry(document, reading, entry)


def repeated_id(doc_id: str, first_location: str) -> str:
    return f"the document id {doc_id!r} is already used at {first_location}"


def checked_documents(
    records: Iterable[tuple[str, Any]], reading: Reading, wasted: Callable[[str], None] = lambda doc_id: None
) -> Iterator[tuple[str, Document, bool]]:
    """Yields each valid document, with its location and whether its id was generated.

    `wasted` is called with an id that was generated for a row which was then set aside.
    """
    first_seen: dict[str, str] = {}
    entries: dict[str, str] = {}
    occurrences: Counter[str] = Counter()
    for location, record in records:
        generated = False
        try:
            if isinstance(record, InputError):
                raise record
            named, generated = _named(record, reading, occurrences)
            document = _document(named, reading, record if isinstance(record, Entry) else None)
            if (digest := entry_digest(document)) and entries.get(document.id) == digest:
                reading.note(REPEATED_ENTRY)
                continue
            if document.id in first_seen:
                raise ValueError(repeated_id(document.id, first_seen[document.id]))
        except (InputError, ValueError) as error:
            message = str(error) if error is record else f"{location}: {error}"
            if reading.set_aside is None:
                raise InputError(message) from error
            reading.set_aside(printable(message))
            if generated:
                wasted(named["id"])
        else:
            first_seen[document.id] = location
            if digest:
                entries[document.id] = digest
            yield location, with_topic_name(document) if reading.cleans_topics else document, generated


def validate_documents(records: Iterable[tuple[str, Any]], reading: Reading = _AS_WRITTEN) -> Iterator[Document]:
    """Checks (location, record) pairs, names the documents that lack an id, and refuses repeated ids."""
    return (document for _, document, _ in checked_documents(records, reading))


def read_documents(source: str | Path | Location, reading: Reading = _AS_WRITTEN) -> Iterator[Document]:
    """Streams the documents of a file, a folder, a glob or a pipe."""
    records = (each for found in input_files(source, reading) for each in file_records(*found, reading))
    yield from validate_documents(records, reading)


def write_documents(target: Location, documents: Iterable[Document]) -> None:
    with target.writer() as stream:
        for document in documents:
            stream.write(document.to_json().encode() + b"\n")
