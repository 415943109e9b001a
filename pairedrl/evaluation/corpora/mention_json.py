"""Reads lists of mentions in JSON, the form in which cross-document corpora are shared.

In WEC each mention carries its paragraph. In ariecattan/coref the words are in a file of their own: `dev.json`
beside `dev_events.json` and `dev_entities.json`.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise
from typing import Any, NamedTuple

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from pairedrl.documents.formats.corpus_json import is_token_table, read_records
from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.corpora.corpus import Corpus, mention_fields
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import ECB_NAME, format_of
from pairedrl.text.tokens import TokenText
from pairedrl.vocabulary import Kind

_KIND_IN_NAME = re.compile(r"_?(?<![a-z])(?:(?P<event>events?)|(?P<entity>entity|entities)|mixed)(?![a-z])", re.I)


def _field(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _Mention(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    doc_id: str
    id: str | None = _field("mention_id", "m_id", default=None)
    cluster: str | None = _field("coref_chain", "cluster_id")
    tokens: list[int] = _field("tokens_number_context", "tokens_number", "tokens_ids", min_length=1)
    quoted: str | list[str] = _field("tokens_str", "tokens", default="")
    context: list[str] | str | None = _field("mention_context", "full_sentence", default=None)
    sentence: int = _field("sent_id", "sentence_id", default=0)
    topic: str | None = None
    subtopic: str | None = None

    @field_validator("doc_id", "id", "cluster", "topic", "subtopic", mode="before")
    @classmethod
    def _as_before_pandas(cls, value: Any) -> Any:
        """Undoes pandas' saving of whole numbers with a gap as 12.0 and NaN. A blank names no cluster."""
        if isinstance(value, float):
            return None if math.isnan(value) else int(value) if value.is_integer() else value
        return None if value == "" else value


class _Token(NamedTuple):
    sentence: int
    id: int
    word: str
    is_annotated: bool = True
    is_continued: bool = False


Passage = tuple[str, ...]


@dataclass
class _Draft:
    """Gathers a document from its mentions and from its rows in a table of tokens."""

    where: str
    table: list[_Token] = field(default_factory=list)
    mentions: list[tuple[str, Kind, _Mention]] = field(default_factory=list)


def _kind(file: Location, given: Kind | None, corpus: Corpus) -> Kind:
    name = _KIND_IN_NAME.search(file.name)
    named: Kind | None = name and ("event" if name["event"] else "entity" if name["entity"] else None)
    if named and given and named != given:
        raise ConfigError(f"--kind {given}: the name of {file} says that it holds {named} mentions")
    if name and not named and not given:
        raise InputError(f"{file}: mixes events and entities; convert its folder, or give all of them one --kind")
    corpus.note("files whose name says neither event nor entity, read as events (see --kind)", not (named or given))
    return named or given or "event"


def _table_for(file: Location, where: str) -> Location:
    """Finds the table of tokens that is named after a list of mentions, or else the only one in its folder."""
    table = file.parent / _KIND_IN_NAME.sub("", file.name)
    if table != file and table.exists():
        return table
    beside = (each for each in file.parent.children() if format_of(each.name) == "json" and not each.is_dir())
    if len(tables := list(filter(is_token_table, beside))) != 1:
        raise InputError(
            f"{where}: the mention has no `mention_context`, so its words must be in a file beside this one, "
            "as dev.json is beside dev_events.json"
        )
    return tables[0]


def _lists_for(table: Location) -> list[Location]:
    name, dot, ending = table.name.partition(".")
    beside = [table.parent / f"{name}_{kind}{dot}{ending}" for kind in ("events", "entities")]
    if not (lists := [file for file in beside if file.exists()]):
        raise InputError(f"{table}: holds words but no mentions; put {beside[0].name} or {beside[1].name} beside it")
    return lists


def _drafts(files: dict[Location, str], kind: Kind | None, corpus: Corpus) -> dict[tuple[str, str], _Draft]:
    lists = {file: split for file, split in files.items() if not is_token_table(file)}
    lists = lists or {file: split for table, split in files.items() for file in _lists_for(table)}
    drafts: dict[tuple[str, str], _Draft] = {}
    tables = set()
    for file, split in lists.items():
        its_kind, table = _kind(file, kind, corpus), None
        for where, mention in read_records(file, _Mention):
            table = table or (_table_for(file, where) if mention.context is None else None)
            if table and table not in tables:
                tables.add(table)
                for _, documents in read_records(table, dict[str, list[_Token]]):
                    for name, tokens in documents.items():
                        drafts.setdefault((split, name), _Draft(f"{table}, document {name}")).table = tokens
            drafts.setdefault((split, mention.doc_id), _Draft(where)).mentions.append((where, its_kind, mention))
    return drafts


