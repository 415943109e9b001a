"""Assigns documents to train, dev and test, by lists of ids or by the names of files and folders."""

import re
from collections.abc import Iterator

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import SPLITS, UNSPLIT, Corpus
from pairedrl.evaluation.corpora.release import Release
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines

_SPLIT_OF = {name: name for name in SPLITS} | {"development": "dev", "valid": "dev", "validation": "dev"}
_FILE_SUFFIX = re.compile(r"\.(tsv|conllu?|sgm|apf\.xml)$")


def _named_split(name: str) -> str | None:
    named = {_SPLIT_OF[word] for word in re.split(r"[._-]", name.lower()) if word in _SPLIT_OF}
    return named.pop() if len(named) == 1 else None


def splits_by_path(release: Release, files: list[Location]) -> dict[Location, str]:
    """Assigns files to splits. Names count only if each has a split: a lone `the_test.conll` is a novel's title."""
    by_name = {file: split for file in files if (split := _named_split(file.name))}
    if len(by_name) == len(files):
        return by_name
    folders = {file: [name.lower() for name in reversed(release.folders_of(file))] for file in files}
    return {file: next((_SPLIT_OF[name] for name in folders[file] if name in _SPLIT_OF), UNSPLIT) for file in files}


def _listed(lists: Location) -> Iterator[tuple[str, str, str]]:
    """Yields each entry's file and line, its id and its split."""
    if not lists.exists():
        raise InputError(f"{lists}: no such file or folder")
    if lists.is_dir():
        for file in lists.children():
            if not file.name.startswith(".") and (split := _named_split(file.name)) and not file.is_dir():
                lines = [(number, line.strip()) for number, line in numbered_lines(file)]
                yield from ((f"{file}, line {number}", line, split) for number, line in lines if line)
        return
    heading = None
    for number, line in numbered_lines(lists):
        if line.lstrip().startswith("#"):
            heading = _SPLIT_OF.get(line.strip("# \t").lower())
        elif heading and (item := re.fullmatch(r"\s*[*-]\s+(\S+)\s*", line)):
            yield f"{lists}, line {number}", item[1], heading


def read_split_lists(lists: Location) -> dict[str, str]:
    """Reads a folder of lists such as `train.ids` or `dev.doc.txt`, or a Markdown page such as GUM's `splits.md`."""
    splits: dict[str, str] = {}
    for where, entry, split in _listed(lists):
        if (earlier := splits.setdefault(_FILE_SUFFIX.sub("", entry), split)) != split:
            raise InputError(f"{where}: {entry} is listed under both {earlier} and {split}")
    return splits


def apply_split_lists(corpus: Corpus, splits: dict[str, str]) -> None:
    """Moves documents to their splits. An entry may be `nw/timex2norm/<id>`, or name all parts of an OntoNotes text."""
    by_last_name = {entry.rpartition("/")[2]: entry for entry in splits}
    documents, corpus.splits = corpus.documents, {}
    used = set()
    for document in documents:
        names = (document.id, by_last_name.get(document.id), document.meta.get("part_of"))
        entry = next((name for name in names if name in splits), "")
        used.add(entry)
        corpus.splits.setdefault(splits.get(entry, UNSPLIT), []).append(document)
    corpus.note("ids in the split lists that the source lacks", len(splits.keys() - used))
