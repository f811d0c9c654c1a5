"""Ratios as SVG: a row of dots for each operation or run, on a logarithmic axis."""

import colorsys
import math
from fractions import Fraction
from html import escape

from .table import Cell, Table

LEFT, WIDTH, RIGHT, TOP, ROW = 250, 460, 190, 64, 20
Row = tuple[str, dict[Cell, float], str]
"""A label, the ratios of its cells, and a remark."""


def cells(table: Table) -> str:
    rows: dict[str, dict[Cell, float]] = {}
    for cell, ratio in table.ratios().items():
        rows.setdefault(cell[0], {})[cell] = ratio
    return draw(f"{table.title}: {table.summary()}", [(op, row, "") for op, row in rows.items()])


def runs(tables: list[Table]) -> str:
    rows = [(table.title, table.ratios(), table.summary()) for table in tables]
    return draw("rcoll against the fastest MPI in each cell", rows)


def size_name(size: int) -> str:
    for unit, step in [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)]:
        if size >= step:
            return f"{size / step:.3g} {unit}"
    return f"{size} B"


def colour(size: int) -> str:
    """From blue for the smallest to orange at 16 MiB."""
    hue = 0.62 - 0.56 * min(math.log2(max(size, 8) / 8) / 21, 1)
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.42, 0.8)).hex()


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}"'
    return f"<text {place}>{escape(words)}</text>"


def dot(x: float, y: float, size: int) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{colour(size)}" opacity=".7"/>'


def draw(title: str, rows: list[Row]) -> str:
    logs = [math.log2(ratio) for _, ratios, _ in rows for ratio in ratios.values()]
    low, high = math.floor(min(-1, *logs)), math.ceil(max(1, *logs))
    bottom = TOP + ROW * len(rows)

    def x(ratio: float) -> float:
        return LEFT + WIDTH * (math.log2(ratio) - low) / (high - low)

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(12, 22, title, weight="bold")]
    sizes = sorted({size for _, ratios, _ in rows for _, size in ratios if size})
    for place, size in enumerate(sizes[:: len(sizes) // 8 + 1]):
        parts += [
            dot(LEFT + 80 * place, 42, size),
            text(LEFT + 80 * place + 9, 46, size_name(size)),
        ]
    for tick in (2.0**power for power in range(low, high + 1)):
        stroke = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick):.0f} {TOP}V{bottom}" stroke="{stroke}"/>')
        parts.append(text(x(tick), bottom + 16, f"{Fraction(tick)}x", "middle"))
    for place, (label, ratios, remark) in enumerate(rows):
        y = TOP + ROW * (place + 0.5)
        parts.append(f'<path d="M{LEFT} {y:.0f}h{WIDTH}" stroke="#eee"/>')
        parts += [text(LEFT - 12, y + 4, label, "end"), text(LEFT + WIDTH + 12, y + 4, remark)]
        parts += [dot(x(ratio), y, size) for (_, size), ratio in ratios.items()]
    caption = "the best peer's figure over rcoll's: right of the black line, rcoll wins"
    parts.append(text(LEFT + WIDTH / 2, bottom + 36, caption, "middle"))
    box = f'viewBox="0 0 {LEFT + WIDTH + RIGHT} {bottom + 48}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {box} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
