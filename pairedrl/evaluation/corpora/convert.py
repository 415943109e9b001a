"""Converts a corpus, as it is published, to files of documents."""

from dataclasses import dataclass

from pairedrl.documents.formats.own_output import CONVERTED
from pairedrl.errors import ConfigError
from pairedrl.evaluation.corpora.ace import read_ace
from pairedrl.evaluation.corpora.columns import read_columns, read_gvc
from pairedrl.evaluation.corpora.conllu import read_conllu
from pairedrl.evaluation.corpora.corpus import SPLITS, UNSPLIT, Corpus, Labelling
from pairedrl.evaluation.corpora.ecb import read_ecb
from pairedrl.evaluation.corpora.fastcoref import read_fastcoref
from pairedrl.evaluation.corpora.formats import choose_files
from pairedrl.evaluation.corpora.gap import read_gap
from pairedrl.evaluation.corpora.jsonlines import read_jsonlines
from pairedrl.evaluation.corpora.kbp import read_ere, read_nuggets
from pairedrl.evaluation.corpora.meantime import read_meantime
from pairedrl.evaluation.corpora.mention_json import read_mention_json
from pairedrl.evaluation.corpora.release import Release, open_release
from pairedrl.evaluation.corpora.splits import apply_split_lists, read_split_lists, splits_by_path
from pairedrl.evaluation.corpora.tne import read_tne
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs
from pairedrl.vocabulary import Kind

UNLABELLED = ("conll", "conllu", "jsonlines", "fastcoref")
"""These formats do not say whether they hold events or entities."""
_WITHOUT_OPTIONS = {"gvc": read_gvc, "meantime": read_meantime, "gap": read_gap, "tne": read_tne, "ace": read_ace}


@dataclass(frozen=True)
class ConvertOptions:
    format: str | None = None
    kind: Kind | None = None
    cross_document: bool = False
    splits: Location | None = None
    texts: Location | None = None
    gold_topics: bool = False
    unchecked: bool = False
    predicted: bool = False
    """If it is true, a file that has both gold and predicted clusters is read by the predicted ones."""


def _check(name: str, options: ConvertOptions) -> None:
    for flag, given, formats in (
        ("--kind", options.kind, (*UNLABELLED, "mention-json")),
        ("--cross-document", options.cross_document, UNLABELLED),
    ):
        if given and name not in formats:
            raise ConfigError(f"{flag} is for {', '.join(formats)}; this source is {name}, which says so itself")
    if options.texts and name not in ("ere", "tbf"):
        raise ConfigError(f"--texts is for ere and tbf; this source is {name}")
    if options.unchecked and name != "ecb+":
        raise ConfigError(f"--unchecked is for ecb+; this source is {name}")


def read_files(name: str, release: Release, files: list[Location], options: ConvertOptions) -> Corpus:
    splits = splits_by_path(release, files)
    if name in _WITHOUT_OPTIONS:
        return _WITHOUT_OPTIONS[name](splits)
    labelling = Labelling(options.kind or "entity", cross_document=options.cross_document)
    match name:
        case "ecb+":
            return read_ecb(release, files, unchecked=options.unchecked)
        case "fastcoref":
            return read_fastcoref(splits, labelling)
        case "mention-json":
            return read_mention_json(splits, options.kind)
        case "jsonlines":
            return read_jsonlines(splits, labelling, predicted=options.predicted)
        case "conllu":
            return read_conllu(splits, labelling)
        case "ere":
            return read_ere(release, splits, options.texts)
        case "tbf":
            return read_nuggets(release, splits, options.texts)
        case _:
            return read_columns(splits, labelling, is_ontonotes=name == "ontonotes")


def _published_split_lists(name: str, release: Release) -> Location | None:
    if name == "litbank":
        inside = [file.parent for file in release.files if file.path.endswith("/split/train.ids")]
        return inside[0] if inside else release.beside("split")
    return release.find("splits.md") if name in ("conllu", "conll") else None


def _copy_gold_topics(corpus: Corpus) -> None:
    if lacking := next((document for document in corpus.documents if document.gold_subtopic is None), None):
        raise ConfigError(f"--gold-topics: {lacking.id} has no gold topic; leave it out, and use --topics document")
    for documents in corpus.splits.values():
        documents[:] = [document.model_copy(update={"topic": document.gold_subtopic}) for document in documents]


def read_corpus(where: Location, options: ConvertOptions | None = None) -> tuple[str, Corpus]:
    """Reads a file, folder or archive, and returns its format and its documents by split."""
    options = options or ConvertOptions()
    with open_release(where) as release:
        name, files, passed_over = choose_files(release, options.format)
        _check(name, options)
        lists = options.splits or _published_split_lists(name, release)
        listed = read_split_lists(lists) if lists else {}
        if options.splits and not listed:
            raise ConfigError(f"{lists}: lists no ids; give a folder with train, dev and test lists, or a splits.md")
        corpus = read_files(name, release, files, options)
    corpus.files = files
    if options.splits or listed.keys() & corpus.origins:
        apply_split_lists(corpus, listed)
    if options.gold_topics:
        _copy_gold_topics(corpus)
    for reason, number in passed_over.items():
        corpus.note(reason, number)
    if len(corpus.splits) > 1 or options.splits:
        corpus.note(f"documents in no split, put in {UNSPLIT}.jsonl", len(corpus.splits.get(UNSPLIT, [])))
    corpus.note("documents without a mention", sum(not document.mentions for document in corpus.documents))
    corpus.splits = {split: corpus.splits[split] for split in (*SPLITS, UNSPLIT) if split in corpus.splits}
    return name, corpus


def write_corpus(corpus: Corpus, folder: Location, overwrite: bool = False) -> list[str]:
    """Writes a file per split, and returns warnings."""
    splits = {f"{split}.jsonl": documents for split, documents in corpus.splits.items()}
    outputs = Outputs(folder, CONVERTED, overwrite=overwrite, inputs=lambda: corpus.files)
    outputs.write({name: (each.to_json().encode() + b"\n" for each in its) for name, its in splits.items()})
    others = [folder / f"{split}.jsonl" for split in (*SPLITS, UNSPLIT) if split not in corpus.splits]
    return outputs.notes + [
        f"{file} was already there and is not from this conversion" for file in others if file.exists()
    ]
