"""Figures of scores. Each function yields nothing when the experiment lacks its data."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean, variance
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orchestrator.analysis.findings import findings
from orchestrator.analysis.groups import Group, cells, systems
from orchestrator.analysis.names import (
    LENGTH,
    OMEGA,
    PROPAGATION,
    baseline_name,
    digits,
    metric_name,
    setting_name,
    value_text,
)
from orchestrator.report import chart
from orchestrator.report.chart import GREY, WIDTH, Chart
from orchestrator.report.score_tables import NOVELTY
from orchestrator.results.schema import Results

MOST_ROWS = 40  # past this a figure with one row per system says less than the table
MOST_TICKS = 8  # a setting with more values than this was sampled, not laid out in a grid


def scores(results: Results, metric: str) -> Iterator[Chart]:
    """Draw bars for an experiment with no grid: the others have a figure for each setting."""
    groups = systems(results)
    baselines = {name: m[metric] for name, m in results.baselines.items() if metric in m}
    count = len(groups) + len(baselines)
    if not 2 <= count <= MOST_ROWS or any(group.point for group in groups):
        return
    figure = Figure((WIDTH, chart.rows_height(count)))
    axes, looks = figure.subplots(), chart.looks(results)
    seeds = [group.values(metric) for group in groups] + [[score] for score in baselines.values()]
    colours = [looks[group.variant]["color"] for group in groups] + ["#c9ced6"] * len(baselines)
    axes.barh(range(count), [*map(fmean, seeds)], height=0.62, color=colours)
    for row, values in enumerate(seeds):
        if len(values) > 1:
            axes.plot(values, [row] * len(values), "o", color="black", mfc="white", ms=3.5)
        end = max(*values, 0), row
        label = f"{fmean(values):.{digits(metric)}f}"
        axes.annotate(label, end, (6, 0), textcoords="offset points", va="center")
    chart.name_rows(axes, [*(group.variant for group in groups), *map(baseline_name, baselines)])
    axes.margins(x=0.1)
    axes.set_xlabel(metric_name(metric))
    dots = " Each dot is a seed." if any(len(values) > 1 for values in seeds) else ""
    yield chart.render("scores", f"{metric_name(metric)} on the test set.{dots}", figure)


def differences(results: Results, metric: str) -> Iterator[Chart]:
    found = [each for each in findings(results, metric) if each.kind == "reference"]
    if not any(each.verdict for each in found) or len(found) > MOST_ROWS:
        return
    figure = Figure((WIDTH, chart.rows_height(len(found))))
    axes, looks = figure.subplots(), chart.looks(results)
    axes.axvspan(-results.margin, results.margin, color=GREY, alpha=0.13, lw=0)
    axes.axvline(0, color=GREY, lw=0.8)
    for row, each in enumerate(found):
        look = looks[each.variant]
        if each.low is not None and each.high is not None:
            axes.hlines(row, each.low, each.high, color=look["color"], lw=1.6)
        filled = each.verdict in ("helps", "hurts")
        axes.plot(each.difference, row, **look, mfc=look["color"] if filled else "white", ms=6)
    chart.name_rows(axes, [each.label for each in found])
    axes.set_xlabel(f"{metric_name(metric)} minus that of {chart.short(found[0].against)}")
    caption = (
        f"Differences from {results.reference}, with their intervals. Filled marks help or hurt. "
        f"The band is the margin of equivalence, ±{results.margin:g}."
    )
    yield chart.render("differences", caption, figure)


def against_settings(results: Results, metric: str) -> Iterator[Chart]:
    """Draw one figure for each swept setting, the input length first."""
    groups = cells(results)
    keys = {key for group in groups for key in group.point if len(_values(groups, key)) > 1}
    if _maps_propagation(groups):
        keys -= {OMEGA, PROPAGATION}
    for key in sorted(keys, key=lambda key: (key != LENGTH, key)):
        yield _against(results, metric, key)


def _against(results: Results, metric: str, key: str) -> Chart:
    groups = [group for group in cells(results) if key in group.point]
    values = _values(groups, key)
    numeric = all(map(_is_number, values))
    places = values if numeric else list(range(len(values)))
    gridded = len(values) <= MOST_TICKS
    figure = Figure((WIDTH, 3.1))
    axes = figure.subplots()
    for variant, look in chart.looks(results).items():
        if not (own := [group for group in groups if group.variant == variant]):
            continue
        at = [[group for group in own if group.point[key] == value] for value in values]
        mean, spread = np.array([_mean_and_spread(each, metric) for each in at]).T
        axes.plot(places, mean, label=variant, ls="-" if numeric and gridded else "", **look)
        if numeric and gridded:
            axes.fill_between(places, mean - spread, mean + spread, fc=look["color"], alpha=0.15)
        else:
            axes.vlines(places, mean - spread, mean + spread, color=look["color"], alpha=0.5)
    low, high = axes.get_ylim()
    for name, dashes in (("lead", ":"), ("lexrank", "--")):
        # A distant baseline would flatten the curves.
        score = results.baselines.get(name, {}).get(metric)
        if score is not None and 2 * low - high < score < 2 * high - low:
            axes.axhline(score, color=GREY, ls=dashes, lw=1, label=baseline_name(name))
    if numeric and min(values) > 0 and max(values) >= 30 * min(values):
        axes.set_xscale("log")
    if gridded or not numeric:
        axes.set_xticks(places, [chart.short(value_text(value), 18) for value in values])
        axes.minorticks_off()
    label = "Input length (tokens)" if key == LENGTH else key
    axes.set(xlabel=label, ylabel=metric_name(metric))
    chart.legend(figure, axes)
    caption = f"{metric_name(metric)} against {'input length' if key == LENGTH else key}."
    if any(len(group.trials) > 1 for group in groups):
        caption += " Shading is one standard deviation over seeds."
    name = "length" if key == LENGTH else re.sub(r"\W+", "-", key)
    averaged = _averaged(groups, key) if gridded else ""
    return chart.render(f"score-by-{name}", caption + averaged, figure)


def propagation_map(results: Results, metric: str) -> Iterator[Chart]:
    """Draw the ω × p heat map: a row of panels for each variant, a column for each length."""
    groups = cells(results)
    if not _maps_propagation(groups):
        return
    variants = [g.variant for g in systems(results) if {OMEGA, PROPAGATION} & g.point.keys()]
    variants = list(dict.fromkeys(variants))
    if not variants:
        return
    omegas, steps = _values(groups, OMEGA), _values(groups, PROPAGATION)
    lengths = _values(groups, LENGTH) or [None]
    shape = len(variants), len(lengths), len(omegas), len(steps)
    means = np.full(shape, np.nan)
    for index in np.ndindex(shape):
        wanted = variants[index[0]], lengths[index[1]], omegas[index[2]], steps[index[3]]
        here = [
            group
            for group in groups
            if (group.variant, *map(group.point.get, (LENGTH, OMEGA, PROPAGATION))) == wanted
        ]
        means[index] = _mean_and_spread(here, metric)[0]

    width = max(WIDTH, 1.5 + 0.45 * len(steps) * len(lengths))
    figure = Figure((width, 0.5 + len(variants) * (0.45 + 0.34 * len(omegas))))
    panels = figure.subplots(*shape[:2], squeeze=False, sharex=True, sharey=True)
    low, high = np.nanmin(means), np.nanmax(means)
    for (row, column), axes in np.ndenumerate(panels):
        image = _heat(axes, means[row, column], low, high, digits(metric))
        length = f", length {lengths[column]}" if lengths[column] else ""
        axes.set_title(chart.short(f"{variants[row]}{length}", 24))
        axes.set_xticks(range(len(steps)), map(value_text, steps))
        axes.set_yticks(range(len(omegas)), map(value_text, omegas))
        axes.set_xlabel("Propagation steps p")
        axes.set_ylabel("ω", rotation=0, labelpad=8)
        axes.label_outer()
    figure.colorbar(image, ax=panels, label=metric_name(metric)).outline.set_visible(False)
    caption = f"{metric_name(metric)} by ω and p, the mean over seeds."
    yield chart.render("omega-p", caption + _averaged(groups, LENGTH, OMEGA, PROPAGATION), figure)


def _heat(axes: Axes, means: np.ndarray, low: float, high: float, places: int) -> Any:
    for (row, column), mean in np.ndenumerate(means):
        colour = "white" if mean > low + 0.55 * (high - low) else "black"
        text = "–" if np.isnan(mean) else f"{mean:.{places}f}"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=8)
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    rows, columns = (np.arange(size) for size in means.shape)
    return axes.pcolormesh(columns, rows, means, cmap="Blues", vmin=low, vmax=high, ec="white")


def novelty(results: Results) -> Iterator[Chart]:
    groups = [group for group in cells(results) if all(map(group.values, NOVELTY))]
    if not groups:
        return
    variants = list(dict.fromkeys(group.variant for group in groups))
    figure = Figure((WIDTH, 2.5))
    axes, looks, width = figure.subplots(), chart.looks(results), 0.8 / len(variants)
    for number, variant in enumerate(variants):
        own = [group for group in groups if group.variant == variant]
        means = [_mean_and_spread(own, metric)[0] for metric in NOVELTY]
        places = np.arange(len(NOVELTY)) - 0.4 + width * (number + 0.5)
        axes.bar(places, means, 0.92 * width, color=looks[variant]["color"], label=variant)
    axes.set_xticks(range(len(NOVELTY)), NOVELTY.values())
    axes.grid(False, axis="x")
    axes.set(ylabel="Not in the source (%)", ylim=(0, None))
    chart.legend(figure, axes)
    caption = f"Novel n-grams in the summaries.{_averaged(groups)}"
    yield chart.render("novel-ngrams", caption, figure)


def _mean_and_spread(groups: Sequence[Group], metric: str) -> tuple[float, float]:
    """Average the groups' means, and pool their standard deviations over seeds."""
    seeds = [values for group in groups if (values := group.values(metric))]
    variances = [variance(values) for values in seeds if len(values) > 1]
    return fmean([*map(fmean, seeds)] or [np.nan]), fmean(variances or [np.nan]) ** 0.5


def _values(groups: Sequence[Group], key: str) -> list[Any]:
    values = list({repr(g.point[key]): g.point[key] for g in groups if key in g.point}.values())
    return sorted(values) if all(map(_is_number, values)) else values


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _maps_propagation(groups: Sequence[Group]) -> bool:
    return all(1 < len(_values(groups, key)) <= MOST_TICKS for key in (OMEGA, PROPAGATION))


def _averaged(groups: Sequence[Group], *shown: str) -> str:
    keys = dict.fromkeys(key for group in groups for key in group.point if key not in shown)
    others = [setting_name(key) for key in keys if len(_values(groups, key)) > 1]
    return f" Averaged over {', '.join(others)}." if others else ""
