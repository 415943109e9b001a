"""The records in an input's files, each read by the parser of its format."""

import json
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pairedrl.errors import InputError
from pairedrl.formats import limits
from pairedrl.formats.binary import binary_format
from pairedrl.formats.columnar import arrow_records, parquet_records, without_dataset_records
from pairedrl.formats.columns import NoDocuments, Records, has_any
from pairedrl.formats.detection import LISTED, format_of
from pairedrl.formats.files import find_files
from pairedrl.formats.markup import is_whole_page, origin_of, page_text
from pairedrl.formats.own_output import MENTION_COLUMNS
from pairedrl.formats.records import json_records
from pairedrl.formats.streams import Source, Stream, piped, unpacked, zip_members
from pairedrl.formats.tables import has_header, table_records
from pairedrl.formats.text import TextFile
from pairedrl.formats.workbook import workbook_records
from pairedrl.schema import Document
from pairedrl.storage import Location

_DATED_NAME = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d-[01]\d-[0-3]\d(?!\d)")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_OTHER_OFFICE_MEMBERS = {"word/document.xml": "Word document", "ppt/presentation.xml": "PowerPoint presentation"}


@dataclass(frozen=True)
class Reading:
    """How to read an input, and who hears of what was left out."""

    text_column: str | Sequence[str] = "text"
    """Several are joined."""
    id_column: str | None = None
    """None takes `id` where there is one."""
    set_aside: Callable[[str], None] | None = None
    """Takes the error of each bad row, which is then skipped. With None it is raised."""
    note: Callable[[str], None] = lambda message: None
    keep_markup: bool = False
    cleans_topics: bool = True
    """Training does not, since a stored training records the fingerprint of its documents as they were written."""
    date_column: str | None = None
    """None takes `date` where there is one."""

    @property
    def text_columns(self) -> Sequence[str]:
        return [self.text_column] if isinstance(self.text_column, str) else self.text_column


class Page(Document):
    """Its markup is gone, and what looks like markup in it is text."""


def or_its_error(file: Source, records: Records) -> Records:
    """A fault in the whole file becomes its last record, so that other files can still be read."""
    try:
        yield from records
    except InputError as error:
        yield str(file), error


def _without_companions(source: object, names: list[str], reading: Reading) -> list[str]:
    """A browser saves a page's frames and scripts in a folder beside it, and some end in .html or .txt."""
    pages = {name.rpartition(".")[0] for name in names if format_of(name) == "html"}
    if parts := {name for name in names if "_files/" in name and name.partition("_files/")[0] in pages}:
        reading.note(f"{source}: {len(parts):,} of its files, such as {min(parts)}, belong to a page and were not read")
    return without_dataset_records([name for name in names if name not in parts])


def _zip_records(archive: Stream, name: str, reading: Reading) -> Records:
    with zip_members(archive) as members:
        if _WORKBOOK_MEMBERS & members.keys():
            yield from workbook_records(archive, reading.text_columns, reading.note)
            return
        if kind := next(filter(None, map(_OTHER_OFFICE_MEMBERS.get, members)), None):
            raise NoDocuments(f"{archive}: is a {kind}; save its text as .txt")
        visible = [each for each in members if not re.search(r"(^|/)(\.[^/]|__MACOSX)", each)]
        visible = _without_companions(archive, visible, reading)
        known = {each: members[each] for each in visible if format_of(each) not in (None, "zip")}
        if not known and len(visible) == 1 and "." not in members[visible[0]].name:  # as pandas names it
            known = {visible[0]: members[visible[0]]}
        if not known:
            raise NoDocuments(f"{archive}: is a zip file with no {LISTED} file in it; `pairedrl convert` reads corpora")
        if others := [each for each in visible if each not in known]:
            reading.note(f"{archive}: {len(others):,} of its files, such as {others[0]}, were not read")
        for member, inner in _with_documents([(member, inner) for inner, member in known.items()], reading):
            yield from or_its_error(member, _parsed(member, posixpath.join(name, inner), reading, in_zip=True))


def _starts_with_record(head: str, reading: Reading) -> bool:
    """The first row may be longer than the head."""
    keys = "|".join(re.escape(json.dumps(each.partition(".")[0])) for each in reading.text_columns)
    with suppress(ValueError, RecursionError):
        return has_any(json.loads(head.lstrip().partition("\n")[0]), reading.text_columns) and head.lstrip()[0] == "{"
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', head) and re.search(rf"(?i)({keys})\s*:", head))


