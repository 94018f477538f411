"""Figures of scores. Each function yields nothing when the experiment lacks its data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from orchestrator.evaluation.labels import (
    baseline_name,
    digits,
    metric_name,
    needs_control,
    rival_name,
)
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, main_comparisons
from orchestrator.evaluation.trial_groups import cells, systems
from orchestrator.reporting import chart
from orchestrator.reporting.chart import GREY, Chart
from orchestrator.reporting.grid_means import averaged_over, mean_and_spread
from orchestrator.reporting.score_tables import NOVELTY

MOST_ROWS = 40  # past this a figure with one row per system says less than the table
_HATCHES = ("", "////", "....", "xxxx", "\\" * 4, "----")


@dataclass(frozen=True)
class _Bars:
    """One system in a bar chart."""

    label: str
    colour: str
    values: tuple[float, ...]


@dataclass(frozen=True)
class _Difference:
    """One row in the figure of differences."""

    label: str
    colour: str
    marker: str
    value: float
    low: float | None
    high: float | None
    is_decided: bool  # it helps or hurts


def scores(results: Results, metric: str) -> Iterator[Chart]:
    """Draw bars for an experiment with no grid: the others have a figure for each setting."""
    groups, markers = systems(results), chart.variant_markers(results)
    rows = [
        _Bars(group.variant, markers[group.variant]["color"], tuple(group.values(metric)))
        for group in groups
    ]
    rows += [
        _Bars(baseline_name(name), "#c9ced6", (means[metric],))
        for name, means in results.baselines.items()
        if metric in means
    ]
    has_zero = not needs_control(metric)  # bars of a log-likelihood would all look alike
    if has_zero and 2 <= len(rows) <= MOST_ROWS and not any(group.point for group in groups):
        yield chart.render_cached(_draw_scores, tuple(rows), metric)


def _draw_scores(rows: Sequence[_Bars], metric: str) -> Chart:
    """Draw each system's mean as a bar, and its values, one per seed, as dots."""
    figure = chart.new_figure(chart.rows_height(len(rows)))
    axes, means = figure.subplots(), [fmean(row.values) for row in rows]
    axes.barh(range(len(rows)), means, height=0.62, color=[row.colour for row in rows])
    for y, row in enumerate(rows):
        if len(row.values) > 1:
            axes.plot(row.values, [y] * len(row.values), "o", color="black", mfc="white", ms=3.5)
        end = max(*row.values, 0), y
        label = f"{means[y]:.{digits(metric)}f}"
        axes.annotate(label, end, (6, 0), textcoords="offset points", va="center")
    chart.name_rows(axes, [row.label for row in rows])
    axes.margins(x=0.1)
    axes.set_xlabel(metric_name(metric))
    dots = " Each dot is a seed." if any(len(row.values) > 1 for row in rows) else ""
    return chart.render("scores", f"{metric_name(metric)} on the test set.{dots}", figure)


def differences(results: Results, metric: str) -> Iterator[Chart]:
    """Draw each difference from the reference, or its control, with its interval and the margin."""
    comparisons = [c for c in comparisons_on(results, metric) if c.kind == "reference"]
    if needs_control(metric):
        comparisons = main_comparisons(comparisons_on(results, metric))
    if not any(comparison.verdict for comparison in comparisons) or len(comparisons) > MOST_ROWS:
        return
    markers = chart.variant_markers(results)
    rows = tuple(
        _Difference(
            comparison.label,
            markers[comparison.variant]["color"],
            markers[comparison.variant]["marker"],
            comparison.difference,
            comparison.low,
            comparison.high,
            is_decided=comparison.verdict in ("helps", "hurts"),
        )
        for comparison in comparisons
    )
    rival = rival_name(comparisons)
    yield chart.render_cached(_draw_differences, rows, metric, rival, results.margin)


def _draw_differences(
    rows: Sequence[_Difference], metric: str, reference: str, margin: float
) -> Chart:
    figure = chart.new_figure(chart.rows_height(len(rows)))
    axes = figure.subplots()
    axes.axvspan(-margin, margin, color=GREY, alpha=0.13, lw=0)
    axes.axvline(0, color=GREY, lw=0.8)
    for y, row in enumerate(rows):
        if row.low is not None and row.high is not None:
            axes.hlines(y, row.low, row.high, color=row.colour, lw=1.6)
        fill = row.colour if row.is_decided else "white"
        axes.plot(row.value, y, color=row.colour, marker=row.marker, mfc=fill, ms=6)
    chart.name_rows(axes, [row.label for row in rows])
    axes.set_xlabel(f"{metric_name(metric)} minus that of {chart.wrapped(reference)}")
    caption = (
        f"Differences from {reference}, with their intervals at the levels in the table "
        "below. Filled marks help or hurt. "
        f"The band is the margin of equivalence, ±{margin:g}."
    )
    return chart.render("differences", caption, figure, for_papers=True)


def novelty(results: Results) -> Iterator[Chart]:
    """Draw each variant's share of n-grams that the source lacks."""
    groups = [group for group in cells(results) if all(map(group.values, NOVELTY))]
    markers, series = chart.variant_markers(results), []
    for variant in dict.fromkeys(group.variant for group in groups):
        of_variant = [group for group in groups if group.variant == variant]
        means = tuple(mean_and_spread(of_variant, metric)[0] for metric in NOVELTY)
        series.append(_Bars(variant, markers[variant]["color"], means))
    if series:
        yield chart.render_cached(_draw_novelty, tuple(series), averaged_over([groups]))


def _draw_novelty(series: Sequence[_Bars], footnote: str) -> Chart:
    """Draw grouped bars. Each variant has a value for each size of n-gram."""
    figure = chart.new_figure(2.5)
    axes, width = figure.subplots(), 0.8 / len(series)
    for index, bars in enumerate(series):
        xs = np.arange(len(NOVELTY)) - 0.4 + width * (index + 0.5)
        hatch = _HATCHES[index % len(_HATCHES)]
        axes.bar(
            xs, bars.values, 0.92 * width, fc=bars.colour, ec="white", hatch=hatch, label=bars.label
        )
    axes.set_xticks(range(len(NOVELTY)), NOVELTY.values())
    axes.grid(False, axis="x")
    axes.set(ylabel="Not in the source (%)", ylim=(0, None))
    chart.legend(figure, axes)
    chart.footnote(figure, footnote)
    return chart.render("novel-ngrams", f"Novel n-grams in the summaries.{footnote}", figure)
