"""Defines a sheet, which is some articles whose events were labelled together, and reads and writes files of sheets."""

import gzip
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from itertools import chain
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from pairedrl.documents.formats.records import json_line_records
from pairedrl.errors import InputError, describe
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import TextFile
from pairedrl.vocabulary import Rank, Span

Place = tuple[str, int, int]
"""This is a document's id, a start and an end."""
Status = Literal["planned", "possible", "not_happened", "general"]
STATUSES: tuple[Status, ...] = get_args(Status)
HAPPENED = "happened"
"""A candidate has this status if its sheet lists statuses, and it is in none of the lists."""


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def checked_date(written: str) -> str:
    """Raises ValueError unless this is a day, a month or a year of the calendar."""
    if not re.fullmatch(r"[0-9]{4}(-[0-9]{2}){0,2}", written):
        raise ValueError(f"the date {written!r} is not written as YYYY-MM-DD, YYYY-MM or YYYY")
    try:
        date.fromisoformat(f"{written}-01-01"[:10])
    except ValueError:
        raise ValueError(f"the date {written!r} is not in the calendar") from None
    return written


class Event(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rank: Rank
    date: Annotated[str, AfterValidator(checked_date)] | None = None
    who: str | None = None
    what: str | None = None
    mentions: list[int] = Field(min_length=1)
    """These are numbers of the sheet's candidates."""


class Detail(BaseModel):
    """Holds what its article says of one candidate. A participant is a span of that article, in the same sentence."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    date: Annotated[str, AfterValidator(checked_date)] | None = None
    """Null says that the article does not tell. Without the key, the date was not labelled."""
    rank: Rank | None = None
    status: Status | Literal["happened"] | None = None
    agent: list[Span] = []
    patient: list[Span] = []
    other: list[Span] = []
    place: list[Span] = []


class Sheet(BaseModel):
    """Holds offsets and labels, and no text. A candidate in no event is in no other article of the sheet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sheet: str = Field(min_length=1)
    """This is its name."""
    text_hashes: dict[str, str] = {}
    """These are by the article's id. An article without one is not checked."""
    candidates: list[Place]
    events: list[Event] = []
    """Two or more articles mention each of these."""
    single_article_events: list[Event] = []
    unsure: list[int] = []
    junk: list[int] = []
    statuses: dict[Status, list[int]] | None = None
    """None means that statuses were not labelled."""
    details: dict[int, Detail] = {}
    """These are by the number of a candidate. What they state outranks the rest of the sheet."""

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        for number, (_, start, end) in enumerate(self.candidates):
            if not 0 <= start < end:
                raise ValueError(f"candidate {number} spans [{start}, {end}], which is no span of a text")
        placed = [*(number for event in self.all_events for number in event.mentions), *self.unsure, *self.junk]
        for number in chain(placed, self.details, *(self.statuses or {}).values()):
            if not 0 <= number < len(self.candidates):
                raise ValueError(f"there is no candidate {number}; the sheet has {len(self.candidates)}, from 0")
        if repeated := [number for number, times in Counter(placed).items() if times > 1]:
            raise ValueError(f"candidate {repeated[0]} is listed twice among the events, `unsure` and `junk`")
        for event in self.events:
            if not self.is_shared(event):
                raise ValueError(
                    f"the event of candidate {event.mentions[0]} lies in one article, so it belongs in "
                    "`single_article_events`"
                )
        for event in self.single_article_events:
            if self.is_shared(event):
                raise ValueError(
                    f"the event of candidate {event.mentions[0]} spans articles, so it belongs in `events`"
                )
        return self

    @property
    def all_events(self) -> list[Event]:
        return [*self.events, *self.single_article_events]

    @property
    def articles(self) -> list[str]:
        return list(dict.fromkeys([*self.text_hashes, *(article for article, _, _ in self.candidates)]))

    @property
    def counted(self) -> list[int]:
        """Returns the numbers of the candidates that are neither unsure nor junk."""
        return sorted(set(range(len(self.candidates))).difference(self.unsure, self.junk))

    def is_shared(self, event: Event) -> bool:
        return len({self.candidates[number][0] for number in event.mentions}) > 1

    def status_by_candidate(self) -> dict[int, str]:
        """Returns the statuses that are known. That of a candidate in two lists is not."""
        if self.statuses is None:
            return {}
        lists = [(status, set(numbers)) for status, numbers in self.statuses.items()]
        found = {number: [status for status, numbers in lists if number in numbers] for number in self.counted}
        return {number: each[0] if each else HAPPENED for number, each in found.items() if len(each) < 2}


def read_sheets(file: Location) -> list[Sheet]:
    """Reads JSON Lines with a sheet on each line. The file may be compressed."""
    sheets: dict[str, Sheet] = {}
    for where, record in json_line_records(TextFile.of(file)):
        if isinstance(record, InputError):
            raise record
        if not isinstance(record, dict) or "candidates" not in record:
            raise InputError(f"{where}: is not a sheet, as it has no `candidates`; `import-sheets` writes such files")
        try:
            sheet = Sheet.model_validate(record)
        except ValidationError as error:
            raise InputError(f"{where}: {describe(error)}") from error
        if sheets.setdefault(sheet.sheet, sheet) is not sheet:
            raise InputError(f"{where}: an earlier sheet is also named {sheet.sheet!r}")
    return list(sheets.values())


def _stored(sheet: Sheet) -> dict[str, Any]:
    """An event keeps its null date and who, so that a reader of the file finds the same keys in each."""
    unlabelled = {key for key in ("single_article_events", "statuses") if getattr(sheet, key) in (None, [])}
    details = {number: each.model_dump(exclude_unset=True) for number, each in sheet.details.items()}
    return sheet.model_dump(exclude={*unlabelled, "details"}) | ({"details": details} if details else {})


def file_content(sheets: Iterable[Sheet], name: str) -> bytes:
    """Returns what a file of this name holds. Equal sheets give equal bytes, also if the name ends in .gz."""
    lines = (json.dumps(_stored(sheet), ensure_ascii=False, separators=(",", ":")) + "\n" for sheet in sheets)
    content = "".join(lines).encode()
    return gzip.compress(content, mtime=0) if name.endswith(".gz") else content
