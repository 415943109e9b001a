"""`pairedrl make-sheets`, `pairedrl import-sheets` and `pairedrl convert-sheets`."""

from typing import Annotated

from typer import Argument

from pairedrl.cli.corpora import counts_table
from pairedrl.cli.messages import tell, warn
from pairedrl.cli.options import DateColumn, IdColumn, Overwrite, TextColumn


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
