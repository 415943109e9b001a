"""Pairs answers with their sheets, and adds the labelled sheets to a file of labels."""

from collections.abc import Sequence
from typing import NamedTuple

from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.sheets.answers import Answer, parse_answer
from pairedrl.evaluation.sheets.making import BlankSheet
from pairedrl.evaluation.sheets.sheet import Sheet, file_content, read_sheets
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines
from pairedrl.storage.owned import Outputs

_MAKER = "file of labelled sheets"


class Answered(NamedTuple):
    file: Location
    blank: BlankSheet
    answer: Answer


def _named(folder: Location, ending: str) -> dict[str, Location]:
    names = sorted(name for name in folder.files(recursive=False) if not name.startswith("."))
    return {name[: -len(ending)]: folder / name for name in names if name.lower().endswith(ending)}


def read_answers(sheets: Location, answers: Location) -> tuple[list[Answered], list[str]]:
    """Parses one answer or a folder of them, each named as its sheet. Also returns the names of the other sheets."""
    if not sheets.is_dir() or not (blanks := _named(sheets, ".json")):
        raise InputError(f"{sheets}: holds no sheets; give the --out folder of `pairedrl make-sheets`")
    if not answers.exists():
        raise InputError(f"{answers}: no such file or folder")
    files = _named(answers, ".txt") if answers.is_dir() else {answers.name.rsplit(".", 1)[0]: answers}
    if not files:
        raise InputError(f"{answers}: holds no answers; the answer to NAME.txt is also called NAME.txt")
    answered = []
    for name, file in files.items():
        if name not in blanks:
            raise InputError(f"{file}: {sheets} has no sheet {name!r}; an answer is named as its sheet")
        if file.is_same_file(sheets / f"{name}.txt"):
            raise InputError(f"{file}: is the sheet itself; keep the answers in a folder of their own")
        blank = BlankSheet.read(blanks[name])
        answered.append(Answered(file, blank, parse_answer(blank, numbered_lines(file), file)))
    return answered, [name for name in blanks if name not in files]


def add_to_labels(sheets: Sequence[Sheet], labels: Location, *, overwrite: bool = False) -> tuple[int, list[str]]:
    """Adds these sheets to the file, each in place of its earlier labels. Returns how many it holds, and warnings."""
    if not labels.name.endswith((".jsonl", ".jsonl.gz")):
        raise ConfigError(f"{labels}: the name of a file of labels ends in .jsonl or .jsonl.gz")
    held = {each.sheet: each for each in read_sheets(labels)} if labels.exists() else {}
    for sheet in sheets:
        if held.get(sheet.sheet, sheet).candidates != sheet.candidates and not overwrite:
            raise ConfigError(
                f"{labels}: holds another sheet named {sheet.sheet!r}; make the new ones with another --name, "
                "or give --overwrite to replace it"
            )
        held[sheet.sheet] = sheet
    sheet_of: dict[str, str] = {}
    for sheet in held.values():
        for article in sheet.articles:
            if (other := sheet_of.setdefault(article, sheet.sheet)) != sheet.sheet:
                raise InputError(f"{labels}: the article {article!r} would be in two sheets, {other} and {sheet.sheet}")
    # The file has just been read as labels, and all its other sheets are kept, so nothing of it is lost.
    outputs = Outputs(labels.parent, _MAKER, overwrite=True)
    outputs.write({labels.name: [file_content(held.values(), labels.name)]})
    return len(held), outputs.notes
