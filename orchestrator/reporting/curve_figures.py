"""Validation curves, in panels of so few lines that each is named where it ends."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from orchestrator.evaluation.labels import LENGTH, metric_name, point_text
from orchestrator.evaluation.results.schema import Results, Training, TrialResult
from orchestrator.evaluation.seed_groups import shared
from orchestrator.reporting import chart
from orchestrator.reporting.chart import WIDTH, Chart

MOST_LINES = 6  # in a panel
MOST_PANELS = 16

Curve = Sequence[tuple[int, float]]


@dataclass(frozen=True)
class _Line:
    name: tuple[str, ...]  # the variant, then each setting
    curves: list[Curve]  # one per seed


def validation(results: Results) -> Iterator[Chart]:
    """Draw the loss, and one of the scores that were measured during training."""
    if lines := _lines(results, lambda training: training.validation):
        yield _figure("validation", "Validation loss", " per target token", lines)
    scored = [m for t in results.trials if t.training for m in t.training.validation_scores]
    metric = next((m for m in (results.primary_metric, *scored) if m in scored), "")
    if lines := _lines(results, lambda training: training.validation_scores.get(metric, [])):
        title = f"Validation {metric_name(metric)}"
        yield _figure("validation-rouge", title, " on a sample of the split", lines)


def _lines(results: Results, curve_of: Callable[[Training], Curve]) -> list[_Line]:
    """Make a line of each trial if one panel holds them, or else of each system."""
    trials = [
        (trial, curve)
        for trial in results.trials
        if trial.training and len(curve := curve_of(trial.training)) > 1
    ]
    by_seed = len(trials) <= MOST_LINES and len({trial.seed for trial, _ in trials}) > 1
    curves: dict[tuple[str, ...], list[Curve]] = defaultdict(list)
    for trial, curve in trials:
        curves[*_name(trial), *[f"seed {trial.seed}"] * by_seed].append(curve)
    return [_Line(name, own) for name, own in curves.items()]


def _name(trial: TrialResult) -> tuple[str, ...]:
    point = trial.cells[0].point
    for cell in trial.cells:
        point = shared(point, cell.point)
    keys = sorted(point, key=lambda key: key != LENGTH)
    return trial.cells[0].variant, *(point_text({key: point[key]}) for key in keys)


def _panels(lines: list[_Line], depth: int = 0) -> list[list[_Line]]:
    """Divide the lines by variant, then setting by setting, until each panel has few."""
    if len(lines) <= MOST_LINES:
        return [lines]
    parts: dict[tuple[str, ...], list[_Line]] = defaultdict(list)
    for line in lines:
        parts[line.name[: depth + 1]].append(line)
    if len(parts) == len(lines):
        size = math.ceil(len(lines) / math.ceil(len(lines) / MOST_LINES))
        return [lines[start : start + size] for start in range(0, len(lines), size)]
    return [panel for part in parts.values() for panel in _panels(part, depth + 1)]


def _figure(name: str, title: str, detail: str, lines: list[_Line]) -> Chart:
    panels = _panels(lines)[:MOST_PANELS]
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    # In inches. Placing the panels by hand is several times faster than a layout engine.
    wide, high, names = WIDTH / columns, 2.9 if columns == 1 else 2.2, 1.9 if columns == 1 else 1.2
    figure = Figure((WIDTH, rows * high))
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        left, bottom = column * wide + 0.62, (rows - 1 - row) * high + 0.45
        size = (wide - 0.62 - names) / WIDTH, (high - 0.75) / (rows * high)
        axes = figure.add_axes((left / WIDTH, bottom / (rows * high), *size))
        axes.set(xlabel="Step", ylabel="" if column else title)
        _draw(axes, panel, 32 if columns == 1 else 19)
    caption = f"{title}{detail}."
    if any(len(line.curves) > 1 for line in lines):
        caption += " A line is the mean over the seeds that reached a step; shading is their range."
    if len(panels) > 1:
        caption += " Each panel has its own scale."
    if (drawn := sum(map(len, panels))) < len(lines):
        caption += f" Only the first {drawn} of {len(lines)} systems are drawn."
    return chart.render(name, caption, figure)


def _draw(axes: Axes, lines: list[_Line], characters: int) -> None:
    common = [part for part in lines[0].name if all(part in line.name for line in lines)]
    axes.set_title(chart.short(", ".join(common), 2 * characters + 8), loc="left", y=1, pad=4)
    ends = []
    for number, line in enumerate(lines):
        at: dict[int, list[float]] = defaultdict(list)
        for step, value in (point for curve in line.curves for point in curve):
            if math.isfinite(value):
                at[step].append(value)
        if not (steps := sorted(at)):
            continue
        look, values = chart.look(number), [at[step] for step in steps]
        means = [*map(fmean, values)]
        # Lines take turns to have a marker, so that those of tied lines do not pile up.
        every = max(len(steps) // 5, min(len(lines), len(steps)))
        marks = (number % every, every)
        axes.plot(
            steps, means, **look, ls=chart.dashes(number), lw=1.2, mfc="white", markevery=marks
        )
        if len(line.curves) > 1:
            lows, highs = [*map(min, values)], [*map(max, values)]
            axes.fill_between(steps, lows, highs, fc=look["color"], alpha=0.13)
        label = ", ".join(part for part in line.name if part not in common)
        ends.append((means[-1], steps[-1], chart.short(label, characters, 3), number))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if len(lines) > 1:
        _name_ends(axes, sorted(ends))


def _name_ends(axes: Axes, ends: list[tuple[float, int, str, int]]) -> None:
    """Set the names beside the panel in the order of the lines' ends, each tied to its own."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    for place, (value, step, label, number) in enumerate(ends):
        x, y = (step - left) / (right - left), (value - low) / (high - low)
        height = (place + 0.5) / max(len(ends), 4)
        outside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
        axes.plot([x, 1.06], [y, height], color="#b6bdc9", lw=0.5, zorder=1, **outside)
        axes.plot(1.06, height, **chart.look(number), mfc="white", **outside)
        axes.text(1.1, height, label, va="center", size=7.5, linespacing=0.95, **outside)
