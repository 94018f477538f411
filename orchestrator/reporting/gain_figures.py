"""The gain of each graph against a swept setting, such as the input length, with its intervals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from orchestrator.evaluation.labels import margin, metric_name, percent, rival_name
from orchestrator.evaluation.results.points import LENGTH, point_text, setting_name, value_text
from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.rule.main_comparisons import sound_main_comparisons
from orchestrator.evaluation.trial_groups import question
from orchestrator.reporting import chart, panels
from orchestrator.reporting.chart import GREY, Chart
from orchestrator.reporting.grid_figures import MOST_TICKS, axis_title, figure_name
from orchestrator.reporting.grid_means import is_number


@dataclass(frozen=True)
class _Gains:
    name: tuple[str, ...]  # the variant, then each of the grid's other settings
    by_value: dict[float, Comparison]


def against_settings(results: Results, metric: str) -> Iterator[Chart]:
    """Draw a figure for each swept number, with a line for each point of the rest of the grid."""
    main = [c for c in sound_main_comparisons(results, metric) if c.tests_graph]
    keys = {key for comparison in main for key in question(comparison.point)}
    for key in sorted(keys, key=lambda key: (key != LENGTH, key)):
        swept = [c for c in main if is_number(c.point.get(key))]
        if 1 < len({c.point[key] for c in swept}) <= MOST_TICKS:
            yield _figure(swept, key, margin(results, metric))


def _lines(comparisons: Sequence[Comparison], key: str) -> list[_Gains]:
    """Make a line for each name. A point that ignores a setting, as p = 0 does ω, is on several."""
    by_name = defaultdict[tuple[str, ...], dict[float, Comparison]](dict)
    for c in comparisons:
        others = (point_text({k: value}) for k, value in question(c.point).items() if k != key)
        by_name[c.variant, *others][c.point[key]] = c
    for name in list(by_name):
        if fuller := [other for other in by_name if set(name) < set(other)]:
            points = by_name.pop(name)
            for other in fuller:
                by_name[other] = points | by_name[other]
    return [_Gains(name, by_value) for name, by_value in by_name.items()]


def _figure(comparisons: Sequence[Comparison], key: str, least: float) -> Chart:
    lines, values = _lines(comparisons, key), sorted({c.point[key] for c in comparisons})
    groups = panels.divided(lines)[: panels.MOST_PANELS]
    rival, metric = rival_name(comparisons), metric_name(comparisons[0].metric)
    figure = chart.new_figure(0.5 + 2.3 * len(groups))
    column = figure.subplots(len(groups), 1, sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, group in zip(column, groups, strict=True):
        if min(values) > 0 and max(values) >= 4 * min(values):
            axes.set_xscale("log")
        axes.axhspan(-least, least, color=GREY, alpha=0.13, lw=0)
        axes.axhline(0, color=GREY, lw=0.8)
        _draw(axes, group)
        chart.mark_values(axes, values, [value_text(value) for value in values])
        axes.set_ylabel(f"{metric} minus\n{chart.wrapped(rival, 24, 1)}")
    column[-1].set_xlabel(axis_title(key))
    levels = [percent(level) for level in sorted({c.level for c in comparisons if c.level})]
    bars = f"Bars are intervals at {' to '.join(levels[:1] + levels[1:][-1:])}. " if levels else ""
    note = f"{bars}The band is the margin, ±{least:g}." if least else bars
    chart.footnote(figure, note)
    caption = f"The gain in {metric} over {rival}, against {setting_name(key)}. {note}"
    caption += panels.cut(groups, lines)
    return chart.render(f"gain-by-{figure_name(key)}", caption, figure, for_papers=True)


def _draw(axes: Axes, lines: Sequence[_Gains]) -> None:
    title, labels = panels.title_and_labels(lines)
    drawn = []
    for index, line in enumerate(lines):
        points, marker = sorted(line.by_value.items()), chart.nth_marker(index)
        xs, gains = [x for x, _ in points], [c.difference for _, c in points]
        drawn += axes.plot(xs, gains, ls=chart.dashes(index), lw=1.3, **marker)
        ends = [(x, c.low, c.high) for x, c in points if c.level]
        bars = [axes.vlines(*zip(*ends, strict=True), color=marker["color"], lw=1)] if ends else []
        chart.move_aside(axes, [drawn[-1], *bars], index, len(lines))
    axes.set_title(chart.wrapped(title, 70), loc="left")
    if len(lines) > 1:
        names = [chart.wrapped(label, 24) for label in labels]
        axes.legend(drawn, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
