"""Gives clusters their rows of the user's table, and splits a cluster that holds two of them.

Each name of a cluster *claims* the row that it fits best, unless it is short there for another thing's name. Where
several rows fit, the names around it choose. A surname stays with the person whom its document names in full, whatever
the table says. All of a cluster's mentions then get the claimed row's id.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import pyarrow as pa

from pairedrl.clusters.entities.known import CONFUSED, Fit, Row, best_fits, has_legal_form, rows_near
from pairedrl.clusters.ids import Births
from pairedrl.clusters.sharing import Worded, share_out, words_of
from pairedrl.clusters.tables import DRAFTS
from pairedrl.names.bearers import commonest
from pairedrl.names.facts import sex_in
from pairedrl.names.forms import are_akin, form_of, is_short_for
from pairedrl.names.name import Name, countries, name_from
from pairedrl.names.parsing import name_of
from pairedrl.storage import Location
from pairedrl.storage.tables import rows_of, with_columns

_ODD = 10
"""A row's names are there by mistake if an unrelated name of the cluster is over so many times as common."""


@dataclass
class _Mention:
    at: int
    cluster_id: str
    doc_id: str
    topic_id: str
    text: str
    type: str | None
    known_id: str | None
    name: Name | None
    facts: list[str]
    is_known: bool
    claim: Row | None = None


def _are_forms(ones: Iterable[Name], others: Iterable[Name]) -> bool:
    return any(are_akin(one, other) for one, other in product(ones, others))


def _longer(name: Name, others: Iterable[Name]) -> list[Name]:
    """Returns the names that this one is short for."""
    forms = ((each, form_of(name, each)) for each in others if len(each.words) > len(name.words))
    return [each for each, form in forms if form and form.shape not in ("same", "order")]


def _may_stand_for(name: Name, long: Name, fit: Fit) -> bool:
    """Tells whether a longer name that the table lacks can be the row's too, as "Apple Computer" can be "Apple"."""
    if spelled_out := _longer(name, fit.row.read_as(name.type)):
        return _are_forms([long], spelled_out)
    if not (form := form_of(name, long)) or fit.typing == CONFUSED:
        return False
    return name.is_person or form.shape in ("initials", "first") or form.extra in countries()


def _options(cluster: Sequence[_Mention], near: Mapping[Name, list[Row]]) -> dict[Name, list[Fit]]:
    """Returns the rows that each of a cluster's names may claim."""
    names, is_typed = dict.fromkeys(each.name for each in cluster if each.name), any(each.type for each in cluster)
    if any(not name.is_lone for name in names):
        names = dict.fromkeys(name for name in names if not name.is_lone)
    fits = {name: best_fits(name, name.type if is_typed else None, near[name]) for name in names}

    def holds(name: Name, fit: Fit) -> bool:
        if fit.is_spelled_so and has_legal_form(name.shown):
            return True
        return all(
            fit.is_its_name or fit.row in (each.row for each in fits[long])
            if fits[long]
            else _may_stand_for(name, long, fit)
            for long in _longer(name, names)
        )

    return {name: held for name in names if (held := [fit for fit in fits[name] if holds(name, fit)])}


class _Context:
    """Knows which rows are surely named in each document, cluster and topic, and the words of their mentions."""

    def __init__(self, mentions: Sequence[_Mention]) -> None:
        self._named, self._texts = defaultdict[object, set[str]](set), defaultdict[str, set[str]](set)
        for each in mentions:
            self._texts[each.doc_id].add(each.text)
            if id := each.known_id or (each.claim and each.claim.id):
                for scope in self._scopes(each):
                    self._named[scope].add(id)

    @staticmethod
    def _scopes(mention: _Mention) -> list[tuple[str | None, ...]]:
        topic, doc_id, cluster = mention.topic_id, mention.doc_id, mention.cluster_id
        return [(topic, doc_id, cluster), (topic, doc_id, None), (topic, None, cluster), (topic, None, None)]

    def choose(self, mention: _Mention, fits: Sequence[Fit]) -> Row | None:
        """Settles which of several rows a mention means. With no evidence, only a row's own name decides."""
        for scope in self._scopes(mention):
            if len(fits := [each for each in fits if each.row.id in self._named[scope]] or fits) == 1:
                return fits[0].row
        said = words_of(self._texts[mention.doc_id]) - words_of([mention.text])
        scores = [(len(said & words_of(each.row.names)), each.is_its_name) for each in fits]
        best = max(scores)
        return fits[scores.index(best)].row if scores.count(best) == 1 else None


