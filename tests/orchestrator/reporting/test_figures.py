"""What the figures show, read from Matplotlib's own objects."""

from itertools import combinations

import numpy as np
import pytest

from orchestrator.evaluation.results.points import LENGTH, OMEGA, PROPAGATION
from orchestrator.reporting import chart, curve_figures, grid_figures, run_figures
from tests.orchestrator.evaluation.studies import SWEEP, simulate


def replace_rendering(monkeypatch, render):
    """Replace `chart.render`, and keep what it returns out of the cache of figures."""
    monkeypatch.setattr(chart, "render", render)
    monkeypatch.setattr(chart, "render_cached", chart.render_cached.__wrapped__)


@pytest.fixture(autouse=True)
def unrendered(monkeypatch):
    replace_rendering(monkeypatch, lambda *parts: parts)


@pytest.fixture
def sweep():
    """Test scores rise with every setting, while validation loss is lowest elsewhere."""

    def gain(point):
        return point[LENGTH] / 400 + 10 * point[OMEGA] + point[PROPAGATION]

    results, _ = simulate({"full": gain, "shuffled": 0, "no-graph": 0}, SWEEP, seeds=2, examples=9)
    for trial in results.trials:
        point = trial.params
        loss = 2 + abs(point[LENGTH] - 800) / 4000
        loss += point.get(OMEGA, 1) / 10 + point.get(PROPAGATION, 3) / 100
        trial.training.validation = [(100, loss + 1), (300, loss), (400, 9 - loss)]
    return results


def data_lines(axes):
    return [line for line in axes.lines if line.get_transform() is axes.transData]


def test_every_curve_of_a_sweep_is_named_and_has_its_own_marker(sweep):
    [(name, _, figure)] = curve_figures.validation(sweep)
    names = set()
    for axes in figure.axes:
        lines = data_lines(axes)
        assert len({line.get_marker() for line in lines}) == len(lines) == len(axes.texts)
        names |= {f"{axes.get_title('left')}, {text.get_text()}" for text in axes.texts}
        boxes = [text.get_window_extent() for text in axes.texts]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(box.x1 <= figure.bbox.x1 for box in boxes)
    assert name == "validation" and len(names) == 27
    assert {"full, length = 800, ω = 0.5, p = 2", "no-graph, length = 400"} < names


def test_validation_scores_get_a_figure_and_few_trials_a_line_each():
    results, _ = simulate({"full": 0}, seeds=2, examples=9)
    for trial in results.trials:
        scores = {"rouge1": [(1, 30), (2, 40)], "rouge2": [(1, 5), (2, 10 - trial.seed)]}
        trial.training.validation_scores = scores
    _, (name, caption, figure) = curve_figures.validation(results)
    [axes] = figure.axes
    assert name == "validation-rouge" and caption.startswith("Validation ROUGE-2")
    assert [list(line.get_ydata()) for line in data_lines(axes)] == [[5, 9], [5, 8]]
    assert [text.get_text() for text in axes.texts] == ["seed 2", "seed 1"]  # from the bottom


@pytest.mark.parametrize("draw", [run_figures.costs, run_figures.graph_sizes])
def test_no_point_is_clipped_or_hidden_by_a_tie(sweep, draw):
    [(_, _, figure)] = draw(sweep)
    figure.draw_without_rendering()
    size = 4.5 * figure.dpi / 72
    for axes in figure.axes:
        full, shuffled = axes.lines[:2]
        assert list(full.get_ydata()) == list(shuffled.get_ydata())
        points = np.vstack(
            [line.get_transform().transform(line.get_xydata()) for line in axes.lines]
        )
        assert all(axes.bbox.padded(-size / 2).contains(*point) for point in points)
        assert min(np.hypot(*(a - b)) for a, b in combinations(points, 2)) > size


def test_validation_loss_picks_the_best_length(sweep):
    [(_, caption, figure)] = grid_figures.against_settings(sweep, "rouge2")
    score, loss = (axes.lines[0].get_ydata() for axes in figure.axes)
    assert np.argmax(score) == 2 and loss == pytest.approx([2.185, 2.085, 2.285])
    assert "Best by validation loss: full at length = 800, ω = 0.5, p = 1;" in caption
    assert figure.legends[0].texts[0].get_text().startswith("full\nbest: length = 800, ω")
    assert figure.get_supxlabel().startswith("Averaged over ω, p.")
    assert [list(axes.lines[1].get_xdata()) for axes in figure.axes] == [[800], [800]]


def test_validation_loss_picks_the_best_cell_of_the_map(sweep):
    [(_, caption, figure)] = grid_figures.propagation_map(sweep, "rouge2")
    assert "full at length = 800, ω = 0.5, p = 1;" in caption
    assert [bool(axes.patches) for axes in figure.axes[:3]] == [False, True, False]
    panel = figure.axes[1]
    assert panel.get_title().endswith("best: ω = 0.5, p = 1")
    assert panel.patches[0].get_xy() == (-0.5, -0.5)
    assert panel.texts[0].get_text().endswith("(2.060)")


def test_nothing_is_best_without_losses_that_compare(sweep):
    backbones, _ = simulate({"full": 0}, {"model.backbone": ["bart", "t5"]}, examples=9)
    for trial in sweep.trials:
        trial.training = None
    drawn = [
        *grid_figures.against_settings(backbones, "rouge2"),
        *grid_figures.against_settings(sweep, "rouge2"),
        *grid_figures.propagation_map(sweep, "rouge2"),
    ]
    assert ["Best" in caption for _, caption, _ in drawn] == [False] * 3


@pytest.mark.parametrize(
    ("lowest", "best"), [(2.5, "full at length = 256, ω = 0.5."), (2.8002, None)]
)
def test_the_best_is_a_point_and_not_an_average_and_a_tie_has_none(lowest, best):
    losses = {(256, 0.5): lowest, (256, 0.9): 2.85, (512, 0.5): 3.3, (512, 0.9): 2.8}
    results, _ = simulate({"full": 0}, {LENGTH: [256, 512], OMEGA: [0.5, 0.9]}, examples=9)
    for trial in results.trials:
        trial.training.validation = [(300, losses[trial.params[LENGTH], trial.params[OMEGA]])]
    drawn = list(grid_figures.against_settings(results, "rouge2"))
    assert [figure.get_supxlabel().partition(".")[0] for *_, figure in drawn] == [
        "Averaged over ω",
        "Averaged over length",
    ]
    assert all(best in caption if best else "Best" not in caption for _, caption, _ in drawn)
