"""Draws F1 against the budget as SVG: a panel for each set, and a line for each kind of mention."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

_WIDTH, _HEIGHT, _MARGIN, _TOP, _BOTTOM = 300, 280, 36, 62, 222
_COLOURS = {"event": "#b4441c", "entity": "#1c5fb4"}
_LEAST_RANGE = 6
"""Points of F1, so that noise does not look like a slope."""


def _text(x: float, y: float, words: str, colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}">{escape(words)}</text>'


def _panel(name: str, points: Sequence[Mapping[str, float]], labels: Sequence[str]) -> Iterator[str]:
    """The last point is another method, so no line leads to it."""
    values = [value for each in points for value in each.values()]
    middle, scale = (max(values) + min(values)) / 2, (_BOTTOM - _TOP) / max(max(values) - min(values), _LEAST_RANGE)
    xs = [_MARGIN + place * (_WIDTH - 2 * _MARGIN) / (len(labels) - 1) for place in range(len(labels))]
    yield _text(_WIDTH / 2, 18, f"{name}, CoNLL F1")
    yield f'<path d="M{xs[0] - 12} {_BOTTOM + 18}H{xs[-1] + 12}" stroke="#888"/>'
    yield from (_text(x, _BOTTOM + 33, label) for x, label in zip(xs, labels, strict=True))
    yield _text(_WIDTH / 2, _BOTTOM + 51, "paired passes a sentence")
    for number, kind in enumerate(points[0]):
        colour, ys = _COLOURS[kind], [(_TOP + _BOTTOM) / 2 - (each[kind] - middle) * scale for each in points]
        yield _text(_WIDTH / 2 + 60 * number - 30 * (len(points[0]) - 1), 35, f"● {kind}", colour)
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in list(zip(xs, ys, strict=True))[:-1])
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y, each in zip(xs, ys, points, strict=True):
            yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>'
            yield _text(x, y + (-7 if each[kind] == max(each.values()) else 15), f"{each[kind]:.1f}", colour)


def draw(curves: Mapping[str, Sequence[Mapping[str, float]]], labels: Sequence[str]) -> str:
    size = f'width="{_WIDTH * len(curves)}" height="{_HEIGHT}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    lines.append(f'<rect {size} fill="white"/>')
    for number, (name, points) in enumerate(curves.items()):
        lines += [f'<g transform="translate({number * _WIDTH})" text-anchor="middle">', *_panel(name, points, labels)]
        lines.append("</g>")
    return "\n".join([*lines, "</svg>\n"])
