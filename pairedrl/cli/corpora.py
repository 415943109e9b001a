"""`pairedrl convert` and `pairedrl download`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from pairedrl.cli.messages import tell, warn
from pairedrl.cli.options import Overwrite
from pairedrl.errors import ConfigError
from pairedrl.vocabulary import KINDS

if TYPE_CHECKING:
    from pairedrl.evaluation.corpora.corpus import Corpus

_FORMATS = (
    "ecb+, conll, litbank, gvc, meantime, ontonotes, jsonlines, fastcoref, mention-json, conllu, ere, tbf, ace, "
    "gap or tne"
)
_DOWNLOADS = "A corpus: ecb+, litbank, tne, gap or meantime. Or a model: small, base or a packed one."


def counts_table(corpus: "Corpus") -> str:
    from pairedrl.evaluation.corpora.corpus import count

    kinds = [kind for kind in KINDS if count(corpus.documents, kind).mentions]
    rows = [["file", "documents", *(f"{kind} {what}" for kind in kinds for what in ("mentions", "clusters"))]]
    for split, documents in corpus.splits.items():
        numbers = [len(documents), *(number for kind in kinds for number in count(documents, kind)[:2])]
        rows.append([f"{split}.jsonl", *(f"{number:,}" for number in numbers)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)


def convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, folder, zip or tar archive.")],
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Gets train, dev and test.jsonl, or documents.jsonl.")],
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help=f"{_FORMATS}. Detected if not given.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="event|entity", help="For formats that do not say; entity if not given.")
    ] = None,
    cross_document: Annotated[
        bool, typer.Option("--cross-document", help="For the same formats: cluster ids hold across documents.")
    ] = False,
    splits: Annotated[
        str | None, typer.Option(metavar="PATH", help="A folder with train, dev and test lists of ids, or a splits.md.")
    ] = None,
    texts: Annotated[
        str | None, typer.Option(metavar="DIR", help="For ere and tbf: the source texts and token tables.")
    ] = None,
    gold_topics: Annotated[
        bool, typer.Option("--gold-topics", help="Copy each gold subtopic into `topic`, for --topics given.")
    ] = False,
    unchecked: Annotated[
        bool, typer.Option("--unchecked", help="For ecb+: train also gets the mentions outside the checked sentences.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Turn an annotated corpus into documents."""
    from pairedrl.evaluation.corpora.convert import ConvertOptions, read_corpus, write_corpus
    from pairedrl.storage import Location

    known_kind = next((each for each in KINDS if each == kind), None)
    if kind != known_kind:
        raise ConfigError(f"--kind is event or entity, not {kind!r}")
    options = ConvertOptions(
        format=format_name and format_name.lower(),
        kind=known_kind,
        cross_document=cross_document,
        splits=Location.of(splits) if splits else None,
        texts=Location.of(texts) if texts else None,
        gold_topics=gold_topics,
        unchecked=unchecked,
    )
    name, corpus = read_corpus(Location.of(source), options)
    warnings = write_corpus(corpus, Location.of(folder), overwrite)
    for what, times in corpus.notes.items():
        tell("note", f"{what}: {times:,}")
    warn(warnings)
    print(f"Converted {name} into {folder}\n{counts_table(corpus)}")


def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help=_DOWNLOADS)],
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    mirror: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A mirror that serves an earlier download's folder.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fetch a public corpus, or write a shipped model whole, for machines without a network."""
    from pairedrl.cli.models import download_model
    from pairedrl.cli.terminal import plain_bars
    from pairedrl.evaluation.corpora.download import CREDITS, NOT_FETCHED, download_corpus
    from pairedrl.model.folders.model_folder import ModelFolder
    from pairedrl.storage import Location

    if name in ModelFolder.NAMES or (Location.of(name) / ModelFolder.DESCRIPTION).exists():
        if mirror:
            raise ConfigError("--from is for corpora; for a mirror of the model hub, set HF_ENDPOINT")
        return download_model(name, folder, overwrite)
    name = name.lower()
    with plain_bars() as bars:
        task = bars.add_task("Downloading", total=None)

        def show(done: int, total: int) -> None:
            bars.update(task, completed=done, total=total)

        corpus = download_corpus(name, Location.of(folder), mirror=mirror, overwrite=overwrite, on_file=show)
    print(f"Downloaded {len(corpus.documents):,} annotated documents into {folder}. {CREDITS[name]}")
    if name in NOT_FETCHED:
        tell("note", f"for want of a checksum, this is not fetched; save it there yourself: {NOT_FETCHED[name]}")
    print(f"Next: pairedrl convert {shlex.quote(folder)} DIR")
