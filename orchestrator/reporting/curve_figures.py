"""Validation curves, and each arm's difference from no graph. Each line is named where it ends."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from orchestrator.evaluation.labels import metric_name
from orchestrator.evaluation.losses import kept_loss
from orchestrator.evaluation.results.points import LENGTH, point_text, shared
from orchestrator.evaluation.results.schema import Results, TrialResult
from orchestrator.evaluation.trial_groups import by_seed
from orchestrator.reporting import chart, panels
from orchestrator.reporting.chart import GREY, WIDTH, Chart
from orchestrator.reporting.grid_means import loss_settings

Curve = Sequence[tuple[int, float]]  # (step, value)


@dataclass(frozen=True)
class _Line:
    name: tuple[str, ...]  # the variant, then each setting
    curves: tuple[Curve, ...]  # one per seed
    scale: int  # lines of two scales share no panel, where one would flatten the other


@dataclass(frozen=True)
class _Labels:
    name: str
    axis: str
    caption: str
    is_difference: bool = False


def validation(results: Results) -> Iterator[Chart]:
    """Draw the differences in loss, the loss, and a score that was measured during training."""
    measured = [m for t in results.trials if t.training for m in t.training.validation_scores]
    metric = next((name for name in (results.primary_metric, *measured) if name in measured), "")
    score = f"Validation {metric_name(metric)}"
    difference = (
        "Validation loss per target token, minus that of the same seed without a graph. Below "
        "zero, an arm is ahead."
    )
    figures: dict[_Labels, Callable[[TrialResult], Curve]] = {
        _Labels("validation-difference", "Loss minus no graph's", difference, True): partial(
            _minus_no_graph, results
        ),
        _Labels("validation", "Validation loss", "Validation loss per target token."): _losses,
        _Labels("validation-rouge", score, f"{score} on a sample of the split."): lambda trial: (
            trial.training.validation_scores.get(metric, []) if trial.training else []
        ),
    }
    for labels, curve_of in figures.items():
        if lines := _lines(results, curve_of):
            yield chart.render_cached(_figure, labels, lines)


def _losses(trial: TrialResult) -> Curve:
    return trial.training.validation if trial.training else []


def _minus_no_graph(results: Results, trial: TrialResult) -> Curve:
    """Subtract the loss of the trial without a graph that has this one's point and seed."""

    def measure(side: TrialResult) -> str:
        """Say what a loss is a mean of. A frozen base has that of its own training."""
        return loss_settings(((side.is_base and results.base) or side).params)

    rivals = [
        rival
        for _, rival in by_seed([trial], results.trials)
        if rival.role == "no-graph"
        and any(one.point == other.point for one, other in product(trial.cells, rival.cells))
        and measure(rival) == measure(trial)
    ]
    if trial.role == "no-graph" or not rivals:
        return []
    rival = min(rivals, key=lambda rival: rival.cells[0].variant != results.reference)
    at_step = dict(_losses(rival))
    constant = kept_loss(rival) if rival.is_base else None  # a frozen base takes no steps
    pairs = ((step, loss, at_step.get(step, constant)) for step, loss in _losses(trial))
    return [(step, loss - other) for step, loss, other in pairs if other is not None]


def _lines(results: Results, curve_of: Callable[[TrialResult], Curve]) -> tuple[_Line, ...]:
    """Make a line of each trial if one panel holds them, or else of each system."""
    trials = [
        (trial, curve)
        for trial in results.all_trials
        if not trial.is_base and len(curve := curve_of(trial)) > 1
    ]
    each_seed = len(trials) <= panels.MOST_LINES and len({trial.seed for trial, _ in trials}) > 1
    curves: dict[tuple[tuple[str, ...], int], list[Curve]] = defaultdict(list)
    for trial, curve in trials:
        name = (*_name(trial), f"seed {trial.seed}") if each_seed else _name(trial)
        scale = 2 if trial is results.base else int(trial.role == "positive")
        curves[name, scale].append(tuple((step, value) for step, value in curve))
    return tuple(_Line(name, tuple(by_trial), scale) for (name, scale), by_trial in curves.items())


def _name(trial: TrialResult) -> tuple[str, ...]:
    point = trial.cells[0].point
    for cell in trial.cells:
        point = shared(point, cell.point)
    keys = sorted(point, key=lambda key: key != LENGTH)
    return trial.cells[0].variant, *(point_text({key: point[key]}) for key in keys)


def _figure(labels: _Labels, lines: Sequence[_Line]) -> Chart:
    groups = [
        group
        for scale in sorted({line.scale for line in lines})
        for group in panels.divided([line for line in lines if line.scale == scale])
    ][: panels.MOST_PANELS]
    # In inches. Placing the panels by hand is several times faster than a layout engine.
    row_height, left, label_width = 2.9 if len(groups) == 1 else 2.3, 0.75, 1.9
    figure = Figure((WIDTH, height := len(groups) * row_height))
    for row, group in enumerate(groups):
        bottom, width = height - (row + 1) * row_height + 0.45, WIDTH - left - label_width
        box = left / WIDTH, bottom / height, width / WIDTH, (row_height - 0.75) / height
        axes = figure.add_axes(box, xlabel="Step", ylabel=labels.axis)
        if labels.is_difference:
            axes.axhline(0, color=GREY, lw=0.8)
        _draw(axes, group)
    caption = labels.caption
    if any(len(line.curves) > 1 for line in lines):
        caption += " A line is the mean over the seeds that reached a step; shading is their range."
    if len(groups) > 1:
        caption += " Each panel has its own scale."
    return chart.render(labels.name, caption + panels.cut(groups, lines), figure)


def _draw(axes: Axes, lines: list[_Line]) -> None:
    title, labels = panels.title_and_labels(lines)
    axes.set_title(chart.wrapped(title, 72), loc="left", y=1, pad=4)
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
        ends.append((means[-1], steps[-1], chart.wrapped(labels[index], 26), index))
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
        axes.plot([x, 1.04], [y, height], color="#b6bdc9", lw=0.5, zorder=1, **outside)
        axes.plot(1.04, height, **chart.nth_marker(index), mfc="white", **outside)
        axes.text(1.06, height, label, va="center", size=8, linespacing=0.95, **outside)
