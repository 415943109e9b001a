"""Reads the output of fastcoref, which counts its spans in one of three ways.

`predict` and `get_clusters` count characters, or tokens if the text was split into words, and the end is exclusive.
The command line and the training files count `tokens`, and the end is inclusive.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from pairedrl.documents.formats.corpus_json import read_records
from pairedrl.documents.validation import Reading, validate_documents
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText, trimmed
from pairedrl.vocabulary import Span

_SAVE_BOTH = 'save {"text": result.text, "clusters": result.get_clusters(as_strings=False)} for each result'
_CHARACTERS, _INCLUSIVE, _EXCLUSIVE = "characters", "tokens with an inclusive end", "tokens with an exclusive end"


class _Result(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = Field(None, validation_alias=AliasChoices("doc_key", "id", "doc_id"))
    text: str | list[str] | None = None
    tokens: list[str] | None = None
    clusters: list[list[Annotated[tuple[int, int] | str | list[str] | None, Field(union_mode="left_to_right")]]]
    quoted: list[list[str | list[str] | None]] | None = Field(
        None, validation_alias=AliasChoices("clusters_strings", "clusters_string")
    )

    @model_validator(mode="before")
    @classmethod
    def _has_a_text(cls, value: Any) -> Any:
        if not isinstance(value, dict) or value.get("text") is None and value.get("tokens") is None:
            raise ValueError(f"has no `text` or `tokens` for clusters to point into; {_SAVE_BOTH}")
        return value


class _Text(NamedTuple):
    text: str
    tokens: list[Span]


Clusters = list[list[Span]]


def _text_of(result: _Result) -> _Text:
    """Returns the text as it was written if the tokens lie in it, and otherwise the tokens joined."""
    words = result.tokens or (result.text if isinstance(result.text, list) else [])
    if not isinstance(result.text, str) or words and _squeezed(words) != _squeezed(result.text):
        layout = TokenText([words])
        return _Text(layout.text, layout.tokens)
    visible, tokens, count = [match.start() for match in re.finditer(r"\S", result.text)], [(0, 0)], 0
    for length in (len(_squeezed(word)) for word in words):
        tokens.append((visible[count], visible[count + length - 1] + 1) if length else (tokens[-1][1],) * 2)
        count += length
    return _Text(result.text, tokens[1:])


def _squeezed(words: str | list[str]) -> str:
    return "".join("".join(words).split())


def _span(text: _Text, start: int, end: int, counting: str) -> Span | None:
    if counting == _CHARACTERS:
        return trimmed(text.text, (start, end)) if 0 <= start < end <= len(text.text) else None
    last = end if counting == _INCLUSIVE else end - 1
    if not 0 <= start <= last < len(text.tokens):
        return None
    return trimmed(text.text, (text.tokens[start][0], text.tokens[last][1]))


def _finder(where: str, result: _Result, text: str) -> Callable[[str | list[str]], Span]:
    """Locates the bare words that `get_clusters()` gives, provided that all their occurrences are in one cluster."""
    clusters_of: dict[str, Counter[int]] = {}
    for number, cluster in enumerate(result.clusters):
        for words in (each for each in cluster if isinstance(each, str | list)):
            clusters_of.setdefault(_squeezed(words), Counter())[number] += 1
    spans: dict[str, Iterator[Span]] = {}

    def find(words: str | list[str]) -> Span:
        phrase, name = words if isinstance(words, str) else " ".join(words), _squeezed(words)
        if name not in spans:
            found = [match.span() for match in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)]
            if not name or list(clusters_of[name].values()) != [len(found)]:
                raise InputError(
                    f"{where}: the clusters hold words without offsets, and the text has {phrase!r} "
                    f"{len(found)} times, so its place is not certain; {_SAVE_BOTH}"
                )
            spans[name] = iter(found)
        return next(spans[name])

    return find


def _clusters(where: str, result: _Result, text: _Text, counting: str) -> Clusters:
    find = _finder(where, result, text.text)
    quoted = {(i, j): words for i, cluster in enumerate(result.quoted or []) for j, words in enumerate(cluster)}
    clusters: Clusters = []
    for i, cluster in enumerate(result.clusters):
        clusters.append([])
        # fastcoref leaves a mention without offsets out of the strings in some versions, and nulls it in others.
        is_parallel = (i, len(cluster) - 1) in quoted
        for j, mention in enumerate(each for each in cluster if each is not None or is_parallel):
            if mention is None:
                continue
            if not (span := _span(text, *mention, counting) if isinstance(mention, tuple) else find(mention)):
                raise InputError(f"{where}: {list(mention)} is no span of the text, counted in {counting}")
            if (words := quoted.get((i, j))) and _squeezed(words) != _squeezed(found := text.text[slice(*span)]):
                raise InputError(f"{where}: {list(mention)}, counted in {counting}, is {found!r} and not {words!r}")
            clusters[-1].append(span)
    return clusters


def _countings(result: _Result) -> list[str]:
    """Lists the ways of counting that a result's fields allow, with fastcoref's usual one first."""
    if result.tokens is None:
        return [_CHARACTERS] if isinstance(result.text, str) else [_EXCLUSIVE]
    return [_INCLUSIVE, _EXCLUSIVE, *([_CHARACTERS] if isinstance(result.text, str) else [])]


def _counted(results: list[tuple[str, _Result, _Text]], corpus: Corpus) -> list[Clusters]:
    """Reads a file's clusters by the first counting under which every span is in its text and has the quoted words."""
    fitting, errors = {}, []
    for counting in _countings(results[0][1]):
        try:
            fitting[counting] = [_clusters(*each, counting) for each in results]
        except InputError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    counting, clusters = next(iter(fitting.items()))
    if any(other != clusters for other in fitting.values()):
        corpus.note(f"files whose spans could be counted in several ways, read as {counting}")
    return clusters


def read_fastcoref(files: dict[Location, str], labelling: Labelling) -> Corpus:
    corpus, rows = Corpus(), []
    for file, split in files.items():
        if not (results := [(where, each, _text_of(each)) for where, each in read_records(file, _Result)]):
            raise InputError(f"{file}: holds no document")
        rows += [(split, *each, clusters) for each, clusters in zip(results, _counted(results, corpus), strict=True)]
    # A text without an id gets the one that `resolve` would give it.
    records = ((where, {"id": result.id, "text": text.text}) for _, where, result, text, _ in rows)
    named = validate_documents(records, Reading(keep_markup=True))
    for (split, where, result, text, clusters), document in zip(rows, named, strict=True):
        corpus.note("mentions without offsets (null), left out", sum(each.count(None) for each in result.clusters))
        spans = [(span, labelling.cluster(document.id, str(n))) for n, each in enumerate(clusters) for span in each]
        spans.sort(key=lambda each: (each[0][0], -each[0][1]))
        mentions = [
            mention_fields(f"m{number}", labelling.kind, span, cluster=cluster)
            for number, (span, cluster) in enumerate(spans, 1)
        ]
        corpus.add(where, split, id=document.id, text=text.text, mentions=mentions)
    return corpus