def _text_format(file: TextFile, named: str | None, reading: Reading) -> str | None:
    """Spreadsheets save tables as .txt, and web sites serve them as .xls. A pipe has no name to go by."""
    if named in ("json", "csv", "html"):
        return named
    head = file.head()
    if named == "text":
        is_table = has_header(file, reading.text_columns, may_be_prose=True)
        found = "json" if _starts_with_record(head, reading) else "csv" if is_table else "text"
        if found != "text":
            reading.note(f"some .txt files hold {found.upper()}, and were read as that")
        return found
    if re.match(r'\s*(\Z|\{|\[\s*[\[\]{"\d])', head):
        return "json"
    if not named and is_whole_page(head):
        return "html"
    return "csv" if has_header(file, reading.text_columns) else None


def _one_document(file: TextFile, name: str, reading: Reading, *, is_page: bool) -> Document:
    dated = {"date": found[0]} if (found := _DATED_NAME.search(posixpath.basename(name))) else {}
    if not is_page or reading.keep_markup:
        text = file.read(limits.DOCUMENT_CHARACTERS, "a .txt file is one document, so split it")
        return Document(id=name, text=text, meta=dated)
    markup = file.read(limits.LINE_CHARACTERS, "a page is one document, so split it")
    try:
        text, stated = page_text(markup)
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error
    if not text:
        reading.note(
            "some pages show no text, as when a script fills them; save those from a browser as complete pages"
        )
    return Page(id=name, text=text, meta=dated | stated | origin_of(markup))


def _text_records(stream: Stream, name: str, reading: Reading) -> Records:
    named = format_of(stream.name)
    file = TextFile.of(stream, reading.note, is_prose=named == "text")
    found = _text_format(file, named, reading)
    if not found and not stream.name and reading.text_column == "text":
        reading.note(f"{file} is not JSON and has no header row with a column 'text', so it was read as one document")
        found = "text"
    if found in ("text", "html"):
        yield str(file), _one_document(file, name or "-", reading, is_page=found == "html")
    elif found == "csv" or not (found or stream.name):
        yield from table_records(file, reading.text_columns, reading.note)
    elif not found and named:
        raise InputError(f"{file}: holds text, and is not the {named} file that its name says; give it its true ending")
    else:
        for number, (place, record) in enumerate(json_records(file, reading.text_columns, reading.note)):
            if named != "json" and not number and isinstance(record, InputError):
                raise InputError(f"{record}; a file is read as JSON unless its name ends in {LISTED}")
            yield place, record


def _parsed(file: Source, name: str, reading: Reading, *, in_zip: bool = False) -> Records:
    stream = unpacked(file)
    match binary_format(stream.head(8)):
        case "parquet":
            yield from parquet_records(stream, name)
        case "arrow":
            yield from arrow_records(stream, name)
        case "workbook":
            yield from workbook_records(stream, reading.text_columns, reading.note)
        case "zip" if in_zip and format_of(name) != "workbook":
            raise InputError(f"{file}: is a zip file inside another; unpack the outer one")
        case "zip":
            yield from _zip_records(stream, name, reading)
        case _:
            yield from _text_records(stream, name, reading)


def file_records(file: Source, name: str, reading: Reading) -> Records:
    """`name` is the file's, below the input's folder."""
    return or_its_error(file, _parsed(file, name, reading))


def _with_documents(files: list[tuple[Source, str]], reading: Reading) -> list[tuple[Source, str]]:
    """A workbook of notes or a zip file of pictures may lie among the articles, and must not stop the job."""

    def is_stray(file: Source, name: str) -> bool:
        _, first = next(file_records(file, name, replace(reading, note=lambda message: None)), (None, None))
        if isinstance(first, NoDocuments):
            reading.note(f"{str(first).partition('; ')[0]}, so it was not read")
        if is_export := isinstance(first, dict) and MENTION_COLUMNS.issubset(first):
            reading.note(f"{file}: has a row per mention, as an export does, and was not read; to read it, name it")
        return is_export or isinstance(first, NoDocuments)

    doubtful = {name for _, name in files if format_of(name) in ("workbook", "zip")}
    if len(doubtful) == len(files):
        return files
    return [(file, name) for file, name in files if name not in doubtful or not is_stray(file, name)]


def input_files(source: str | Path | Location, reading: Reading) -> list[tuple[Source, str]]:
    """Those of a file, a folder, a glob or a pipe, each with its name. A zip file that is named stands for a folder."""
    if not isinstance(source, Location) and (pipe := piped(str(source))):
        return [(pipe, "")]
    location = Location.of(source)
    found = find_files(location, reading.note)
    if found[0][0] == location:
        return [(location, "" if format_of(location.name) == "zip" else location.name)]
    kept = set(_without_companions(location, [name for _, name in found], reading))
    return _with_documents([(file, name) for file, name in found if name in kept], reading)
