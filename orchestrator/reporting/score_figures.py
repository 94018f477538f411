"""Figures of scores. Each function yields nothing when the experiment lacks its data."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from orchestrator.evaluation.findings import findings
from orchestrator.evaluation.labels import (
    baseline_name,
    digits,
    metric_name,
)
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.seed_groups import cells, systems
from orchestrator.reporting import chart
from orchestrator.reporting.chart import GREY, Chart
from orchestrator.reporting.grid import averaged_over, mean_and_spread
from orchestrator.reporting.score_tables import NOVELTY

MOST_ROWS = 40  # past this a figure with one row per system says less than the table
_HATCHES = ("", "////", "....", "xxxx", "\\" * 4, "----")


def scores(results: Results, metric: str) -> Iterator[Chart]:
    """Draw bars for an experiment with no grid: the others have a figure for each setting."""
    groups = systems(results)
    baselines = {name: m[metric] for name, m in results.baselines.items() if metric in m}
    count = len(groups) + len(baselines)
    if not 2 <= count <= MOST_ROWS or any(group.point for group in groups):
        return
    figure = chart.new_figure(chart.rows_height(count))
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
    figure = chart.new_figure(chart.rows_height(len(found)))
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
        f"Differences from {results.reference}, with their intervals at the levels in the table "
        "below. Filled marks help or hurt. "
        f"The band is the margin of equivalence, ±{results.margin:g}."
    )
    yield chart.render("differences", caption, figure)


def novelty(results: Results) -> Iterator[Chart]:
    groups = [group for group in cells(results) if all(map(group.values, NOVELTY))]
    if not groups:
        return
    variants = list(dict.fromkeys(group.variant for group in groups))
    figure = chart.new_figure(2.5)
    axes, looks, width = figure.subplots(), chart.looks(results), 0.8 / len(variants)
    for number, variant in enumerate(variants):
        own = [group for group in groups if group.variant == variant]
        means = [mean_and_spread(own, metric)[0] for metric in NOVELTY]
        places = np.arange(len(NOVELTY)) - 0.4 + width * (number + 0.5)
        colour, hatch = looks[variant]["color"], _HATCHES[number % len(_HATCHES)]
        axes.bar(places, means, 0.92 * width, fc=colour, ec="white", hatch=hatch, label=variant)
    axes.set_xticks(range(len(NOVELTY)), NOVELTY.values())
    axes.grid(False, axis="x")
    axes.set(ylabel="Not in the source (%)", ylim=(0, None))
    chart.legend(figure, axes)
    chart.footnote(figure, averaged := averaged_over([groups]))
    caption = f"Novel n-grams in the summaries.{averaged}"
    yield chart.render("novel-ngrams", caption, figure)
