"""Reads PropBank's roles for the English Web Treebank, and joins them with its words from Universal Dependencies.

PropBank masks the words, so each `<name>.xml.gold_skel` is matched with `<name>.xml.conllu` by sentence order.
"""

import io
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from pathlib import Path
from typing import Literal

from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.vocabulary import Span

Split = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")

_ROLES, _WORDS = ".gold_skel", ".conllu"
_TAG, _ROLESET, _FIRST_PREDICATE = 4, 7, 8

_Row = tuple[int, list[str]]
"""It holds a line's number and its columns."""


@dataclass(frozen=True)
class Proposition:
    """Holds a predicate and its labelled spans, as offsets into the sentence's text."""

    predicate: Span
    tag: str
    """This is the predicate's Penn Treebank part of speech."""
    arguments: tuple[tuple[str, Span], ...]
    """They have PropBank's labels (`ARG0`, `ARGM-TMP`, `C-ARG1`, ...) and are in text order. A label may repeat."""


@dataclass(frozen=True)
class Sentence:
    """Holds the treebank's tokens joined by spaces, with each token's offsets and part of speech."""

    text: str
    tokens: tuple[Span, ...]
    tags: tuple[str, ...]
    propositions: tuple[Proposition, ...]


@dataclass
class Subset:
    """Holds one split, and what had to be left out of it. "Unaligned" roles and words differ in number."""

    sentences: list[Sentence] = field(default_factory=list)
    unannotated_documents: list[str] = field(default_factory=list)
    """These are listed, but PropBank has no file for them."""
    unaligned_documents: list[str] = field(default_factory=list)
    unaligned_sentences: int = 0

    @property
    def predicates(self) -> int:
        return sum(len(sentence.propositions) for sentence in self.sentences)


@dataclass(frozen=True)
class _File:
    where: str
    content: bytes

    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{self.where} is not UTF-8: {error}") from error

    def sentences(self, separator: str | None) -> list[list[_Row]]:
        lines = enumerate(self.text().split("\n"), 1)
        blocks = (block for filled, block in groupby(lines, key=lambda line: bool(line[1].strip())) if filled)
        rows = ([(number, line.split(separator)) for number, line in block if line[0] != "#"] for block in blocks)
        return [sentence for sentence in rows if sentence]


def _archived(archive: Location) -> Iterator[tuple[str, _File]]:
    try:
        with tarfile.open(fileobj=io.BytesIO(archive.read_bytes())) as members:
            for member in members:
                if member.isfile() and (stream := members.extractfile(member)):
                    yield posixpath.basename(member.name), _File(f"{archive}:{member.name}", stream.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{archive} is not a whole tar archive; download it again") from error


def _files(folder: Location) -> Iterator[tuple[str, _File]]:
    for child in folder.children():
        if child.name.endswith((".tar.gz", ".tgz")):
            yield from _archived(child)
        elif child.name.endswith((_ROLES, _WORDS, ".txt")):
            yield child.name, _File(str(child), child.read_bytes())
        elif not child.name.startswith(".") and child.is_dir():
            yield from _files(child)


def _arguments(rows: list[_Row], column: int, tokens: list[Span], where: str) -> Iterator[tuple[str, Span]]:
    label, start = None, 0
    for (line, cells), token in zip(rows, tokens, strict=True):
        opening, _, closing = cells[column].partition("*")
        if (opening and label) or (closing and not (opening or label)):
            raise InputError(f"{where}, line {line}: the brackets of column {column + 1} do not pair up")
        if opening:
            label, start = opening[1:], token[0]
        if closing and label:
            if label not in ("V", "C-V"):
                yield label, (start, token[1])
            label = None
    if label:
        raise InputError(f"{where}, line {rows[-1][0]}: {label} in column {column + 1} is never closed")


def _sentence(rows: list[_Row], forms: list[str], where: str) -> Sentence:
    predicates = [index for index, (_, cells) in enumerate(rows) if cells[_ROLESET:][:1] not in ([], ["-"])]
    needed = _FIRST_PREDICATE + len(predicates)
    for line, cells in rows:
        if len(cells) < needed:
            raise InputError(f"{where}, line {line}: {len(cells)} columns, but its sentence needs {needed}")
    ends = accumulate(len(form) + 1 for form in forms)
    tokens = [(end - 1 - len(form), end - 1) for form, end in zip(forms, ends, strict=True)]
    tags = tuple(cells[_TAG] for _, cells in rows)
    propositions = tuple(
        Proposition(tokens[index], tags[index], tuple(_arguments(rows, column, tokens, where)))
        for column, index in enumerate(predicates, _FIRST_PREDICATE)
    )
    return Sentence(" ".join(forms), tuple(tokens), tags, propositions)


def _forms(rows: list[_Row], where: str) -> list[str]:
    for line, cells in rows:
        if len(cells) < 2:
            raise InputError(f"{where}, line {line}: a CoNLL-U row needs columns separated by tabs")
    return [cells[1] for _, cells in rows if cells[0].isdigit()]


def _subset(files: dict[str, _File], folder: Location, split: Split) -> Subset:
    def find(name: str, what: str) -> _File:
        if name not in files:
            raise InputError(f"{folder} holds no {name} ({what}), neither unpacked nor in a .tar.gz")
        return files[name]

    listing = find(f"ewt.{split}.txt", f"the list of {split} documents")
    subset = Subset()
    for entry in listing.text().split():
        name = posixpath.basename(entry).removesuffix(_WORDS)
        if name + _ROLES not in files:
            subset.unannotated_documents.append(name)
            continue
        roles = files[name + _ROLES]
        words = find(name + _WORDS, "words from UD_English-EWT")
        role_rows, word_rows = roles.sentences(None), words.sentences("\t")
        if len(role_rows) != len(word_rows):
            subset.unaligned_documents.append(name)
            continue
        for rows, row_words in zip(role_rows, word_rows, strict=True):
            forms = _forms(row_words, words.where)
            if len(forms) == len(rows):
                subset.sentences.append(_sentence(rows, forms, roles.where))
            else:
                subset.unaligned_sentences += 1
    if not subset.predicates:
        raise InputError(f"{folder} holds no {_ROLES} file with a predicate for the documents in {listing.where}")
    return subset


def read_propbank(location: str | Path | Location, splits: tuple[Split, ...] = SPLITS) -> dict[Split, Subset]:
    """Reads a folder that holds, at any depth or in .tar.gz files, both corpora and the `ewt.<split>.txt` lists."""
    folder = Location.of(location)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds ewt.train.txt and the two corpora")
    files = dict(_files(folder))
    return {split: _subset(files, folder, split) for split in splits}
