"""Parses a labeller's answer to a sheet. docs/labelling.md gives its form."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pairedrl.evaluation.sheets.sheet import STATUSES, Event, Sheet, checked_date
from pairedrl.vocabulary import RANKS

_LEFT_OUT = ("junk", "unsure")
_LIST = re.compile(r"([a-z_ -]+):(.*)", re.IGNORECASE)
_DASH = "[-\u2010-\u2015\u2212]"
"""A word processor turns a hyphen into a longer dash."""
_NUMBERS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_FORM = "rank | date | who | a few words | numbers"
_LISTS = ", ".join(f"{name}:" for name in (*_LEFT_OUT, *STATUSES))


class Answer(NamedTuple):
    sheet: Sheet | None
    """It is None if there are faults."""
    faults: list[str]
    warnings: list[str]


def _numbers(written: str, candidates: int) -> list[int]:
    numbers: set[int] = set()
    for item in re.sub(rf"\s*{_DASH}\s*", "-", re.sub("[,;]", " ", written)).split():
        if not (found := _NUMBERS.fullmatch(item)):
            raise ValueError(f"{item[:40]!r} is neither a number nor a range such as 12-18")
        first, last = int(found[1]), int(found[2] or found[1])
        if last < first:
            raise ValueError(f"the range {item} runs backwards")
        if last >= candidates:
            raise ValueError(f"there is no candidate {last}; the sheet's numbers run from 0 to {candidates - 1}")
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def _stated(field: str) -> str | None:
    return None if re.fullmatch(f"{_DASH}*", field) else field


def _event(line: str, candidates: int) -> Event:
    fields = [" ".join(each.split()) for each in line.split("|")]
    if len(fields) != len(_FORM.split("|")):
        raise ValueError(f"an event is written as `{_FORM}`, and a list starts with one of {_LISTS}")
    rank, day, who, what, numbers = fields
    if not (known := next((each for each in RANKS if each == rank.lower()), None)):
        raise ValueError(f"the rank {rank[:40]!r} is none of {', '.join(RANKS)}")
    if not (mentions := _numbers(numbers, candidates)):
        raise ValueError("the event has no numbers")
    date = _stated(day) and checked_date(re.sub(_DASH, "-", day))
    return Event(rank=known, date=date, who=_stated(who), what=_stated(what), mentions=mentions)


class _Parser:
    def __init__(self, candidates: int) -> None:
        self.events: list[Event] = []
        self.lists: dict[str, set[int]] = defaultdict(set)
        self._candidates = candidates
        self._placed: dict[int, tuple[str, int]] = {}

    def _place(self, numbers: Iterable[int], where: str, line: int) -> None:
        """Enters the candidates of an event, or of `junk` or `unsure`. Each may be in only one of these."""
        earlier = [(number, *self._placed.setdefault(number, (where, line))) for number in numbers]
        for number, other, other_line in earlier:
            if other_line != line and (other != where or where not in _LEFT_OUT):
                raise ValueError(f"candidate {number} is already in {other} on line {other_line}; keep one of them")

    def read(self, line: str, number: int) -> None:
        """Raises ValueError with the cause."""
        if "|" in line or not (found := _LIST.fullmatch(line)):
            self.events.append(_event(line, self._candidates))
            self._place(self.events[-1].mentions, "the event", number)
            return
        if (name := re.sub("[ -]", "_", found[1].strip().lower())) not in (*_LEFT_OUT, *STATUSES):
            raise ValueError(f"{found[1][:40]!r} names no list; the lists are {_LISTS}")
        numbers = _numbers(_stated(found[2].strip()) or "", self._candidates)
        self.lists[name].update(numbers)
        if name in _LEFT_OUT:
            self._place(numbers, name, number)


def parse_answer(blank: Sheet, lines: Iterable[tuple[int, str]], file: object) -> Answer:
    """Returns the labelled sheet, or a fault for each wrong line. `file` names the answer in those."""
    parser, faults = _Parser(len(blank.candidates)), []
    for number, line in lines:
        if (line := line.strip()) and not line.startswith("#"):
            try:
                parser.read(line, number)
            except ValueError as error:
                faults.append(f"{file}, line {number}: {error}")
    events, lists = parser.events, parser.lists
    if not (faults or events or lists):
        faults.append(f"{file}: has no labels; if no event is worth a line, write `junk:` alone")
    if faults:
        return Answer(None, faults, [])
    has_statuses = not lists.keys().isdisjoint(STATUSES)
    sheet = Sheet(
        sheet=blank.sheet,
        text_hashes=blank.text_hashes,
        candidates=blank.candidates,
        events=[each for each in events if blank.is_shared(each)],
        single_article_events=[each for each in events if not blank.is_shared(each)],
        unsure=sorted(lists["unsure"]),
        junk=sorted(lists["junk"]),
        statuses={status: sorted(lists[status]) for status in STATUSES} if has_statuses else None,
    )
    warnings = []
    if not has_statuses:
        warnings.append(f"{file}: has no list of a status, so its mentions get none")
    elif doubled := sorted(set(sheet.counted).difference(sheet.status_by_candidate())):
        warnings.append(f"{file}: these are in two lists of statuses, and so get none: {' '.join(map(str, doubled))}")
    return Answer(sheet, [], warnings)
