"""Draws F1 against the budget as SVG: a panel for each set, and a line for each model."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle

_WIDTH, _HEIGHT, _MARGIN, _TOP, _BOTTOM = 230, 280, 36, 62, 222
_COLOURS = "#b4441c", "#1c5fb4", "#2d7a3e", "#7a3e9d"
_LEAST_RANGE = 6
"""Points of F1, so that noise does not look like a slope."""


def _text(x: float, y: float, words: str, colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}">{escape(words)}</text>'


def _panel(name: str, lines: Mapping[str, Sequence[float]], labels: Sequence[str]) -> Iterator[str]:
    values = [value for each in lines.values() for value in each]
    middle, scale = (max(values) + min(values)) / 2, (_BOTTOM - _TOP) / max(max(values) - min(values), _LEAST_RANGE)
    xs = [_MARGIN + place * (_WIDTH - 2 * _MARGIN) / max(len(labels) - 1, 1) for place in range(len(labels))]
    yield _text(_WIDTH / 2, 18, name)
    yield f'<path d="M{xs[0] - 12} {_BOTTOM + 18}H{xs[-1] + 12}" stroke="#888"/>'
    yield from (_text(x, _BOTTOM + 33, label) for x, label in zip(xs, labels, strict=True))
    yield _text(_WIDTH / 2, _BOTTOM + 51, "paired passes a sentence")
    for number, ((model, figures), colour) in enumerate(zip(lines.items(), cycle(_COLOURS))):
        ys = [(_TOP + _BOTTOM) / 2 - (each - middle) * scale for each in figures]
        yield _text(_WIDTH / 2 + 60 * number - 30 * (len(lines) - 1), 35, f"● {model}", colour)
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs, ys, strict=True))
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y, figure, highest in zip(xs, ys, figures, map(max, *lines.values(), figures), strict=True):
            yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>'
            yield _text(x, y + (-7 if figure == highest else 15), f"{figure:.1f}", colour)


def draw(curves: Mapping[str, Mapping[str, Sequence[float]]], labels: Sequence[str]) -> str:
    size = f'width="{_WIDTH * len(curves)}" height="{_HEIGHT}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    lines.append(f'<rect {size} fill="white"/>')
    for number, (name, points) in enumerate(curves.items()):
        lines += [f'<g transform="translate({number * _WIDTH})" text-anchor="middle">', *_panel(name, points, labels)]
        lines.append("</g>")
    return "\n".join([*lines, "</svg>\n"])