def _rivals(cluster: Sequence[_Mention], options: Collection[Name]) -> set[Name]:
    """Returns the names of other things in a claimed cluster, such as "Lena Ames" beside the row "Jo Ames"."""
    counts = Counter(each.name for each in cluster if each.name and not each.name.is_lone)
    claims = {(each.name, each.claim) for each in cluster if each.name and each.claim}
    theirs = {own for name, row in claims for own in (name, *row.read_as(name.type))}
    whole = [each for each in theirs if not _longer(each, theirs)]
    endings, claimed = {each.words[-1] for each in whole}, sum(each.claim is not None for each in cluster)
    unrelated = (name for name in counts if name not in options and not _are_forms([name], whole))
    return {name for name in unrelated if name.words[-1] in endings or counts[name] > _ODD * claimed}


def _sides(cluster: Sequence[_Mention], rivals: Collection[Name], *, is_corrected: bool) -> dict[int, str | None]:
    """Returns the row of some of a cluster's mentions, by their places in it. Its known mentions stay together."""
    given: dict[int, str | None] = {at: each.claim.id for at, each in enumerate(cluster) if each.claim}
    claimed = Counter(filter(None, given.values()))
    given |= {at: None for at, each in enumerate(cluster) if each.name in rivals}
    if not (known := [at for at, each in enumerate(cluster) if each.is_known]):
        return given
    theirs = [given[at] for at in known if at in given]
    side = next(filter(None, (each.known_id for each in cluster)), None)
    if not (side or is_corrected or None in theirs) and claimed:
        side = commonest(Counter(filter(None, theirs)) or claimed)
    # A user may have parted a namesake from a row. Its cluster goes on taking that name.
    denied = set(theirs) if is_corrected else set()
    return {at: side if id in denied else id for at, id in given.items()} | dict.fromkeys(known, side)


def _shared_out(cluster: Sequence[_Mention], given: Mapping[int, str | None]) -> list[str | None]:
    """Returns the row of each mention. In a document that names one side only, all are on that side."""
    if len(ids := list(dict.fromkeys(given.values())) or [None]) == 1:
        return ids * len(cluster)
    named = defaultdict[str, set[str | None]](set)
    for at, id in given.items():
        named[cluster[at].doc_id].add(id)
    worded = [Worded(words_of([each.name.shown if each.name else each.text]), each.doc_id) for each in cluster]
    shared = zip(cluster, share_out(worded, {at: ids.index(id) for at, id in given.items()}), strict=True)
    return [next(iter(own)) if len(own := named[each.doc_id]) == 1 else ids[side] for each, side in shared]


def _clusters(rows: pa.Table, known: int) -> dict[str, list[_Mention]]:
    """Groups the entity mentions by cluster. The names of a cluster all get its commonest type."""
    clusters = defaultdict(list)
    columns = "kind", "name", "cluster_id", "doc_id", "topic_id", "text", "type", "known_id", "facts"
    for at, (kind, marked, id, doc_id, topic, text, type, known_id, stated) in enumerate(rows_of(rows, *columns)):
        if kind == "entity":
            name, facts = name_of(text, type, marked), (stated or "").split() + sex_in(text)
            clusters[id].append(_Mention(at, id, doc_id, topic, text, type, known_id, name, facts, at < known))
    for cluster in clusters.values():
        if types := Counter(each.name.type for each in cluster if each.name):
            type = commonest(types)
            for each in cluster:
                each.name = each.name and (name_from(each.name.shown, type) or each.name)
    return clusters


