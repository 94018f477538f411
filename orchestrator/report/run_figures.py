"""Figures of how the trials ran. Each function yields nothing when its data is missing."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orchestrator.analysis.names import LENGTH
from orchestrator.report import chart
from orchestrator.report.chart import WIDTH, Chart
from orchestrator.report.run_tables import graph_inputs
from orchestrator.results.schema import Results, Training

_LENGTH_LABEL = "Input length (tokens)"


def validation(results: Results) -> Iterator[Chart]:
    curves = [
        (trial.cells[0].variant, trial.training.validation)
        for trial in results.trials
        if trial.training and len(trial.training.validation) > 1
    ]
    if not curves:
        return
    figure = Figure((WIDTH, 2.8))
    axes, looks = figure.subplots(), chart.looks(results)
    few = len(curves) <= 6
    for variant, curve in curves:
        look = looks[variant] if few and len(curve) <= 12 else {"color": looks[variant]["color"]}
        axes.plot(*zip(*curve, strict=True), label=variant, lw=1.5 if few else 0.7, **look)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Step", ylabel="Validation loss")
    chart.legend(figure, axes)
    yield chart.render("validation", "Validation loss per target token, a line per trial.", figure)


def graph_sizes(results: Results) -> Iterator[Chart]:
    sizes = [each for each in graph_inputs(results) if each.length]
    lengths = sorted({each.length or 0 for each in sizes})
    if len(lengths) < 2:
        return
    figure = Figure((WIDTH, 2.6))
    panels, looks = figure.subplots(1, 2, sharey=True), chart.looks(results)
    for axes, name in zip(panels, ("nodes", "edges"), strict=True):
        # Variants that read the same graphs would hide each other: the first stands for them.
        for variant in dict.fromkeys(each.variants[0] for each in sizes):
            points = [(e.length, e.mean(name) or 0) for e in sizes if variant in e.variants]
            axes.plot(*zip(*points, strict=True), label=variant, **looks[variant])
        axes.set(xlabel=_LENGTH_LABEL, title=f"{name.capitalize()} per source", xticks=lengths)
    panels[0].set_ylim(bottom=0)
    chart.legend(figure, panels[0])
    yield chart.render("graph-size", "Mean graph size against input length.", figure)


def costs(results: Results) -> Iterator[Chart]:
    runs: dict[str, dict[int, list[Training]]] = defaultdict(lambda: defaultdict(list))
    for trial in results.trials:
        if trial.training and trial.training.steps and trial.params.get(LENGTH):
            runs[trial.cells[0].variant][trial.params[LENGTH]].append(trial.training)
    lengths = sorted({length for by_length in runs.values() for length in by_length})
    if len(lengths) < 2:
        return
    figure = Figure((WIDTH, 2.6))
    (time, memory), looks = figure.subplots(1, 2), chart.looks(results)
    for variant, by_length in runs.items():
        own = sorted(by_length)
        seconds = [fmean(run.seconds / run.steps for run in by_length[n]) for n in own]
        gigabytes = [fmean(run.peak_memory_mb / 1000 for run in by_length[n]) for n in own]
        time.plot(own, seconds, label=variant, **looks[variant])
        memory.plot(own, gigabytes, **looks[variant])
    for axes, title in ((time, "Seconds per step"), (memory, "Peak memory (GB)")):
        axes.set(xlabel=_LENGTH_LABEL, title=title, xticks=lengths, ylim=(0, None))
    chart.legend(figure, time)
    yield chart.render("cost", "The cost of training against input length.", figure)
