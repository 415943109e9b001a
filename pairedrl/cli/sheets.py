"""`pairedrl make-sheets`, `pairedrl import-sheets` and `pairedrl convert-sheets`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.corpora import counts_table
from pairedrl.cli.messages import plain, tell, warn
from pairedrl.cli.options import DateColumn, IdColumn, Overwrite, RunPath, TextColumn
from pairedrl.errors import ConfigError, InputError

if TYPE_CHECKING:
    from pairedrl.evaluation.sheets.sheet import Sheet

_SIZE = 8


def make_sheets(
    run: RunPath,
    out: Annotated[str, Option("--out", metavar="DIR", help="Gets NAME.txt to read, and NAME.json, for each sheet.")],
    articles: Annotated[
        str | None,
        Option(metavar="FILE", help="An article's id on each line, and an empty line between sheets. Default: topics."),
    ] = None,
    size: Annotated[
        int | None, Option(min=2, metavar="N", help=f"The most articles of a topic's sheet. Default: {_SIZE}.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="The most sheets; large topics come first.")] = None,
    name: Annotated[str, Option("--name", metavar="NAME", help="The sheets are NAME-01, NAME-02 and so on.")] = "sheet",
    labelled: Annotated[
        str | None, Option(metavar="LABELS", help="Leave out the articles that these labels already have.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write sheets of a run's articles with numbered event mentions, for someone to label."""
    from pairedrl.evaluation.sheets import making
    from pairedrl.evaluation.sheets.convert import label_files
    from pairedrl.evaluation.sheets.sheet import read_sheets
    from pairedrl.runs.run import Run
    from pairedrl.storage import Location

    if articles and size:
        raise ConfigError("--size is for sheets of topics; with --articles, the list says what each sheet holds")
    opened, files = Run.open(run), label_files(Location.of(labelled)) if labelled else []
    done = {article for _, file in files for sheet in read_sheets(file) for article in sheet.articles}
    if articles:
        groups = making.listed_articles(Location.of(articles), opened, done)
    else:
        groups = making.stories_of(opened, size or _SIZE, done)
    sheets, warnings = making.write_sheets(opened, groups[:limit], Location.of(out), name, overwrite=overwrite)
    warn(warnings)
    for sheet in sheets:
        print(f"{sheet.sheet}: {len(sheet.articles)} articles, {len(sheet.candidates):,} candidates")
    print(f"Wrote the sheets to {out}. Save each answer under its sheet's name, in another folder.")


def _counts(sheet: "Sheet") -> str:
    shared = f"{len(sheet.events)} shared events with {sum(len(each.mentions) for each in sheet.events):,} mentions"
    alone = f"{len(sheet.single_article_events)} events of one article"
    return f"{sheet.sheet}: {len(sheet.candidates):,} candidates, {shared}, {alone}"


def import_sheets(
    sheets: Annotated[str, Argument(metavar="SHEETS", help="The --out folder of `pairedrl make-sheets`.")],
    answers: Annotated[str, Argument(metavar="ANSWERS", help="An answer that is named as its sheet, or a folder.")],
    out: Annotated[
        str | None, Option("--out", metavar="LABELS", help="The .jsonl or .jsonl.gz to add to. Default: only check.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Print the words of each event, to spot a wrong number.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also replace a labelled sheet of the same name that has other candidates.")
    ] = False,
) -> None:
    """Check the answers to sheets, and add them to a file of labels, which holds no text."""
    from pairedrl.evaluation.sheets.importing import add_to_labels, read_answers
    from pairedrl.storage import Location

    answered, unanswered = read_answers(Location.of(sheets), Location.of(answers))
    for _, blank, (sheet, faults, warnings) in answered:
        warn(warnings)
        for fault in faults:
            tell("error", fault)
        if sheet:
            print(_counts(sheet))
        for event in sheet.all_events if sheet and show else ():
            words = " ".join(f"{plain(blank.words[number])}[{number}]" for number in event.mentions)
            print(f"  {event.rank} | {event.date or '-'} | {event.who or '-'} | {event.what or '-'} | {words}")
    labelled = [each.answer.sheet for each in answered if each.answer.sheet]
    if wrong := len(answered) - len(labelled):
        raise InputError(f"{wrong} of {len(answered)} answers must be mended, and nothing was imported")
    if unanswered and Location.of(answers).is_dir():
        tell("note", f"sheets without an answer: {len(unanswered)}, such as {unanswered[0]}")
    if out:
        held, warnings = add_to_labels(labelled, Location.of(out), overwrite=overwrite)
        warn(warnings)
        print(f"Imported into {out}. Sheets that it now holds: {held}")


def convert_sheets(
    labels: Annotated[
        str, Argument(metavar="LABELS", help="A file of labelled sheets, or a folder such as labels/events.")
    ],
    articles: Annotated[str, Argument(metavar="ARTICLES", help="A run, or any input of `resolve`, that has them.")],
    folder: Annotated[str, Argument(metavar="DIR", help="Gets documents.jsonl, or a file for each folder of labels.")],
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    date_column: DateColumn = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn labelled sheets and their articles into partly labelled documents, to train on or to score against."""
    from pairedrl.documents.reading import Reading
    from pairedrl.evaluation.corpora.convert import write_corpus
    from pairedrl.evaluation.sheets import convert
    from pairedrl.storage import Location

    reading = Reading(text_column or "text", id_column, date_column=date_column)
    corpus = convert.convert_sheets(Location.of(labels), articles, reading)
    warnings = write_corpus(corpus, Location.of(folder), overwrite)
    for what, times in corpus.notes.items():
        tell("note", f"{what}: {times:,}")
    warn(warnings)
    print(f"Converted the sheets into {folder}\n{counts_table(corpus)}")
