"""Figures of graph size and training cost. Each function yields nothing without its data."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from matplotlib.axes import Axes

from orchestrator.evaluation.results.points import LENGTH
from orchestrator.evaluation.results.schema import Results, Training
from orchestrator.reporting import chart
from orchestrator.reporting.chart import SHIFT_NOTE, Chart
from orchestrator.reporting.run_tables import graph_inputs


def graph_sizes(results: Results) -> Iterator[Chart]:
    inputs = [encoded for encoded in graph_inputs(results) if encoded.length]
    lengths = sorted({encoded.length or 0 for encoded in inputs})
    if len(lengths) < 2:
        return
    figure = chart.new_figure(2.6)
    panels = figure.subplots(1, 2)
    for axes, name in zip(panels, ("nodes", "edges"), strict=True):
        for variant in dict.fromkeys(variant for encoded in inputs for variant in encoded.variants):
            of_variant = [encoded for encoded in inputs if variant in encoded.variants]
            means = [encoded.mean(name) or 0 for encoded in of_variant]
            chart.plot_variant(
                axes, results, variant, [encoded.length or 0 for encoded in of_variant], means
            )
        _finish(axes, f"{name.capitalize()} per source", lengths)
    chart.legend(figure, panels[0])
    yield chart.render("graph-size", f"Mean graph size against input length.{SHIFT_NOTE}", figure)


def costs(results: Results) -> Iterator[Chart]:
    runs: dict[str, dict[int, list[Training]]] = defaultdict(lambda: defaultdict(list))
    for trial in results.trials:
        is_trained = trial.training and trial.training.steps and not trial.is_base
        if trial.training and is_trained and trial.params.get(LENGTH):
            runs[trial.cells[0].variant][trial.params[LENGTH]].append(trial.training)
    lengths = sorted({length for by_length in runs.values() for length in by_length})
    if len(lengths) < 2:
        return
    figure = chart.new_figure(2.6)
    time, memory = figure.subplots(1, 2)
    for variant, by_length in runs.items():
        trained_lengths = sorted(by_length)
        seconds = [
            fmean(run.seconds / run.steps for run in by_length[length])
            for length in trained_lengths
        ]
        gigabytes = [
            fmean(run.peak_memory_mb / 1000 for run in by_length[length])
            for length in trained_lengths
        ]
        chart.plot_variant(time, results, variant, trained_lengths, seconds)
        chart.plot_variant(memory, results, variant, trained_lengths, gigabytes)
    _finish(time, "Seconds per step", lengths)
    _finish(memory, "Peak memory (GB)", lengths)
    chart.legend(figure, time)
    yield chart.render("cost", f"The cost of training against input length.{SHIFT_NOTE}", figure)


def _finish(axes: Axes, title: str, lengths: list[int]) -> None:
    """Label a panel, and scale it from zero to above its highest point."""
    axes.set(xlabel="Input length (tokens)", title=title, ylim=(0, 1.12 * axes.dataLim.ymax or 1))
    chart.mark_values(axes, lengths, [*map(str, lengths)])
