"""Reads TNE in its authors' JSON Lines, versions 1.0 and 1.1."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from pairedrl.documents.formats.corpus_json import first_record, read_records
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.evaluation.corpora.meantime_titles import is_meantime_title
from pairedrl.storage import Location

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE = re.compile(rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]*\s+(?P<day>\d\d?),\s*(?P<year>\d{{4}})")


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Phrase(_Record):
    id: str
    text: str
    first_char: int
    last_char: int
    """It is exclusive, unlike `last_token`."""


class _Cluster(_Record):
    id: str
    members: list[str]
    np_type: str | None = None


class _Metadata(_Record):
    url: str | None = None


class _Article(_Record):
    id: str
    text: str
    nps: list[_Phrase]
    coref: list[_Cluster] | None = None
    metadata: _Metadata | None = None

    @field_validator("nps", mode="before")
    @classmethod
    def _listed(cls, phrases: Any) -> Any:
        """Turns the phrases of version 1.0, which keeps them under their ids, into a list."""
        if not isinstance(phrases, dict):
            return phrases
        return [{"id": name} | each if isinstance(each, dict) else each for name, each in phrases.items()]


def is_tne(file: Location) -> bool:
    record = first_record(file) or {}
    return isinstance(record.get("nps"), list | dict) and "text" in record and "mentions" not in record


def _meta(article: _Article) -> dict[str, str]:
    """Finds the title, date and URL. A Wikinews text is its title, a date line and the body, between blank lines."""
    title, *below = article.text.split("\n\n", 2)
    meta = {"title": title.strip()} if below else {}
    if len(below) == 2 and (found := _DATE.search(below[0])):
        with suppress(ValueError):
            meta["date"] = date(int(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])).isoformat()
    if article.metadata and article.metadata.url:
        meta["url"] = article.metadata.url
    return meta


def _clusters(where: str, article: _Article, corpus: Corpus) -> dict[str, str]:
    """Returns the cluster of each phrase that is not alone."""
    unclaimed = {phrase.id for phrase in article.nps}
    clusters: dict[str, str] = {}
    for cluster in article.coref or []:
        for member in cluster.members:
            if member not in unclaimed:
                raise InputError(f"{where}: the cluster {cluster.id} has {member}, which is not in `nps` or is taken")
            unclaimed.remove(member)
        if len(cluster.members) > 1 and cluster.np_type == "idiomatic":
            corpus.note("idiomatic clusters, made singletons")
        elif len(cluster.members) > 1:
            clusters |= dict.fromkeys(cluster.members, Labelling().cluster(article.id, cluster.id))
    corpus.note("documents without `coref`, whose mentions are all singletons", not article.coref)
    return clusters


def _mentions(where: str, article: _Article, corpus: Corpus) -> list[dict[str, Any]]:
    clusters, mentions = _clusters(where, article, corpus), []
    for phrase in sorted(article.nps, key=lambda each: (each.first_char, each.last_char)):
        span = phrase.first_char, phrase.last_char
        if (found := article.text[slice(*span)]).split() != phrase.text.split():
            raise InputError(f"{where}: {phrase.id} is {phrase.text!r}, but the text has {found!r} at {list(span)}")
        mentions.append(mention_fields(phrase.id, "entity", span, cluster=clusters.get(phrase.id)))
    return mentions


def read_tne(files: dict[Location, str]) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        if not (articles := list(read_records(file, _Article))):
            raise InputError(f"{file}: holds no document")
        for where, article in articles:
            meta = _meta(article)
            if split == "train" and is_meantime_title(meta.get("title", "")):
                corpus.note("train articles that are also in MEANTIME's Airbus and Apple topics, left out")
                continue
            mentions = _mentions(where, article, corpus)
            corpus.add(where, split, id=article.id, text=article.text, meta=meta, mentions=mentions)
    return corpus
