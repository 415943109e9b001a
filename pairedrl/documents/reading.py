"""Reads the records in an input's files, each with the parser of its format."""

import json
import posixpath
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pairedrl.documents.formats import feeds
from pairedrl.documents.formats.columnar import arrow_records, parquet_records, without_dataset_records
from pairedrl.documents.formats.columns import NoDocuments, Records, has_any
from pairedrl.documents.formats.dated_names import date_in_name
from pairedrl.documents.formats.files import find_files, nothing_readable
from pairedrl.documents.formats.foreign import likely_format, unmistakable_format
from pairedrl.documents.formats.markdown import looks_like_markdown, markdown_text
from pairedrl.documents.formats.markup import is_whole_page, origin_of
from pairedrl.documents.formats.own_output import MENTION_COLUMNS
from pairedrl.documents.formats.pages import page_text
from pairedrl.documents.formats.records import json_records
from pairedrl.documents.formats.tables import has_header, table_records
from pairedrl.documents.formats.workbook import workbook_records
from pairedrl.errors import InputError
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.binary import HEAD_BYTES, binary_format
from pairedrl.storage.decoding.detection import LISTED, format_of, input_format_of, is_read_in_a_folder
from pairedrl.storage.decoding.streams import Source, Stream, piped, unpacked, zip_members
from pairedrl.storage.decoding.text import TextFile

_READERS = 32
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_OTHER_OFFICE_MEMBERS = {"word/document.xml": "Word document", "ppt/presentation.xml": "PowerPoint presentation"}


@dataclass(frozen=True)
class Reading:
    """Says how to read an input, and where to report what was left out."""

    text_column: str | Sequence[str] = "text"
    """Several columns are joined."""
    id_column: str | None = None
    """None takes `id` where there is one."""
    set_aside: Callable[[str], None] | None = None
    """This takes the error of each bad row, which is then skipped. With None the error is raised."""
    note: Callable[[str], None] = lambda message: None
    keep_markup: bool = False
    cleans_topics: bool = True
    """Training does not, since a stored training records the fingerprint of its documents as they were written."""
    date_column: str | None = None
    """None takes `date` where there is one."""
    encoding: str | None = None
    """Files that are not UTF-8 are read in this encoding. With None it is guessed."""

    @property
    def text_columns(self) -> Sequence[str]:
        return [self.text_column] if isinstance(self.text_column, str) else self.text_column


class Page(Document):
    """Marks a document whose markup is gone, so that what looks like markup in it is text."""


def or_its_error(file: Source, records: Records) -> Records:
    """Yields a file's records, and a fault in the whole file as the last, so that other files can still be read."""
    try:
        yield from records
    except InputError as error:
        yield str(file), error


def _without_companions(source: object, names: list[str], reading: Reading) -> list[str]:
    """Drops the frames and scripts that a browser saves in a folder beside a page. Some end in .html or .txt."""
    pages = {name.rpartition(".")[0] for name in names if format_of(name) == "html"}
    if parts := {name for name in names if "_files/" in name and name.partition("_files/")[0] in pages}:
        reading.note(f"{source}: {len(parts):,} of its files, such as {min(parts)}, belong to a page and were not read")
    return without_dataset_records([name for name in names if name not in parts])


