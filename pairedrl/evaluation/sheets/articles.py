"""Finds the articles of some sheets in a run or among a user's files, with the very text that was labelled."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pairedrl.documents.reading import Reading, file_records, input_files
from pairedrl.documents.validation import validate_documents
from pairedrl.errors import InputError
from pairedrl.evaluation.sheets.sheet import Sheet, text_hash
from pairedrl.runs.run import Run, is_run
from pairedrl.schema import Document
from pairedrl.storage import Location


def _documents(source: str, reading: Reading, wanted: Collection[str]) -> Iterator[Document]:
    """Yields the documents with these ids. Each file is read on its own, since two may hold the same article."""

    def is_other(record: object) -> bool:
        given = record.get(reading.id_column or "id") if isinstance(record, dict) else None
        return isinstance(given, str) and given not in wanted

    if is_run(Location.of(source)):
        yield from Run.open(source).documents(wanted)
        return
    for file, name in input_files(source, reading):
        records = (each for each in file_records(file, name, reading) if not is_other(each[1]))
        yield from (each for each in validate_documents(records, reading) if each.id in wanted)


def files_of(source: str, reading: Reading) -> list[Location]:
    """Lists the user's files that hold the articles. A run has none."""
    found = [] if is_run(Location.of(source)) else input_files(source, reading)
    return [file for file, _ in found if isinstance(file, Location)]


def find_articles(sheets: Sequence[Sheet], source: str, reading: Reading) -> dict[str, Document]:
    """Returns the articles by id. Whatever else `source` holds is passed over, such as labels beside the articles."""
    sheet_of = {article: sheet for sheet in sheets for article in sheet.articles}
    found: dict[str, Document] = {}
    changed: set[str] = set()
    unread: list[str] = []
    # Offsets count a text as its run stored it, which is without markup unless the run kept that.
    for keep_markup in (False, True):
        if missing := sheet_of.keys() - found.keys():
            for each in _documents(source, replace(reading, keep_markup=keep_markup, set_aside=unread.append), missing):
                if sheet_of[each.id].text_hashes.get(each.id) in (None, text_hash(each.text)):
                    found.setdefault(each.id, each)
                else:
                    changed.add(each.id)
    if not (lacking := [article for article in sheet_of if article not in found]):
        return found
    first = f"the article {lacking[0]!r} of the sheet {sheet_of[lacking[0]].sheet!r}"
    more = f" ({len(lacking) - 1:,} more are missing or changed)" if lacking[1:] else ""
    if lacking[0] in changed:
        raise InputError(
            f"{source}: the text of {first} is not the one that was labelled, so its offsets do not hold{more}; "
            "give the articles as they were, or the run that the sheets were made from"
        )
    cause = f"; some rows could not be read, such as {unread[0]}" if unread else ""
    raise InputError(f"{source}: does not have {first}{more}{cause}")
