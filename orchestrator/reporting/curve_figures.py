"""Validation curves. A panel has few lines, and each is labelled where it ends."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from orchestrator.evaluation.labels import metric_name
from orchestrator.evaluation.results.points import LENGTH, point_text, shared
from orchestrator.evaluation.results.schema import Results, Training, TrialResult
from orchestrator.reporting import chart
from orchestrator.reporting.chart import WIDTH, Chart

MOST_LINES = 6  # in a panel
MOST_PANELS = 16

Curve = Sequence[tuple[int, float]]  # (step, value)


@dataclass(frozen=True)
class _Line:
    name: tuple[str, ...]  # the variant, then each setting
    curves: tuple[Curve, ...]  # one per seed


def validation(results: Results) -> Iterator[Chart]:
    """Draw the loss, and one of the scores that were measured during training."""
    if lines := _lines(results, lambda training: training.validation):
        yield chart.render_cached(
            _figure, "validation", "Validation loss", " per target token", lines
        )
    trainings = [trial.training for trial in results.trials if trial.training]
    measured = [metric for training in trainings for metric in training.validation_scores]
    metric = next((name for name in (results.primary_metric, *measured) if name in measured), "")
    if lines := _lines(results, lambda training: training.validation_scores.get(metric, [])):
        title = f"Validation {metric_name(metric)}"
        yield chart.render_cached(
            _figure, "validation-rouge", title, " on a sample of the split", lines
        )


def _lines(results: Results, curve_of: Callable[[Training], Curve]) -> tuple[_Line, ...]:
    """Make a line of each trial if one panel holds them, or else of each system."""
    trials = [
        (trial, curve)
        for trial in results.all_trials
        if trial.training and not trial.is_base and len(curve := curve_of(trial.training)) > 1
    ]
    by_seed = len(trials) <= MOST_LINES and len({trial.seed for trial, _ in trials}) > 1
    curves: dict[tuple[str, ...], list[Curve]] = defaultdict(list)
    for trial, curve in trials:
        name = (*_name(trial), f"seed {trial.seed}") if by_seed else _name(trial)
        curves[name].append(tuple((step, value) for step, value in curve))
    return tuple(_Line(name, tuple(by_trial)) for name, by_trial in curves.items())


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


def _figure(name: str, title: str, detail: str, lines: Sequence[_Line]) -> Chart:
    panels = _panels(list(lines))[:MOST_PANELS]
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    # In inches. Placing the panels by hand is several times faster than a layout engine.
    panel_width = WIDTH / columns
    panel_height, label_width = (2.9, 1.9) if columns == 1 else (2.2, 1.2)
    figure = Figure((WIDTH, rows * panel_height))
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        left, bottom = column * panel_width + 0.62, (rows - 1 - row) * panel_height + 0.45
        size = (
            (panel_width - 0.62 - label_width) / WIDTH,
            (panel_height - 0.75) / (rows * panel_height),
        )
        axes = figure.add_axes((left / WIDTH, bottom / (rows * panel_height), *size))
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


def _draw(axes: Axes, lines: list[_Line], label_characters: int) -> None:
    common = [part for part in lines[0].name if all(part in line.name for line in lines)]
    axes.set_title(
        chart.wrapped(", ".join(common), 2 * label_characters + 8), loc="left", y=1, pad=4
    )
    ends = []
    for index, line in enumerate(lines):
        by_step: dict[int, list[float]] = defaultdict(list)
        for step, value in (point for curve in line.curves for point in curve):
            if math.isfinite(value):
                by_step[step].append(value)
        if not (steps := sorted(by_step)):
            continue
        marker, values = chart.nth_marker(index), [by_step[step] for step in steps]
        means = [*map(fmean, values)]
        # Lines take turns to have a marker, so that those of tied lines do not pile up.
        every = max(len(steps) // 5, min(len(lines), len(steps)))
        marks = (index % every, every)
        axes.plot(
            steps, means, **marker, ls=chart.dashes(index), lw=1.2, mfc="white", markevery=marks
        )
        if len(line.curves) > 1:
            lows, highs = [*map(min, values)], [*map(max, values)]
            axes.fill_between(steps, lows, highs, fc=marker["color"], alpha=0.13)
        label = ", ".join(part for part in line.name if part not in common)
        ends.append((means[-1], steps[-1], chart.wrapped(label, label_characters, 3), index))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if len(lines) > 1:
        _name_ends(axes, sorted(ends))


def _name_ends(axes: Axes, ends: list[tuple[float, int, str, int]]) -> None:
    """Label the lines beside the panel, in the order of their ends, with a leader to each."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    for position, (value, step, label, index) in enumerate(ends):
        x, y = (step - left) / (right - left), (value - low) / (high - low)
        height = (position + 0.5) / max(len(ends), 4)
        outside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
        axes.plot([x, 1.06], [y, height], color="#b6bdc9", lw=0.5, zorder=1, **outside)
        axes.plot(1.06, height, **chart.nth_marker(index), mfc="white", **outside)
        axes.text(1.1, height, label, va="center", size=7.5, linespacing=0.95, **outside)
