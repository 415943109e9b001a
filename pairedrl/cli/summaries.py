"""Words what `resolve`, its dry run, `add` and `remove` print at their ends."""

from collections.abc import Iterator

from pairedrl.arguments.stage import is_labelled
from pairedrl.cli.terminal import clock
from pairedrl.config import BlendSettings
from pairedrl.documents.dates import count_dated
from pairedrl.documents.preparing import Amount
from pairedrl.pairs.models import LEMMA
from pairedrl.pipeline.add import Added
from pairedrl.pipeline.dry_run import Estimate
from pairedrl.pipeline.plan import date_order
from pairedrl.pipeline.remove import Removed
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.runs.known_entities import count_found
from pairedrl.runs.run import SET_ASIDE, Run

_TOPIC_SOURCES = {
    "given": "from the documents' own `topic`",
    "partly_given": "from the documents' own `topic`, and predicted where that is blank",
    "predict": "predicted",
    "document": "one per document",
    "none": "all documents together",
    "file": "from the topics file",
}


def _where_nearest(count: int, largest: list[str]) -> str:
    names = ", ".join(map(repr, largest)) + (", ..." if count > len(largest) else "")
    return f"  nearest pairs only, not all, in {count:,} topic{'s' * (count > 1)}: {names}"


def _boilerplate(amount: Amount) -> Iterator[str]:
    if amount.documents:
        size = f"{amount.characters:,} characters in {amount.documents:,} of the documents"
        yield f"  boilerplate ignored: {size}, such as {amount.example!r}"


def _networks(model: str, reader: object) -> str:
    return f"model {model}, with the reader {reader}" if reader else f"model {model}"


def _title(run: Run) -> str:
    reader = run.manifest.reader
    return f"Run: {run.location} ({_networks(run.manifest.model.name, reader and reader.name)})"


def _budget(blend: BlendSettings, found: int, documents: int) -> str:
    """Words the budget of a job in which `found` of the documents came without mentions."""
    given, raw = blend.rate(found=False), blend.rate(found=True)
    words = [f"{raw if found == documents else given:g} for each sentence"]
    if 0 < found < documents and raw != given:
        words.append(f"or {raw:g} if its mentions are not given")
    if blend.passes_per_document and (found < documents or raw):
        words.append(f"and at most {blend.passes_per_document:g} for each document")
    if blend.all_pairs_up_to:
        words.append(f"but all pairs in a topic of up to {blend.all_pairs_up_to:,} sentences")
    return ", ".join(words)


def _dated(dated: int, documents: int) -> str:
    hint = "; --date-column names the column of dates" if documents and not dated else ""
    return f"  with a date: {dated:,} of {documents:,}{hint}"


def describe_table(run: Run) -> str:
    """Counts the rows that have an entity. That reads all entities, so a daily `add` does not."""
    if not (rows := run.manifest.known_entities.rows):
        return "  your table of entities: none"
    return f"  your table of entities: {rows:,} {'row' if rows == 1 else 'rows'}, {count_found(run):,} found"


def _totals(run: Run) -> Iterator[str]:
    for kind, counts in run.manifest.counts.items():
        across = f"{counts.cross_document_clusters:,} across documents (threshold {run.manifest.thresholds[kind]:g})"
        yield f"  {counts.mentions:,} {kind} mentions in {counts.clusters:,} clusters, {across}"
    if entities := run.manifest.entities:
        yield f"  entities, across all topics: {entities:,}"


def describe_added(added: Added) -> Iterator[str]:
    run, new = added.run, added.increment
    yield _title(run)
    yield f"  documents added: {new.documents if new else 0:,}, which makes {run.manifest.input.documents:,}"
    if new:
        yield _dated(new.dated or 0, new.documents or 0)
    if new and new.replaced:
        yield f"  of those, new versions of known documents: {new.replaced:,}"
    if new and new.brought_back:
        yield f"  of those, removed earlier and now brought back: {new.brought_back:,}"
    if added.removed:
        yield f"  skipped, since they were removed: {added.removed:,}; --replace brings them back"
    if added.skipped:
        yield f"  skipped, since the run has them: {added.skipped:,}"
    if added.set_aside:
        yield f"  set aside as invalid: {len(added.set_aside):,}, listed in {run.location / SET_ASIDE}"
    if new:
        yield f"  documents in known topics: {new.in_known_topics:,}; new topics: {new.new_topics:,}"
        yield f"  new mentions: {new.mentions:,}, of which {new.in_known_clusters:,} joined known clusters"
        if new.retired:
            yield f"  ids retired: {new.retired:,}, listed in {run.location / 'aliases'}"
    yield from _totals(run)