def _passage(mention: _Mention) -> Passage | None:
    context = mention.context.split(" ") if isinstance(mention.context, str) else mention.context
    return None if context is None else tuple(context)


def _laid_out(draft: _Draft) -> tuple[TokenText, dict[Passage | None, dict[int, int]], dict[str, Any]]:
    """Returns the text, the token that each number stands for in each passage, and the fields for sentences."""
    sentences = [list(run) for _, run in groupby(draft.table, lambda token: token.sentence)]
    in_order = sorted((mention for *_, mention in draft.mentions), key=lambda mention: mention.sentence)
    passages = [passage for passage in dict.fromkeys(map(_passage, in_order)) if passage]
    layout = TokenText([*([token.word for token in tokens] for tokens in sentences), *passages])
    indices = count()
    index_of: dict[Passage | None, dict[int, int]] = {None: {token.id: next(indices) for token in draft.table}}
    index_of |= {passage: {number: next(indices) for number in range(len(passage))} for passage in passages}
    annotated = [span for tokens, span in zip(sentences, layout.sentences, strict=False) if tokens[0].is_annotated]
    ranges = {} if passages else {"sentences": layout.visible_sentences, "annotated": annotated}
    return layout, index_of, ranges


def _fields(draft: _Draft, corpus: Corpus, misquoted: list[str]) -> dict[str, Any]:
    layout, index_of, ranges = _laid_out(draft)
    mentions: dict[str, dict[str, Any]] = {}
    for number, (where, kind, mention) in enumerate(draft.mentions, 1):
        passage = _passage(mention)
        known = index_of.get(passage, {})
        indices = sorted({known[token] for token in mention.tokens if token in known})
        # The tables of ECB+ leave out its blank tokens. The quoted words show whether anything else is missing.
        is_whole = indices and (mention.quoted or len(indices) == len(set(mention.tokens)))
        if not is_whole or not (span := layout.span(indices[0], indices[-1])):
            text = "its context" if passage is not None else f"the document {mention.doc_id}"
            raise InputError(f"{where}: {text} has no words numbered {mention.tokens}")
        found = " ".join(layout.text[slice(*layout.tokens[index])] for index in indices)
        if mention.quoted and "".join(found.split()) != "".join("".join(mention.quoted).split()):
            misquoted.append(f"{where}: the tokens {mention.tokens} are {found!r}, not {mention.quoted!r}")
        meta = {}
        if any(after > before + 1 for before, after in pairwise(indices)):
            corpus.note(f"discontinuous {kind} mentions, kept from first word to last")
            meta["pieces"] = [list(layout.tokens[index]) for index in indices]
        name = mention.id or f"m{number}"
        while name in mentions:
            name += f"-{number}"
        mentions[name] = mention_fields(name, kind, span, cluster=mention.cluster, meta=meta)
    in_order = sorted(mentions.values(), key=lambda mention: (mention["start"], mention["end"]))
    return {"text": layout.text, "mentions": in_order, **ranges}


def _names(name: str, draft: _Draft) -> dict[str, Any]:
    """Returns a document's id and topics. One of ECB+ gets those that it has when it is converted from XML."""
    if ecb := ECB_NAME.fullmatch(name):
        topic = ecb["topic"]
        return {"id": name.removesuffix(".xml"), "gold_topic": topic, "gold_subtopic": topic + ecb["subtopic"]}
    topic, subtopic = next(((each.topic, each.subtopic) for *_, each in draft.mentions), (None, None))
    return {"id": name, "gold_topic": topic, "gold_subtopic": subtopic or topic}


def read_mention_json(files: dict[Location, str], kind: Kind | None) -> Corpus:
    corpus, total = Corpus(), 0
    misquoted: list[str] = []
    for (split, name), draft in _drafts(files, kind, corpus).items():
        fields = _names(name, draft) | _fields(draft, corpus, misquoted)
        if fields["id"] in corpus.origins:  # WEC splits by cluster, so one page can lend paragraphs to several splits.
            corpus.note("documents that are also in another split, named <id>#<split>")
            fields["id"] += f"#{split}"
        corpus.add(draft.where, split, **fields)
        total += len(draft.mentions)
    if len(misquoted) > total / 2:
        raise InputError(f"{misquoted[0]}; most mentions are off like this, so the numbers count another text")
    if misquoted:
        corpus.note(f"mentions that quote other words than their tokens, kept ({misquoted[0]})", len(misquoted))
    if not corpus.documents:
        raise InputError(f"{next(iter(files))}: holds no mention")
    return corpus
