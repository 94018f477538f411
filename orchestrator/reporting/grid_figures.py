"""Figures of a grid. They show test scores, but only validation loss picks the best point."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from orchestrator.evaluation.labels import baseline_name, digits, metric_name
from orchestrator.evaluation.results.points import (
    LENGTH,
    OMEGA,
    PROPAGATION,
    point_text,
    value_text,
)
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import Group, cells, systems
from orchestrator.reporting import chart
from orchestrator.reporting.chart import GREY, SHIFT_NOTE, WIDTH, Chart
from orchestrator.reporting.grid_means import (
    averaged_over,
    best_points,
    is_number,
    loss_and_spread,
    mean_and_spread,
    values_of,
)

MOST_TICKS = 8  # a setting with more values than this was sampled, not laid out in a grid

_RING_NAME = "Lowest validation loss"
_RING: dict[str, Any] = {"marker": "o", "ls": "", "ms": 11, "mfc": "none", "mec": "black"}


def against_settings(results: Results, metric: str) -> Iterator[Chart]:
    """Draw one figure for each swept setting, the input length first."""
    groups = cells(results)
    keys = {key for group in groups for key in group.point if len(values_of(groups, key)) > 1}
    if _maps_propagation(groups):
        keys -= {OMEGA, PROPAGATION}
    for key in sorted(keys, key=lambda key: (key != LENGTH, key)):
        yield _against(results, metric, key)


def _against(results: Results, metric: str, key: str) -> Chart:
    groups = [group for group in cells(results) if key in group.point]
    values = values_of(groups, key)
    numeric, gridded = all(map(is_number, values)), len(values) <= MOST_TICKS
    positions = values if numeric else list(range(len(values)))
    has_losses = not np.isnan(loss_and_spread(groups)[0])
    titles = [f"Test {metric_name(metric)}"]
    if has_losses:
        titles.append("Validation loss")
    figure = chart.new_figure(2.9)
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    best = {variant: group for variant, group in best_points(results).items() if key in group.point}
    marks: list[list[Group]] = []
    measures: list[Callable[[Sequence[Group]], tuple[float, float]]] = [
        partial(mean_and_spread, metric=metric),
        loss_and_spread,
    ]
    for variant in dict.fromkeys(group.variant for group in groups):
        of_variant = [group for group in groups if group.variant == variant]
        by_value = [
            [group for group in of_variant if group.point[key] == value] for value in values
        ]
        marks += by_value
        for axes, measure in zip(panels, measures, strict=False):
            mean, spread = np.array([measure(at_value) for at_value in by_value]).T
            line = chart.plot_variant(axes, results, variant, positions, mean)
            if not (numeric and gridded):
                line.set_linestyle("")
            bars = axes.vlines(
                positions, mean - spread, mean + spread, color=line.get_color(), lw=1
            )
            bars.set_transform(line.get_transform())
            if lowest := best.get(variant):  # at its own value, which may lie off the mean's line
                position = positions[values.index(lowest.point[key])]
                [ring] = axes.plot(position, measure([lowest])[0], **_RING, label=_RING_NAME)
                ring.set_transform(line.get_transform())
    _baselines(panels[0], results, metric)
    for axes, title in zip(panels, titles, strict=True):
        if numeric and min(values) > 0 and max(values) >= 30 * min(values):
            axes.set_xscale("log")
        if gridded or not numeric:
            chart.mark_values(axes, positions, [chart.wrapped(value_text(v), 18) for v in values])
        axes.set(xlabel=axis_title(key), title=title)
        axes.margins(y=0.1)
    notes = {
        variant: chart.wrapped(f"best: {point_text(group.point)}", 24, 3)
        for variant, group in best.items()
    }
    if averaged := averaged_over(marks):
        chart.footnote(figure, f"{averaged} A ring is one point alone." if best else averaged)
    chart.legend(figure, panels[0], notes, last=_RING_NAME)

    shown = f"{titles[0]} and validation loss" if has_losses else titles[0]
    caption = f"{shown} against {'input length' if key == LENGTH else key}."
    caption += _best_text(results, best)
    if any(len(group.trials) > 1 for group in groups):
        caption += " Bars are one standard deviation over seeds."
    caption += averaged
    if len(chart.variant_markers(results)) > 1:
        caption += SHIFT_NOTE
    return chart.render(f"score-by-{figure_name(key)}", caption, figure, for_papers=True)


def axis_title(key: str) -> str:
    titles = {LENGTH: "Input length (tokens)", OMEGA: "ω", PROPAGATION: "Propagation steps p"}
    return titles.get(key, key)


def figure_name(key: str) -> str:
    return "length" if key == LENGTH else re.sub(r"\W+", "-", key)


def _baselines(axes: Axes, results: Results, metric: str) -> None:
    """Draw Lead and LexRank as horizontal lines."""
    low, high = axes.get_ylim()
    for name, dashes in (("lead", ":"), ("lexrank", "--")):
        # A distant baseline would flatten the curves.
        score = results.baselines.get(name, {}).get(metric)
        if score is not None and 2 * low - high < score < 2 * high - low:
            axes.axhline(score, color=GREY, ls=dashes, lw=0.8, label=baseline_name(name))


def propagation_map(results: Results, metric: str) -> Iterator[Chart]:
    """Draw the ω × p heat map: a row of panels for each variant, a column for each length."""
    groups = cells(results)
    mapped = [
        group.variant for group in systems(results) if {OMEGA, PROPAGATION} & group.point.keys()
    ]
    if not _maps_propagation(groups) or not (variants := list(dict.fromkeys(mapped))):
        return
    keys = LENGTH, OMEGA, PROPAGATION
    lengths, omegas, steps = grid = [values_of(groups, key) or [None] for key in keys]
    shape = len(variants), len(lengths), len(omegas), len(steps)
    by_cell: dict[tuple[int, ...], list[Group]] = {}
    for index in np.ndindex(shape):
        wanted = [values[n] for values, n in zip([variants, *grid], index, strict=True)]
        by_cell[index] = [
            group for group in groups if [group.variant, *map(group.point.get, keys)] == wanted
        ]
    means = np.reshape([mean_and_spread(in_cell, metric)[0] for in_cell in by_cell.values()], shape)
    losses = np.reshape([loss_and_spread(in_cell)[0] for in_cell in by_cell.values()], shape)

    width = max(WIDTH, 1.5 + 0.52 * len(steps) * len(lengths))
    figure = chart.new_figure(0.5 + len(variants) * (0.6 + 0.42 * len(omegas)), width)
    panels = figure.subplots(*shape[:2], squeeze=False, sharex=True, sharey=True)
    span = np.nanmin(means), np.nanmax(means)
    for (row, column), axes in np.ndenumerate(panels):
        image = _heat(axes, means[row, column], losses[row, column], span, digits(metric))
        axes.set_title(chart.wrapped(f"{variants[row]}{_length_text(lengths[column])}", 24))
        axes.set_xticks(range(len(steps)), map(value_text, steps))
        axes.set_yticks(range(len(omegas)), map(value_text, omegas))
        axes.set_xlabel(axis_title(PROPAGATION))
        axes.set_ylabel(axis_title(OMEGA), rotation=0, labelpad=8)
        axes.label_outer()
    best = {name: group for name, group in best_points(results).items() if name in variants}
    for (row, column, y, x), in_cell in by_cell.items():
        lowest = best.get(variants[row])
        if lowest and any(group.names == lowest.names for group in in_cell):
            point = {key: value for key, value in lowest.point.items() if key != LENGTH}
            title = chart.wrapped(f"{variants[row]}{_length_text(lengths[column])}", 24)
            panels[row, column].set_title(f"{title}\n{chart.wrapped(f'best: {point_text(point)}')}")
            _outline(panels[row, column], x, y)
    title = f"Test {metric_name(metric)}"
    figure.colorbar(image, ax=panels, label=title).outline.set_visible(False)
    has_losses, averaged = not np.isnan(losses).all(), averaged_over(by_cell.values())
    explanation, caption = "", f"{title} by ω and p"
    if has_losses:
        explanation = f"{title} (validation loss).{' Boxed: the best point.' if best else ''}"
        caption += ", with validation loss in brackets"
    chart.footnote(figure, explanation + averaged)
    caption += f": means over seeds.{_best_text(results, best)}{averaged}"
    yield chart.render("omega-p", caption, figure, for_papers=True)


def _length_text(length: int | None) -> str:
    return f", length {length}" if length else ""


def _heat(
    axes: Axes, means: np.ndarray, losses: np.ndarray, span: tuple[float, float], decimals: int
) -> Any:
    """Draw one panel of the heat map, with each cell's score and loss written in it."""
    low, high = span
    for (row, column), mean in np.ndenumerate(means):
        colour = "white" if mean > low + 0.6 * (high - low) else "black"
        text = "–" if np.isnan(mean) else f"{mean:.{decimals}f}"
        if not np.isnan(loss := losses[row, column]):
            text += f"\n({loss:.3f})"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=8)
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    rows, columns = (np.arange(size) for size in means.shape)
    return axes.pcolormesh(columns, rows, means, cmap="Blues", vmin=low, vmax=high, ec="white")


def _outline(axes: Axes, x: int, y: int) -> None:
    """Box a cell, black on white so that it shows on any shade."""
    for colour, width in (("white", 4), ("black", 1.6)):
        box = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, ec=colour, lw=width, clip_on=False)
        axes.add_artist(box)


def _best_text(results: Results, best: Mapping[str, Group]) -> str:
    if not best:
        return ""
    named = "; ".join(f"{variant} at {point_text(group.point)}" for variant, group in best.items())
    return f" Best by validation loss{'' if results.complete else ' so far'}: {named}."


def _maps_propagation(groups: Sequence[Group]) -> bool:
    """Tell whether both ω and p are swept over a grid that a heat map can show."""
    return all(1 < len(values_of(groups, key)) <= MOST_TICKS for key in (OMEGA, PROPAGATION))