def describe_removed(removed: Removed) -> Iterator[str]:
    yield _title(run := removed.run)
    yield f"  documents removed: {removed.documents:,}, which leaves {run.manifest.input.documents:,}"
    if removed.earlier:
        yield f"  removed already: {removed.earlier:,}"
    if removed.undated:
        yield f"  kept, since they have no date: {removed.undated:,}"
    yield from _totals(run)


def describe_run(run: Run) -> Iterator[str]:
    manifest = run.manifest
    topics, scored, nearest = manifest.topics, manifest.scored, manifest.nearest
    yield _title(run)
    yield f"  documents: {manifest.input.documents:,}"
    yield _dated(manifest.dated, manifest.input.documents)
    if manifest.set_aside:
        yield f"  set aside as invalid: {manifest.set_aside:,}, listed in {run.location / SET_ASIDE}"
    if (finder := manifest.detector or run.manifest.reader) and finder.documents:
        yield f"  mentions found by {finder.name} in {finder.documents:,} of them"
    yield from _boilerplate(manifest.boilerplate)
    yield f"  topics: {topics.count:,}, {_TOPIC_SOURCES[topics.source]}"
    if manifest.model.name != LEMMA and (scored.sentence_pairs or not run.manifest.reader):
        yield f"  scored {scored.mention_pairs:,} mention pairs in {scored.sentence_pairs:,} sentence pairs"
        if blend := manifest.blend:
            budget = _budget(blend, finder.documents if finder else 0, manifest.input.documents)
            yield f"  those are the most doubtful, within a budget of {budget}; the vectors scored the rest"
        if scored.copies:
            yield f"  {scored.copies:,} of {scored.sentences:,} sentences were copies, and follow their originals"
        if nearest.topics:
            yield _where_nearest(nearest.topics, nearest.largest)
    yield from _totals(run)
    if manifest.known_entities.rows:
        yield describe_table(run)
    if coverage := manifest.role_coverage:
        yield "  events with " + ", ".join(f"{role} {fraction:.0%}" for role, fraction in coverage.items())


def _counted(estimate: Estimate, encodes: bool) -> Iterator[str]:
    cost, reader = estimate.cost, estimate.plan.reader
    yield f"  mention pairs inside topics: {estimate.mention_pairs:,}{', without pronouns' if reader else ''}"
    if not encodes:
        yield "  encoder passes: none, since the baseline has no encoder; give --model for a model's cost"
        return
    support = f", and about {estimate.support_passes:,} to test the clusters" if estimate.support_passes else ""
    yield f"  sentences with mentions: {cost.segments:,}, of which {cost.copies:,} are copies"
    yield f"  encoder passes: {cost.passes:,} for {cost.mention_pairs:,} mention pairs{support}"
    if cost.by_neighbours:
        yield _where_nearest(cost.by_neighbours, [each.topic_id for each in cost.largest_by_neighbours])


def _times(estimate: Estimate) -> Iterator[str]:
    left, actors = estimate.left, f"{estimate.actors:,} actor{'s' * (estimate.actors > 1)}"
    if "reading" in left:
        yield f"  time to read: about {clock(left['reading'])}"
    if estimate.rate:
        rate = f"{estimate.rate:,.0f} passes a second each"
        yield f"  time to score: about {clock(left['scoring'])}, on {actors} at a measured {rate}"
    if left:
        yield f"  time for the whole job: about {clock(estimate.done + sum(left.values()))}"


def describe_estimate(job: ResolveJob, estimate: Estimate) -> Iterator[str]:
    cost, encodes = estimate.cost, job.model.folder is not None
    reader, census = estimate.plan.reader, estimate.plan.census
    yield f"Dry run: {job.out} ({_networks(job.model.name, reader and reader.folder.name)})"
    yield f"  documents: {census.documents:,}"
    yield _dated(count_dated(census.dates, date_order(job.config, census)), census.documents)
    yield from _boilerplate(estimate.boilerplate)
    yield f"  topics: {cost.topics:,}, {_TOPIC_SOURCES[estimate.plan.topics.mode]}; the largest:"
    for plan in cost.largest:
        size = f"{plan.segments:,} sentences, {plan.passes:,} passes" if encodes else f"{plan.segments:,} head lemmas"
        yield f"    {plan.topic_id!r}: {plan.documents:,} documents, {size}"
    if blend := estimate.plan.blend:
        yield f"  sentences with mentions: about {cost.segments:,}, judged by reading a few documents"
        yield f"  encoder passes: up to {cost.passes:,}, at {_budget(blend, census.unmarked, census.documents)}"
    else:
        yield from _counted(estimate, encodes)
    yield from _times(estimate)
    if is_labelled(estimate.plan.arguments):
        yield "  labelling arguments comes on top, at one pass per sentence"
    if estimate.refusal:
        yield f"  it would be refused: {estimate.refusal}"
