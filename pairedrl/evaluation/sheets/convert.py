"""Turns sheets and their articles into partly labelled documents."""

from collections.abc import Mapping
from typing import Any

from pairedrl.documents.reading import Reading
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import UNSPLIT, Corpus, mention_fields
from pairedrl.evaluation.sheets.articles import files_of, find_articles
from pairedrl.evaluation.sheets.sheet import Sheet, read_sheets
from pairedrl.schema import Document
from pairedrl.storage import Location

_FILE_NAMES = ("events.jsonl", "events.jsonl.gz")
_TRAIN = "train"


def label_files(labels: Location) -> list[tuple[str, Location]]:
    """Lists the files of sheets with the split of each, which is its folder's name. All train-* folders are `train`."""
    if not labels.is_dir():
        return [(UNSPLIT, labels)]
    files = []
    for path in sorted(labels.files(), key=lambda path: path.split("/")):
        folder, _, name = path.rpartition("/")
        if name in _FILE_NAMES and "/" not in folder:
            files.append((_TRAIN if folder.startswith(f"{_TRAIN}-") else folder or UNSPLIT, labels / path))
    if not files:
        raise InputError(f"{labels}: has no {' or '.join(_FILE_NAMES)}, nor a folder with one; name the file of sheets")
    return files


def _mentions(sheet: Sheet) -> dict[str, list[dict[str, Any]]]:
    """Returns the mentions of each article. A mention's id is its number in the sheet."""
    events = {number: (place, event) for place, event in enumerate(sheet.all_events) for number in event.mentions}
    statuses = sheet.status_by_candidate()
    mentions: dict[str, list[dict[str, Any]]] = {article: [] for article in sheet.articles}
    for number in sheet.counted:
        article, start, end = sheet.candidates[number]
        cluster, meta = None, dict[str, Any]()
        if number in events:
            place, event = events[number]
            cluster = f"{sheet.sheet}/{place}"
            meta = event.model_dump(include={"rank", "date", "who"}, exclude_none=True)
        elif sheet.single_article_events:
            meta["rank"] = "minor"
        if number in statuses:
            meta["status"] = statuses[number]
        if detail := sheet.details.get(number):
            meta["detail"] = detail.model_dump(mode="json", exclude_unset=True)
        mentions[article].append(mention_fields(str(number), "event", (start, end), cluster=cluster, meta=meta))
    return mentions


def add_sheet(corpus: Corpus, split: str, sheet: Sheet, articles: Mapping[str, Document], file: object) -> None:
    """Adds a partly labelled document for each article of the sheet."""
    where = f"{file}, sheet {sheet.sheet!r}"
    for name, mentions in _mentions(sheet).items():
        if name in corpus.origins:
            raise InputError(f"{where}: the article {name!r} is also in {corpus.origins[name]}; keep one of the sheets")
        kept = articles[name].model_dump(include={"id", "text", "sentences", "meta"})
        labels = {"mentions": mentions, "gold_topic": sheet.sheet, "partly_labelled": True}
        corpus.add(f"{where}, article {name!r}", split, **kept, **labels)
        corpus.origins[name] = where
    corpus.note("candidates left out as unsure or junk", len(sheet.unsure) + len(sheet.junk))
    corpus.note(
        "articles whose text could not be checked, for want of a hash", len(sheet.articles) - len(sheet.text_hashes)
    )


def convert_sheets(labels: Location, articles: str, reading: Reading | None = None) -> Corpus:
    """Reads a file of sheets, or a folder of such, and finds their articles by id in any input."""
    reading = reading or Reading()
    listed = [(split, file, sheet) for split, file in label_files(labels) for sheet in read_sheets(file)]
    if not listed:
        raise InputError(f"{labels}: holds no sheets")
    first_files: dict[str, Location] = {}
    for _, file, sheet in listed:
        if (first := first_files.setdefault(sheet.sheet, file)) != file:
            raise InputError(f"{file}: {first} also has a sheet named {sheet.sheet!r}; rename one of them")
    found = find_articles([sheet for _, _, sheet in listed], articles, reading)
    corpus = Corpus(files=[*first_files.values(), *files_of(articles, reading)])
    for split, file, sheet in listed:
        add_sheet(corpus, split, sheet, found, file)
    return corpus