def _claim(clusters: Mapping[str, list[_Mention]], table: Location) -> dict[str, dict[Name, list[Fit]]]:
    """Sets the claims in the clusters that have a new mention, and returns the options of their names."""
    growing = {id: cluster for id, cluster in clusters.items() if not cluster[-1].is_known}
    near = rows_near(table, {each.name for cluster in growing.values() for each in cluster if each.name})
    options, contested = {id: _options(cluster, near) for id, cluster in growing.items()}, []
    for id, cluster in growing.items():
        for each in cluster:
            if len(fits := options[id].get(each.name, []) if each.name else []) == 1:
                each.claim = fits[0].row
            elif fits:
                contested.append((each, fits))
    if contested:
        context = _Context([each for cluster in clusters.values() for each in cluster])
        for each, fits in contested:
            each.claim = context.choose(each, fits)
    return options


def _sexes(mentions: Iterable[_Mention]) -> set[str]:
    return {fact for each in mentions for fact in each.facts if fact.startswith("sex:")}


def _bearer_for(ours: Sequence[_Mention], document: Mapping[str, list[_Mention]]) -> _Mention | None:
    """Returns the full name in a document that some mentions mean, if they have no more than a part of it.

    A full name has a space, since the "Bell-Ames" of a bill is nobody's.
    """
    names = {each.name for each in ours if each.name}
    lone = [name for each in names if each.type in ("person", "other") and (name := name_from(each.shown, "person"))]
    if not names or len(lone) < len(names) or not all(each.is_lone for each in lone):
        return None
    sexes = _sexes(ours)
    fitting = (
        each
        for theirs in document.values()
        if not (sexes and _sexes(theirs) and sexes.isdisjoint(_sexes(theirs)))
        for each in theirs
        if each.name and each.name.is_person and not each.name.is_lone and " " in each.name.shown
        if all(is_short_for(name, each.name) for name in lone)
    )
    return min(fitting, key=lambda each: (each.at > ours[0].at, abs(each.at - ours[0].at)), default=None)


def _with_surnames_returned(clusters: Mapping[str, list[_Mention]]) -> dict[str, list[_Mention]]:
    """Takes "Bell" out of a cluster that has a row, to the "Tom Bell" of its own document. Its pronouns go along."""
    documents = defaultdict[str, defaultdict[str, list[_Mention]]](lambda: defaultdict(list))
    mentions = sorted((each for cluster in clusters.values() for each in cluster), key=lambda each: each.at)
    for each in (each for each in mentions if not each.is_known):
        documents[each.doc_id][each.cluster_id].append(each)
    listed = {each.cluster_id for each in mentions if each.claim or each.known_id}
    for document in documents.values():
        for id in listed.intersection(document):
            if bearer := _bearer_for(document[id], document):
                for each in document[id]:
                    each.cluster_id, each.claim = bearer.cluster_id, None
                    each.name = each.name and name_from(each.name.shown, "person")
    returned = defaultdict(list)
    for each in mentions:
        returned[each.cluster_id].append(each)
    return returned


def claimed(rows: pa.Table, known: int, corrected: Collection[str], table: Location, births: Births) -> pa.Table:
    """Sets `known_id` in the rows of whole clusters, of which the first `known` are in the run already.

    A `corrected` cluster gains no row. A part that leaves its cluster is named after its first mention.
    """
    clusters, names = _clusters(rows, known), births.labels(rows).to_pylist()
    options = _claim(clusters, table)
    ids, known_ids, confidence = (rows[column].to_pylist() for column in ("cluster_id", "known_id", "confidence"))
    for id, cluster in _with_surnames_returned(clusters).items():
        rivals = _rivals(cluster, options[id]) if any(each.claim for each in cluster) else ()
        parts = defaultdict(list)
        sides = _shared_out(cluster, _sides(cluster, rivals, is_corrected=id in corrected))
        for each, side in zip(cluster, sides, strict=True):
            parts[side].append(each.at)
        for side, part in parts.items():
            stays = any(at < known or names[at] == id for at in part)
            for at in part:
                ids[at], known_ids[at] = id if stays else names[part[0]], side
            if len(part) == 1:
                confidence[part[0]] = None
    return with_columns(rows, DRAFTS, cluster_id=ids, known_id=known_ids, confidence=confidence)
