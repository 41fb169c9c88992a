"""The table and the plot of a run: efficiency against parameters, and against time in the engine."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from pathlib import Path

from trackd.training.prune.journal import PLOT_FILE, SENSITIVITY_FILE, TABLE_FILE, Journal
from trackd.training.prune.sensitivity import factors

PANEL_WIDTH, HEIGHT = 440, 360
LEFT, RIGHT, TOP, BOTTOM = 70, 410, 60, 300  # of the axes, in a panel
BLUE, RED, GREY = "#1f62a8", "#c4352b", "#dddddd"


def _write_csv(path: Path, rows: Sequence[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that span the range."""
    rough = max(high - low, 0.01) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
    last = math.ceil(high / step - 1e-9)
    return [step * index for index in range(min(math.floor(low / step), last - 1), last + 1)]


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{words}</text>'


def _line(points: Sequence[tuple[float, float]], colour: str, more: str = "") -> str:
    return (
        f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" stroke="{colour}" {more}/>'
    )


def _panel(journal: Journal, costs: Sequence[float], label: str) -> list[str]:
    percents = [100 * (record.efficiency or 0) for record in journal.rounds]
    x_ticks, y_ticks = (
        _ticks(0, max(costs)),
        _ticks(min(*percents, 100 * journal.floor), max(*percents, 100 * journal.floor)),
    )

    def x_of(cost: float) -> float:
        return LEFT + (RIGHT - LEFT) * (cost - x_ticks[0]) / (x_ticks[-1] - x_ticks[0])

    def y_of(percent: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (percent - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])

    parts = [_text((LEFT + RIGHT) / 2, BOTTOM + 42, label)]
    for tick in x_ticks:
        parts += [_line([(x_of(tick), TOP), (x_of(tick), BOTTOM)], GREY), _text(x_of(tick), BOTTOM + 18, f"{tick:g}")]
    for tick in y_ticks:
        parts += [
            _line([(LEFT, y_of(tick)), (RIGHT, y_of(tick))], GREY),
            _text(LEFT - 6, y_of(tick) + 4, f"{tick:g}%", "end"),
        ]
    floor, points = y_of(100 * journal.floor), [(x_of(cost), y_of(percent)) for cost, percent in zip(costs, percents)]
    parts += [
        _line([(LEFT, floor), (RIGHT, floor)], RED, 'stroke-dasharray="6 4"'),
        _text(RIGHT - 4, floor - 5, "floor", "end", f'fill="{RED}"'),
    ]
    parts.append(_line([point for point, record in zip(points, journal.rounds) if record.final_of is None], BLUE))
    for number, (x, y) in enumerate(points):
        is_chosen = 0 < number == journal.best()
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" stroke="{BLUE}" fill="{BLUE if is_chosen else "white"}"/>'
        )
        parts.append(_text(x, y - 8, f"{number}, chosen" if is_chosen else str(number), more='font-size="10"'))
    return parts


def _plot(journal: Journal, times: Sequence[float]) -> str:
    panels = [_panel(journal, [record.parameters / 1000 for record in journal.rounds], "parameters, thousands")]
    if times:
        panels.append(_panel(journal, times, "time in trackd, ms an event"))
    width = PANEL_WIDTH * len(panels)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{HEIGHT}" viewBox="0 0 {width} {HEIGHT}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(width / 2, 26, f"Edge efficiency at {journal.purity:.2%} purity, by round", more='font-size="15"'),
    ]
    for index, panel in enumerate(panels):
        lines += [f'<g transform="translate({index * PANEL_WIDTH})">', *panel, "</g>"]
    return "\n".join([*lines, "</svg>", ""])


def write_report(journal: Journal, times: Sequence[float]) -> str:
    """`times` is by round, or empty. Returns the table for people to read."""
    first = journal.rounds[0]
    heading = [
        "round",
        "parameters",
        "share",
        "steps",
        "efficiency_after_cut",
        "efficiency",
        "purity",
        "engine_ms",
        "chosen",
    ]
    rows: list[list[object]] = [[*heading, *first.widths]]
    lines = [f"round  parameters   share  efficiency{'  engine, ms  speed-up' if times else ''}"]
    for number, record in enumerate(journal.rounds):
        share, is_chosen = record.parameters / first.parameters, 0 < number == journal.best()
        shares = (f"{value:.5f}" for value in (record.efficiency_after_cut, record.efficiency, journal.purity))
        time = f"{times[number]:.3f}" if times else ""
        rows.append(
            [
                number,
                record.parameters,
                f"{share:.4f}",
                record.steps,
                *shares,
                time,
                int(is_chosen),
                *record.widths.values(),
            ]
        )
        speed = f"{times[number]:12.2f}{times[0] / max(times[number], 1e-3):9.2f}x" if times else ""
        notes = [] if record.final_of is None else [f"round {record.final_of}, fine-tuned further"]
        notes += ["chosen"] if is_chosen else [] if journal.passes(number) else ["below the floor"]
        figures = f"{number:5}{record.parameters:12,}{share:8.1%}{record.efficiency:12.2%}{speed}"
        lines.append(f"{figures}  {'; '.join(notes)}".rstrip())
    _write_csv(journal.folder / TABLE_FILE, rows)
    (journal.folder / PLOT_FILE).write_text(_plot(journal, times))
    if journal.spared:
        scan = [
            [name, first.widths[name], journal.spared[name], f"{factor:.3f}"]
            for name, factor in factors(journal.spared).items()
        ]
        _write_csv(journal.folder / SENSITIVITY_FILE, [["layer", "width", "eighths_spared", "factor"], *scan])
    return "\n".join(lines)
