"""The gain of each graph against the amount of training, in a study with `train.steps: auto`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, from_the_graph
from orchestrator.evaluation.trial_groups import headline_metric
from orchestrator.reporting import chart
from orchestrator.reporting.chart import GREY, Chart
from orchestrator.reporting.table import Number, Table

MOST_LINES = 8
_NOTE = (
    "The gain is the fall in validation loss per target token, with the first seed alone. It has "
    "no interval, and gives no verdict."
)


@dataclass(frozen=True)
class _Gains:
    system: str
    against: str
    by_steps: tuple[tuple[int, float], ...]


def _gains(results: Results) -> Iterator[_Gains]:
    for c in from_the_graph(comparisons_on(results, headline_metric(results))):
        if c.against_role == "graph" or c.confounds or c.passed_over:
            continue
        rival = dict(c.against_trials(results)[0].doublings)
        losses = c.trials(results)[0].doublings
        if by_steps := tuple((n, rival[n] - loss) for n, loss in losses if n in rival):
            yield _Gains(c.label, c.against_label, by_steps)


def gain_table(results: Results) -> Table:
    rows = [
        {"System": gains.system, "Against": gains.against}
        | {f"{steps:,} steps": Number(gain, 4, sign=True) for steps, gain in gains.by_steps}
        for gains in _gains(results)
    ]
    return Table("gain-by-steps", "Gain against the amount of training", rows, note=_NOTE)


def gain_figure(results: Results) -> Iterator[Chart]:
    lines = tuple(gains for gains in _gains(results) if len(gains.by_steps) > 1)
    if 0 < len(lines) <= MOST_LINES:
        yield chart.render_cached(_draw, lines)


def _draw(lines: Sequence[_Gains]) -> Chart:
    figure = chart.new_figure(2.6)
    axes = figure.subplots()
    for index, line in enumerate(lines):
        steps, gains = zip(*line.by_steps, strict=True)
        label = f"{line.system} over {line.against}"
        axes.plot(steps, gains, label=label, ls=chart.dashes(index), **chart.nth_marker(index))
    axes.set(xscale="log", xlabel="Training steps", ylabel="Gain in validation loss")
    ticks = sorted({steps for line in lines for steps, _ in line.by_steps})
    chart.mark_values(axes, ticks, [f"{steps:,}" for steps in ticks])
    chart.legend(figure, axes)
    axes.axhline(0, color=GREY, lw=0.8)
    return chart.render("gain-by-steps", f"Gain against the amount of training. {_NOTE}", figure)
