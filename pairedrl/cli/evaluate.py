"""`pairedrl evaluate`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pairedrl.cli.messages import warn
from pairedrl.cli.options import IdColumn, OneKind, SkipInvalid, TextColumn, input_flags

if TYPE_CHECKING:
    from pairedrl.evaluation.evaluate import LinkSection, Section

_METRICS = {"muc": "MUC", "bcub": "B3", "ceafm": "CEAF-m", "ceafe": "CEAF-e", "blanc": "BLANC", "lea": "LEA"}
_WAYS = {"exact": "exactly", "head": "by head"}
_PLURALS = {"event": "events", "entity": "entities"}


class Match(StrEnum):
    exact = "exact"
    head = "head"


def _table(section: "Section", *, singletons: bool, match: Match) -> Iterator[str]:
    what = " and ".join(_PLURALS[kind] for kind in section.kinds) or "mentions"
    scope = f"summed over {section.units:,} documents" if section.units > 1 else "as one document"
    sizes = f"{section.key_mentions:,} in the key, {section.response_mentions:,} in the response"
    by_head = ", matched by head" if match is Match.head else ""
    yield f"{what}: {sizes}; scored {scope}, {'with' if singletons else 'without'} singletons{by_head}"
    yield f"{'':8}{'recall':>10}{'precision':>11}{'F1':>8}"
    for name, title in _METRICS.items():
        metric = getattr(section.scores, name)
        yield f"{title:8}{100 * metric.recall:10.2f}{100 * metric.precision:11.2f}{100 * metric.f1:8.2f}"
    yield f"{'CoNLL F1':29}{100 * section.scores.conll_f1:8.2f}"
    yield f"{'AVG-F':29}{100 * section.scores.avg_f:8.2f}"
    if section.found:
        yield "mentions found"
    for way, tally in section.found.items():
        precision, recall, f1 = (100 * value for value in tally.to_dict().values())
        yield f"{_WAYS[way]:8}{recall:10.2f}{precision:11.2f}{f1:8.2f}"


def _link_table(section: "LinkSection") -> Iterator[str]:
    sizes = f"{section.key_mentions:,} in the key, of which the response has {section.found_mentions:,}"
    yield f"partly labelled events: {sizes}; scored by the links to other articles, in {section.sheets:,} sheets"
    yield f"{'':8}{'recall':>10}{'precision':>11}{'F1':>8}"
    metric = section.metric
    yield f"{'links':8}{100 * metric.recall:10.2f}{100 * metric.precision:11.2f}{100 * metric.f1:8.2f}"
    if section.key_recall is not None:
        yield f"{'key':8}{100 * section.key_recall:10.2f}"


def _found(sections: "list[Section]") -> dict[str, dict[str, dict[str, float]]]:
    """Returns the scores by kind, and under `all` for what the other scores count."""
    named = {each.kinds[0]: each for each in sections if len(each.kinds) == 1}
    return {
        name: {way: tally.to_dict() for way, tally in section.found.items()}
        for name, section in (*named.items(), ("all", sections[-1]))
    }


def evaluate(
    key: Annotated[str, typer.Argument(metavar="KEY", help="The true clusters: documents, a run, CSV or any corpus.")],
    response: Annotated[str, typer.Argument(metavar="RESPONSE", help="The predicted clusters, in any of those forms.")],
    kind: Annotated[OneKind | None, typer.Option(help="Default: the kinds in the response.")] = None,
    singletons: Annotated[bool, typer.Option(help="Whether clusters of one mention count.")] = True,
    within_documents: Annotated[
        bool, typer.Option("--within-documents", help="Score each document alone, and sum the counts.")
    ] = False,
    match: Annotated[Match, typer.Option(help="What two mentions must share: all words, or the head.")] = Match.exact,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    skip_invalid: SkipInvalid = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON, from 0 to 1.")] = False,
) -> None:
    """Score clusters with MUC, B3, CEAF, BLANC, LEA, CoNLL F1 and AVG-F, and the mentions if they differ."""
    from pairedrl.config import InputSettings, load_config
    from pairedrl.evaluation import evaluate as scoring

    settings = load_config(InputSettings, flags=input_flags(text_column, id_column, skip_invalid))
    result = scoring.evaluate(
        key,
        response,
        kind=kind.value if kind else None,
        singletons=singletons,
        within_documents=within_documents,
        match=match.value,
        input=settings,
    )
    warn(result.warnings)
    if not as_json:
        tables = [_table(section, singletons=singletons, match=match) for section in result.sections]
        if result.links:
            tables.append(_link_table(result.links))
        print(*map("\n".join, tables), sep="\n\n")
        return
    if len(result.sections) > 1:
        print("These scores sum the counts of events and entities; --kind gives one kind.", file=sys.stderr)
    scores = result.scores.to_dict() if result.sections else {}
    if result.sections and result.sections[-1].found:
        scores["mentions"] = _found(result.sections)
    if result.links:
        scores["links"] = asdict(result.links.metric) | {"key_recall": result.links.key_recall}
    print(json.dumps(scores, indent=2))
