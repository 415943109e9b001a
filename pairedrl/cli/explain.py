"""`pairedrl explain`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.messages import plain
from pairedrl.cli.options import MovedModel

if TYPE_CHECKING:
    from pairedrl.answers.blended import PartScore
    from pairedrl.answers.by_names import ByNames
    from pairedrl.answers.explain import Explanation, RoleMatch


_SCORERS = {"lemma": "their head lemmas", "paired": "the paired encoder", "reader": "the reader"}
_SCORERS |= {"learnt": "the learnt score", "vector": "their vectors"}
_RULES = {
    "numbers": "the numbers in their names differ",
    "dates": "their dates differ",
    "settings": "their sentences give other dates and other places",
    "opposites": "they are opposites",
}


def _scorer(explanation: "Explanation") -> str:
    own = "learnt" if explanation.parts else "vector"
    if explanation.scorer == own:
        return f"Scored by {_SCORERS[own]} alone; no paired pass was spent on their sentences."
    if scores := explanation.scores:
        return (
            f"Scored by the paired encoder ({scores['paired']:.3f}), blended with {_SCORERS[own]} ({scores[own]:.3f})."
        )
    return f"Scored by {_SCORERS[explanation.scorer]}."


def _names(named: "ByNames") -> str:
    names = plain('"{}" and "{}"'.format(*named.names))
    if named.before_scores:
        verdict = "make them one" if named.are_one else "keep them apart"
        return f"Their names, {names}, {verdict}, whatever the score."
    return f"Their clusters are {'one entity' if named.are_one else 'two entities'}, by their names: {names}."


def _outcome(explanation: "Explanation") -> str:
    first, second = explanation.sides
    is_one_entity = first.entity_id is not None and first.entity_id == second.entity_id
    is_one_cluster = first.cluster_id == second.cluster_id
    clusters = "one cluster" if is_one_cluster else "different clusters"
    if first.corrected and second.corrected:
        place = "one entity" if is_one_entity and not is_one_cluster else clusters
        return f"They are in {place}. Corrections bear on both, and go before any score; `correct --list` shows them."
    if first.topic_id != second.topic_id:
        return "They are in different topics, so the run never compared them."
    if explanation.links:
        parted = "" if is_one_cluster else ", but the clustering parted them"
        return f"The reader put them in one chain{parted}. The probability is that of its weakest link between them:"
    outcome = f"The run put them in {clusters}"
    if explanation.by_names and explanation.by_names.before_scores:
        return f"{outcome}."
    if explanation.unused == "pronoun":
        return f"{outcome} without that score: a pronoun follows the chain that the reader gave it."
    if explanation.unused == "document":
        joined = ", and other documents joined those" if is_one_cluster else ""
        return f"{outcome} without that score: the reader gave them different chains{joined}."
    if "vector" in explanation.scores and explanation.one_document:
        return f"{outcome}, by the mean score between clusters. The reader gave them different chains."
    return f"{outcome}; that follows from the mean score between clusters, not one pair."


def _print_parts(noun: str, parts: "Sequence[tuple[str, PartScore | RoleMatch]]", whole: float) -> None:
    rows = [(noun, "A", "B", "match", f"without the {noun}")]
    for name, part in parts:
        change = f"{part.probability_without:.3f} ({part.probability_without - whole:+.3f})"
        a, b = (plain(text) if text else "-" for text in part.texts)
        match = "-" if part.match is None else f"{part.match:.2f}"
        rows.append((name, a, b, match, change if noun == "part" or any(part.texts) else "-"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    print()


def _print(explanation: "Explanation") -> None:
    for letter, side in zip("AB", explanation.sides, strict=True):
        start, end = side.span
        print(f"{letter}  {plain(side.name)}")
        print("  ", plain(f"{side.sentence[:start]}[{side.sentence[start:end]}]{side.sentence[end:]}"))
    probability = f"{explanation.probability:.3f} (threshold {explanation.threshold:g})"
    print(f"\nProbability of one {explanation.kind}: {probability}")
    print(_scorer(explanation))
    named = explanation.by_names
    if named and named.before_scores:
        print(_names(named))
    elif explanation.apart:
        rule = _RULES[explanation.apart]
        print(f"A rule keeps two such mentions apart, unless their clusters agree elsewhere: {rule}.")
    print(_outcome(explanation))
    for link in explanation.links:
        print(plain(f"{link.score:.3f} {link.name} [{link.text}] refers to {link.earlier_name} [{link.earlier_text}]"))
    if named and not named.before_scores:
        print(_names(named))
    if explanation.parts:
        _print_parts("part", [(each.part, each) for each in explanation.parts], explanation.scores["learnt"])
        print("Each part in turn is made as in an average pair. The score is not linear, so the changes do not add up.")
    if (alone := explanation.with_roles) is not None:
        if explanation.scores:
            unasked = "" if "paired" in explanation.scores else ", though the run spent no pass on them"
            print(f"\nThe paired encoder alone gives {alone:.3f}{unasked}.")
        _print_parts("role", [(each.role, each) for each in explanation.roles], alone)
        print("Each role is removed alone. The classifier is not linear, so the changes do not add up.")


def explain(
    run: Annotated[str, Argument(metavar="RUN")],
    first: Annotated[str, Argument(metavar="DOC:MENTION")],
    second: Annotated[str, Argument(metavar="DOC:MENTION")],
    model: MovedModel = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how the run's model scores two mentions, role by role."""
    from pairedrl.answers import explain as explaining
    from pairedrl.runs.run import Run

    explanation = explaining.explain(Run.open(run), first, second, model)
    if as_json:
        print(json.dumps(asdict(explanation), indent=2))
    else:
        _print(explanation)
