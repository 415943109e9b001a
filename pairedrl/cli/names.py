"""`pairedrl train-names` and `pairedrl label-names`."""

from typing import Annotated

from typer import Argument, Option

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, reader_and_work, split_execution, train_head
from pairedrl.cli.messages import warn
from pairedrl.cli.options import Assignments, Overwrite
from pairedrl.cli.reader import Out


def train_names(
    reader: Annotated[str, Option(metavar="PATH|URI", help="The reader that gets the head, such as reader-v1.")],
    train_files: Annotated[list[str], Option("--train", metavar="FILE", help="Names to learn from. Repeat it.")],
    dev_files: Annotated[list[str], Option("--dev", metavar="FILE", help="Names that choose the best epoch.")],
    out: Out,
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Give a reader a head that marks names. The rest of the reader stays as it is."""
    from pairedrl.config import load_config
    from pairedrl.mentions.reader.folder import NameSettings
    from pairedrl.training.names.corpora import read_names

    execution, of_head = split_execution(assignments)
    settings, place = load_config(NameSettings, None, of_head), choose_place(execution, address, ray)
    start, work = reader_and_work(reader, out, "name-training")
    train, dev = ({file: read_names(file, warn) for file in files} for files in (train_files, dev_files))

    from pairedrl.training.names.objective import NameHeadObjective

    train_head("names", NameHeadObjective(train, dev, settings, start), settings.epochs, work, place)


def label_names(
    source: Annotated[str, Argument(metavar="INPUT", help="Raw documents, as for `resolve`.")],
    out: Annotated[str, Option(metavar="FILE", help="Gets the documents with their names, as JSON Lines.")],
    teacher: Annotated[
        str, Option(metavar="NAME", help="A tagger with CoNLL-2003's tags, on the model hub or in a folder.")
    ] = "dslim/bert-base-NER",
    types: Annotated[
        str | None, Option(metavar="FILE", help="A table of `name,type`, which outranks the tagger's types.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Mark the names in raw text with a larger tagger, for `train-names` to learn from."""
    from pairedrl.cli.terminal import plain_bars
    from pairedrl.evaluation.labelled import read_labelled
    from pairedrl.storage import Location
    from pairedrl.storage.owned import Outputs
    from pairedrl.training.names.corpora import read_types

    target = Location.of(out)
    outputs = Outputs(target.parent, "labelled names", overwrite, lambda: [Location.of(source)])
    outputs.check([target.name])
    listed = read_types(Location.of(types)) if types else {}
    documents, warnings = read_labelled(source)
    warn(warnings)

    from pairedrl.model.folders.loaded import visible_device
    from pairedrl.training.names.teacher import Teacher, labelled

    tagger = Teacher(teacher, visible_device())
    with plain_bars() as bars:
        tagged = [tagger.tag(each) for each in bars.track(documents, description="labelling")]
    documents = list(labelled(documents, tagged, listed))
    outputs.write({target.name: ((each.to_json() + "\n").encode() for each in documents)})
    print(f"Wrote {sum(len(each.mentions or []) for each in documents):,} model-labelled names to {out}")