def _is_other_xml(file: Source, name: str) -> bool:
    """Tells XML that is no feed. An empty .rss or .atom file counts as a feed without entries."""
    head = unpacked(file).head(feeds.HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    return not (feeds.is_xml_feed(head) or feeds.is_json_feed(head)) and bool(head.strip() or ".xml" in name.lower())


def _without_other_xml(source: object, files: dict[str, Source], reading: Reading) -> dict[str, Source]:
    """Drops a sitemap or a corpus that lies among the articles, since it must not stop the job."""
    doubtful = [name for name in files if input_format_of(name) == "feed"]
    with ThreadPoolExecutor(_READERS if isinstance(source, Location) and not source.is_local else 1) as readers:
        answers = readers.map(lambda name: _is_other_xml(files[name], name), doubtful)
        others = {name for name, is_other in zip(doubtful, answers, strict=True) if is_other}
    if others:
        reading.note(f"{source}: {len(others):,} of its files, such as {min(others)}, are no feeds and were not read")
    return {name: file for name, file in files.items() if name not in others}


def _zip_records(archive: Stream, name: str, reading: Reading) -> Records:
    with zip_members(archive) as members:
        if _WORKBOOK_MEMBERS & members.keys():
            yield from workbook_records(archive, reading.text_columns, reading.note)
            return
        if kind := next(filter(None, map(_OTHER_OFFICE_MEMBERS.get, members)), None):
            raise NoDocuments(f"{archive}: is a {kind}; save its text as .txt")
        visible = [each for each in members if not re.search(r"(^|/)(\.[^/]|__MACOSX)", each)]
        visible = _without_companions(archive, visible, reading)
        readable = [each for each in visible if is_read_in_a_folder(each) and format_of(each) != "zip"]
        known = _without_other_xml(archive, {each: members[each] for each in readable}, reading)
        if not known and len(visible) == 1 and "." not in members[visible[0]].name:  # as pandas names it
            known = {visible[0]: members[visible[0]]}
        if not known:
            raise NoDocuments(f"{archive}: is a zip file with no {LISTED} file in it; `pairedrl convert` reads corpora")
        if others := [each for each in visible if each not in known and each not in readable]:
            reading.note(f"{archive}: {len(others):,} of its files, such as {others[0]}, were not read")
        for member, inner in _with_documents([(member, inner) for inner, member in known.items()], reading):
            yield from or_its_error(member, _parsed(member, posixpath.join(name, inner), reading, in_zip=True))


def _starts_with_record(head: str, reading: Reading) -> bool:
    """Tells whether a text starts with a document in JSON. The first row may be longer than the head."""
    keys = "|".join(re.escape(json.dumps(each.partition(".")[0])) for each in reading.text_columns)
    with suppress(ValueError, RecursionError):
        return has_any(json.loads(head.lstrip().partition("\n")[0]), reading.text_columns) and head.lstrip()[0] == "{"
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', head) and re.search(rf"(?i)({keys})\s*:", head))


def _text_format(file: TextFile, named: str | None, reading: Reading) -> str | None:
    """Tells a text's format. Spreadsheets save tables as .txt, web sites serve them as .xls, and a pipe has no name."""
    if named in ("csv", "markdown"):
        return named
    if feeds.is_xml_feed(start := file.head(feeds.HEAD_BYTES)):
        return "xml feed"
    head = file.head()
    if feeds.is_json_feed(head) and reading.text_column == "text":
        return "json feed"
    if named in ("json", "html"):
        return named
    if named == "text":
        is_table = has_header(file, reading.text_columns, may_be_prose=True)
        found = "json" if _starts_with_record(head, reading) else "csv" if is_table else "text"
        if found != "text":
            reading.note(f"some .txt files hold {found.upper()}, and were read as that")
        return found
    if re.match(r'\s*(\Z|\{|\[\s*[\[\]{"\d])', head):
        return "json"
    if named in (None, "feed") and is_whole_page(start):
        return None if named and not file.stream.name.lower().endswith(".xml") else "html"
    if has_header(file, reading.text_columns):
        return "csv"
    is_unnamed = not named and not likely_format(file.stream.name, b"")
    return "markdown" if is_unnamed and looks_like_markdown(head) else None


def _one_document(file: TextFile, name: str, found: str, reading: Reading) -> Document:
    """Reads a text, a page or Markdown. A date that the file states counts for more than one in its name."""
    dated = {"date": day} if (day := date_in_name(name)) else {}
    if found == "html" and not reading.keep_markup:
        markup = file.read(limits.LINE_CHARACTERS, "a page is one document, so split it")
    else:
        markup = file.read(limits.DOCUMENT_CHARACTERS, "a .txt file is one document, as is Markdown, so split it")
    if found == "text" or reading.keep_markup:
        return Document(id=name, text=markup, meta=dated)
    try:
        if found == "html":
            text, stated = page_text(markup)
        else:
            text, stated = markdown_text(markup, lambda message: reading.note(f"{file}: {message}"))
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error
    if found == "html" and not text:
        reading.note(
            "some pages show no text, as when a script fills them; save those from a browser as complete pages"
        )
    return Page(id=name, text=text, meta=dated | stated | origin_of(markup))


def _text_records(stream: Stream, name: str, reading: Reading) -> Records:
    named, head = input_format_of(stream.name), stream.head(HEAD_BYTES)
    if foreign := unmistakable_format(head):
        raise InputError(f"{stream}: {foreign}")
    is_prose = named in ("text", "markdown", "html")
    file = TextFile.of(stream, reading.note, is_prose=is_prose, stated=reading.encoding)
    found = _text_format(file, named, reading)
    if not found and (foreign := likely_format(stream.name, head)):
        raise InputError(f"{file}: {foreign}")
    if not found and not stream.name and reading.text_column == "text":
        reading.note(f"{file} is not JSON and has no header row with a column 'text', so it was read as one document")
        found = "text"
    if found in ("text", "html", "markdown"):
        yield str(file), _one_document(file, name or "-", found, reading)
    elif found == "xml feed":
        yield from feeds.xml_feed_records(file)
    elif found == "json feed":
        yield from feeds.json_feed_records(file)
    elif found == "csv" or not (found or stream.name):
        yield from table_records(file, reading.text_columns, reading.note)
    elif not found and named:
        raise InputError(f"{file}: holds text, and is not the {named} file that its name says; give it its true ending")
    else:
        for number, (location, record) in enumerate(json_records(file, reading.text_columns, reading.note)):
            if named != "json" and not number and isinstance(record, InputError):
                raise InputError(f"{record}; a file is read as JSON unless its name ends in {LISTED}")
            yield location, record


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
    """Yields the records of one file. `name` is its path below the input's folder."""
    return or_its_error(file, _parsed(file, name, reading))


def _with_documents(files: list[tuple[Source, str]], reading: Reading) -> list[tuple[Source, str]]:
    """Drops a workbook of notes or a zip file of pictures among the articles, since it must not stop the job."""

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
    """Lists the files of a path, a glob or a pipe, each with its name. A zip file that is named stands for a folder."""
    if not isinstance(source, Location) and (pipe := piped(str(source))):
        return [(pipe, "")]
    location = Location.of(source)
    found = find_files(location, reading.note)
    if found and found[0][0] == location:
        return [(location, "" if format_of(location.name) == "zip" else location.name)]
    kept = set(_without_companions(location, [name for _, name in found], reading))
    files = _without_other_xml(location, {name: file for file, name in found if name in kept}, reading)
    if found and not files:
        raise nothing_readable(location, found[0][1])
    return _with_documents([(file, name) for name, file in files.items()], reading)
