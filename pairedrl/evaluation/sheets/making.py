"""Chooses articles of a run for sheets, and writes each sheet as a page to read and as a file of its candidates."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from pydantic import ValidationError, model_validator

from pairedrl.errors import ConfigError, InputError, describe
from pairedrl.evaluation.sheets.sheet import Place, Sheet, text_hash
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines, read_text
from pairedrl.storage.owned import Outputs
from pairedrl.storage.tables import rows_of

_MAKER = "sheet"
_DAY_CHARACTERS = len("YYYY-MM-DD")


class BlankSheet(Sheet):
    """Holds a sheet that waits for its labels."""

    words: list[str]
    """These are the candidates' own, to show beside an answer. Labels are stored without them."""

    @model_validator(mode="after")
    def _check_words(self) -> "BlankSheet":
        if len(self.words) != len(self.candidates):
            raise ValueError(f"it has {len(self.words)} `words` for {len(self.candidates)} `candidates`")
        return self

    @classmethod
    def read(cls, file: Location) -> "BlankSheet":
        try:
            return cls.model_validate_json(read_text(file))
        except ValidationError as error:
            raise InputError(f"{file}: is not a sheet as `make-sheets` writes it ({describe(error)})") from error


def stories_of(run: Run, size: int, labelled: Collection[str] = ()) -> list[list[str]]:
    """Returns up to `size` articles of each topic that has several, spread over its days. The largest come first."""
    topics = defaultdict(list)
    for doc_id, topic, day in rows_of(run.headings(), "doc_id", "topic_id", "date"):
        if doc_id not in labelled:
            topics[topic].append((day or "", doc_id))
    stories = sorted((sorted(each) for each in topics.values() if len(each) > 1), key=lambda each: (-len(each), each))
    chosen = []
    for story in stories:
        count = min(size, len(story))
        chosen.append([story[place * (len(story) - 1) // (count - 1)][1] for place in range(count)])
    return chosen


def listed_articles(file: Location, run: Run, labelled: Collection[str] = ()) -> list[list[str]]:
    """Reads a list with an article's id on each line, and an empty line between two sheets."""
    known, lines = set(run.headings()["doc_id"].to_pylist()), dict[str, int]()
    groups: list[list[str]] = [[]]
    for number, line in numbered_lines(file):
        if not (doc_id := line if line in known else line.strip()):
            groups.append([])
            continue
        if doc_id not in known:
            raise InputError(
                f"{file}, line {number}: the run has no article {doc_id[:80]!r}; write one id on each line"
            )
        if doc_id in lines:
            raise InputError(f"{file}, line {number}: {doc_id!r} is also on line {lines[doc_id]}; list it once")
        if doc_id in labelled:
            raise InputError(f"{file}, line {number}: {doc_id!r} is already in a labelled sheet")
        lines[doc_id] = number
        groups[-1].append(doc_id)
    if lone := next((group[0] for group in groups if len(group) == 1), None):
        raise InputError(f"{file}, line {lines[lone]}: a sheet needs two articles or more; an empty line ends a sheet")
    if not lines:
        raise InputError(f"{file}: lists no articles")
    return [group for group in groups if group]


def _heading(number: int, article: Document, day: str | None) -> str:
    weekday = f"{date.fromisoformat(day):%A} " if day and len(day) == _DAY_CHARACTERS else ""
    source = " ".join(str(article.meta.get("source") or article.id).split())
    return f"=== Article {number}: {weekday}{day or 'no date'}, {source} ==="


def blank_sheet(name: str, articles: Sequence[Document], days: Mapping[str, str | None]) -> tuple[BlankSheet, str]:
    """Returns a sheet and its page, on which each candidate's number follows it, as in `raid[41]`."""
    candidates, words, pages = list[Place](), [], []
    for number, article in enumerate(articles, 1):
        pieces, at = [], 0
        for end, start in sorted({(each.end, each.start) for each in article.mentions or [] if each.kind == "event"}):
            pieces.append(f"{_unnumbered(article.text[at:end])}[{len(candidates)}]")
            candidates.append((article.id, start, end))
            words.append(article.text[start:end])
            at = end
        text = re.sub(r"\s*\n\s*", "\n", "".join(pieces) + _unnumbered(article.text[at:]))
        pages.append(f"{_heading(number, article, days.get(article.id))}\n{text.strip()}\n")
    hashes = {each.id: text_hash(each.text) for each in articles}
    return BlankSheet(sheet=name, text_hashes=hashes, candidates=candidates, words=words), "\n".join(pages)


def _unnumbered(text: str) -> str:
    """Puts the text's own footnote marks in round brackets, so that none passes for a candidate's number."""
    return re.sub(r"\[([0-9]+)\]", r"(\1)", text)


def write_sheets(
    run: Run, groups: Sequence[Sequence[str]], folder: Location, prefix: str, *, overwrite: bool = False
) -> tuple[list[BlankSheet], list[str]]:
    """Writes NAME.txt and NAME.json for each group of article ids, and returns the sheets and any warnings."""
    if not re.fullmatch(r"\w[\w.-]*", prefix):
        raise ConfigError(f"--name starts the names of files, so it takes letters, digits, - and _, not {prefix!r}")
    if not groups:
        raise InputError(f"{run.location}: no topic has two articles to label; list some with --articles")
    days = dict(rows_of(run.headings(), "doc_id", "date"))
    articles = {each.id: each for each in run.documents({doc_id for group in groups for doc_id in group})}
    sheets, files = [], {}
    for number, group in enumerate(groups, 1):
        in_order = sorted(group, key=lambda doc_id: (days[doc_id] or "", doc_id))
        sheet, page = blank_sheet(f"{prefix}-{number:02}", [articles[each] for each in in_order], days)
        file = folder / f"{sheet.sheet}.json"
        # Answers may refer to the numbers of an earlier sheet.
        if not overwrite and file.exists() and BlankSheet.read(file) != sheet:
            raise ConfigError(f"{file}: is another sheet, which may have answers; change --name, or give --overwrite")
        files[file.name] = [sheet.model_dump_json(exclude_defaults=True).encode() + b"\n"]
        files[f"{sheet.sheet}.txt"] = [page.encode()]
        sheets.append(sheet)
    if not any(sheet.candidates for sheet in sheets):
        raise InputError(f"{run.location}: has no event mentions in these articles; resolve them with events")
    outputs = Outputs(folder, _MAKER, overwrite=overwrite)
    outputs.write(files)
    return sheets, outputs.notes
