"""Writes `dashboard.html`, one page with no script and no outside file, so that it opens from a disk or a bucket."""

from collections.abc import Callable
from typing import Any

import jinja2
import numpy as np

from pairedrl.training.checkpoints import Curve, Evaluation
from pairedrl.training.search.settings import TuneConfig
from pairedrl.training.search.trials import Search, Trial, best_trial

_RATE = "training.learning_rate"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f5fc4", "#777777")
_PLOT = {"left": 48, "right": 468, "top": 12, "bottom": 212}
_SHADED_POINTS = 10
"""The heat map fades to white this far below the best score."""


def show(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _ticks(low: float, high: float) -> np.ndarray:
    """Returns round values that enclose a range."""
    spread = max(high - low, abs(high) / 100, 1e-6)
    power = 10 ** np.floor(np.log10(spread / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if spread / (power * factor) <= 5)
    first = np.floor(low / step)
    return np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step


def _chart(title: str, trials: list[Trial], read: Callable[[Evaluation], float]) -> dict[str, Any]:
    lines = [(trial, [(each.percent, read(each)) for each in trial.evaluations]) for trial in trials]
    values = [y for _, points in lines for _, y in points]
    ticks = _ticks(min(values), max(values))

    def across(percent: float) -> float:
        return round(float(np.interp(percent, (0, 100), (_PLOT["left"], _PLOT["right"]))), 1)

    def up(value: float) -> float:
        return round(float(np.interp(value, (ticks[0], ticks[-1]), (_PLOT["bottom"], _PLOT["top"]))), 1)

    return {
        "title": title,
        "columns": [(across(percent), f"{percent}%") for percent in range(0, 101, 25)],
        "rows": [(up(tick), f"{tick:.4g}") for tick in ticks],
        "lines": [(trial, [(across(x), up(y), f"{y:.4g}") for x, y in points]) for trial, points in lines],
    }


def _deciding_curves(evaluation: Evaluation) -> dict[str, Curve]:
    return {kind: scopes.get("blended") or next(iter(scopes.values())) for kind, scopes in evaluation.curves.items()}


def _heat_maps(trials: list[Trial], default_rate: float) -> dict[str, list[dict[str, Any]]]:
    """Builds a map per kind, with a row per trial by learning rate: its best evaluation's score at every threshold."""
    maps: dict[str, list[dict[str, Any]]] = {}
    for trial in sorted(trials, key=lambda each: -each.values.get(_RATE, default_rate)):
        rate = trial.values.get(_RATE, default_rate)
        for kind, curve in _deciding_curves(trial.best).items() if trial.best else ():
            maps.setdefault(kind, []).append({"trial": trial, "rate": rate, "curve": curve})
    for rows in maps.values():
        top = max(max(row["curve"].scores.values()) for row in rows)
        for row in rows:
            scores = row["curve"].scores.items()
            row["cells"] = [(cut, score, max(1 - 100 * (top - score) / _SHADED_POINTS, 0.03)) for cut, score in scores]
    return maps


def write_dashboard(job: Search, trials: list[Trial], *, live: bool) -> None:
    metric, config = job.metric_name, job.config
    reported = [trial for trial in trials if trial.evaluations]
    readers = {f"Dev {metric}": lambda each: 100 * each.score, "Training loss": lambda each: each.loss}
    charts = [_chart(title, reported, read) for title, read in readers.items() if reported]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pairedrl.training.search", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("dashboard.html").render(
        job=job,
        live=live,
        metric=metric,
        trials=trials,
        best=best_trial(trials),
        charts=charts,
        plot=_PLOT,
        heat_maps=_heat_maps(reported, config.training.learning_rate) if isinstance(config, TuneConfig) else {},
        shaded_points=_SHADED_POINTS,
        show=show,
        deciding=_deciding_curves,
        colour=lambda trial: _COLOURS[(trial.number - 1) % len(_COLOURS)],
    )
    job.pages.write({job.dashboard.name: [page.encode()]})
