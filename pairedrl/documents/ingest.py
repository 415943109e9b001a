"""Ingests a large input on workers. Each validates its own piece and writes its parts.

Two rules span the whole input: an id is used once, and documents without one are numbered among all that have the
same text. So the ids are shuffled and checked, and the few parts that this changes are written again.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from zlib import crc32

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.config import InputSettings
from pairedrl.documents.census import Census
from pairedrl.documents.formats.columns import Records
from pairedrl.documents.parts import Documents, NewPart, Part, cut_placed
from pairedrl.documents.validation import REPEATED_ENTRY, Reading, checked_documents, entry_digest, repeated_id
from pairedrl.errors import InputError
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding.encodings import known_encoding, with_few_guesses
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Fragments, Shuffle, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_of, table_of

Parse = Callable[[Reading], Records]
_GENERATED = re.compile(r"([0-9a-f]{12})-\d+")
_PARTS_OF_A_TASK = 1 << 32
_ID = {"doc_id": pa.string(), "generated": pa.bool_(), "place": pa.large_string(), "entry": pa.string()}
_IDS = pa.schema({"partition": pa.int64(), "part": pa.int64()} | _ID)
_CHANGES = pa.schema({"partition": pa.int64(), "doc_id": pa.string(), "new_id": pa.string()})


def listening(settings: InputSettings, set_aside: list[str], notes: list[str]) -> Reading:
    """Returns a reading that adds what it leaves out to these lists."""
    skip = set_aside.append if settings.skip_invalid else None
    return Reading(
        settings.text_column,
        settings.id_column,
        skip,
        with_few_guesses(notes.append),
        settings.keep_markup,
        date_column=settings.date_column,
        encoding=settings.encoding and known_encoding(settings.encoding),
    )


def _stem(doc_id: str) -> str:
    """Returns what is the same for all ids that one text can be given."""
    return match[1] if (match := _GENERATED.fullmatch(doc_id)) else doc_id


def _receipt(part: Part) -> Receipt:
    return {"name": part.name, "census": asdict(part.census)}


@dataclass
class Ingest(Shuffle[tuple[int, Parse]]):
    tables: Location
    settings: InputSettings
    partitions: int
    title = "Parsing the input"
    noun = "pieces"

    def compute(self, task: Task[tuple[int, Parse]]) -> tuple[pa.Table, Receipt]:
        number, parse = task.payload
        receipt: Receipt = {"parts": [], "set_aside": [], "notes": []}
        reading, ids = listening(self.settings, receipt["set_aside"], receipt["notes"]), []

        def add_id(
            doc_id: str, part: int | None = None, generated: bool = True, place: str = "", entry: str | None = None
        ) -> None:
            ids.append((crc32(_stem(doc_id).encode()) % self.partitions, part, doc_id, generated, place, entry))

        def documents() -> Iterator[tuple[str, Document]]:
            for place, document, generated in checked_documents(parse(reading), reading, add_id):
                part = number * _PARTS_OF_A_TASK + len(receipt["parts"])
                add_id(document.id, part, generated, place, entry_digest(document))
                yield place, document

        for part in cut_placed(documents()):
            receipt["parts"].append(_receipt(part.store(self.tables)))
        return table_of(ids, _IDS), receipt | {"notes": list(dict.fromkeys(receipt["notes"]))}


@dataclass
class CheckIds(Shuffle[Fragments]):
    """Sends each part the ids that change in it. A document with no new id is left out."""

    skip_invalid: bool
    title = "Checking ids"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        ids, set_aside, notes = gather(task.payload), [], set()
        changes: list[tuple[int, str, str | None]] = []
        if pc.count_distinct(ids["doc_id"]).as_py() < len(ids):
            first_seen: dict[str, str] = {}
            entries: dict[str, str | None] = {}
            occurrences: Counter[str] = Counter()
            for part, old_id, generated, place, entry in rows_of(ids, "part", *_ID):
                occurrences[_stem(old_id)] += generated
                if part is None:  # Its row was set aside, but has used up a number.
                    continue
                new_id = f"{_stem(old_id)}-{occurrences[_stem(old_id)]}" if generated else old_id
                if new_id in first_seen:
                    if entry and entry == entries[new_id]:
                        notes.add(REPEATED_ENTRY)
                    else:
                        set_aside.append(f"{place}: {repeated_id(new_id, first_seen[new_id])}")
                    changes.append((part, old_id, None))
                    continue
                first_seen[new_id], entries[new_id] = place, entry
                if new_id != old_id:
                    changes.append((part, old_id, new_id))
        if set_aside and not self.skip_invalid:
            raise InputError(set_aside[0])
        return table_of(changes, _CHANGES), {"set_aside": set_aside, "notes": list(notes)}


@dataclass
class Rename(Stage[tuple[Part, Fragments]]):
    tables: Location
    title = "Numbering repeated texts"

    def compute(self, task: Task[tuple[Part, Fragments]]) -> tuple[pa.Table, Receipt]:
        part, fragments = task.payload
        new_ids = dict(rows_of(gather(fragments), "doc_id", "new_id"))
        documents = [
            document.model_copy(update={"id": new_id})
            for document in part.tables().to_documents()
            if (new_id := new_ids.get(document.id, document.id))
        ]
        renamed = NewPart.of(documents, gold=False)
        placed = [*renamed.census.dates, *(["topic_row"] if "topic" in renamed.census.lacking else [])]
        renamed.census.lacking |= {key: part.census.lacking[key] for key in placed}
        return pa.table({}), _receipt(renamed.store(self.tables))


def ingest(
    pieces: Sequence[Parse],
    settings: InputSettings,
    tables: Location,
    scratch: Location,
    executor: Executor,
    here: bool,
) -> Documents:
    """`scratch` must be new: what lies there is named by position, not by content."""

    def stored(receipt: Receipt) -> Part:
        return Part.given(tables, receipt["name"], Census(**receipt["census"]))

    tasks = [Task(f"piece-{number:05d}", (number, parse)) for number, parse in enumerate(pieces)]
    stage = Ingest(scratch / "ids", tables, settings, math.isqrt(len(tasks)) + 1)
    ids, ingested = stage.run(tasks, executor, here=here)
    parts = {
        number * _PARTS_OF_A_TASK + place: stored(part)
        for number, receipt in enumerate(ingested)
        for place, part in enumerate(receipt["parts"])
    }
    changes, checked = CheckIds(scratch / "changes", settings.skip_invalid).run(gathering(ids), executor)
    renames = [Task[tuple[Part, Fragments]](f"part-{at}", (parts[at], fragments)) for at, fragments in changes.items()]
    superseded = [parts[number] for number in changes]
    parts |= zip(changes, map(stored, executor.run(Rename(scratch / "renamed", tables), renames)), strict=True)
    notes: list[str] = []
    note = with_few_guesses(notes.append)
    for message in (each for receipt in ingested + checked for each in receipt["notes"]):
        note(message)
    return Documents(
        [part for part in parts.values() if part.census.documents],
        set_aside=[error for receipt in ingested + checked for error in receipt["set_aside"]],
        notes=notes,
        superseded=superseded + [part for part in parts.values() if not part.census.documents],
    )
