"""Figures of how the trials ran. Each function yields nothing when its data is missing."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from matplotlib.axes import Axes

from orchestrator.evaluation.labels import LENGTH
from orchestrator.evaluation.results.schema import Results, Training
from orchestrator.reporting import chart
from orchestrator.reporting.chart import MOVED, Chart
from orchestrator.reporting.run_tables import graph_inputs


def graph_sizes(results: Results) -> Iterator[Chart]:
    sizes = [each for each in graph_inputs(results) if each.length]
    lengths = sorted({each.length or 0 for each in sizes})
    if len(lengths) < 2:
        return
    figure = chart.new_figure(2.6)
    panels = figure.subplots(1, 2)
    for axes, name in zip(panels, ("nodes", "edges"), strict=True):
        for variant in dict.fromkeys(variant for each in sizes for variant in each.variants):
            own = [each for each in sizes if variant in each.variants]
            means = [each.mean(name) or 0 for each in own]
            chart.plot_variant(axes, results, variant, [each.length or 0 for each in own], means)
        _finish(axes, f"{name.capitalize()} per source", lengths)
    chart.legend(figure, panels[0])
    yield chart.render("graph-size", f"Mean graph size against input length.{MOVED}", figure)


def costs(results: Results) -> Iterator[Chart]:
    runs: dict[str, dict[int, list[Training]]] = defaultdict(lambda: defaultdict(list))
    for trial in results.trials:
        if trial.training and trial.training.steps and trial.params.get(LENGTH):
            runs[trial.cells[0].variant][trial.params[LENGTH]].append(trial.training)
    lengths = sorted({length for by_length in runs.values() for length in by_length})
    if len(lengths) < 2:
        return
    figure = chart.new_figure(2.6)
    time, memory = figure.subplots(1, 2)
    for variant, by_length in runs.items():
        own = sorted(by_length)
        seconds = [fmean(run.seconds / run.steps for run in by_length[n]) for n in own]
        gigabytes = [fmean(run.peak_memory_mb / 1000 for run in by_length[n]) for n in own]
        chart.plot_variant(time, results, variant, own, seconds)
        chart.plot_variant(memory, results, variant, own, gigabytes)
    _finish(time, "Seconds per step", lengths)
    _finish(memory, "Peak memory (GB)", lengths)
    chart.legend(figure, time)
    yield chart.render("cost", f"The cost of training against input length.{MOVED}", figure)


def _finish(axes: Axes, title: str, lengths: list[int]) -> None:
    """Label a panel, and scale it from zero to above its highest point."""
    axes.set(xlabel="Input length (tokens)", title=title, ylim=(0, 1.12 * axes.dataLim.ymax or 1))
    chart.mark_values(axes, lengths, [*map(str, lengths)])
