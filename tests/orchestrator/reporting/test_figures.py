"""What the figures show, read from Matplotlib's own objects."""

from itertools import combinations

import numpy as np
import pytest

from orchestrator.evaluation.results.points import LENGTH, OMEGA, PROPAGATION
from orchestrator.evaluation.rule.main_comparisons import comparisons_on
from orchestrator.reporting import chart, curve_figures, gain_figures, grid_figures, run_figures
from tests.orchestrator.evaluation.studies import SWEEP, simulate, study


def replace_rendering(monkeypatch, render):
    """Replace `chart.render`, and keep what it returns out of the cache of figures."""
    monkeypatch.setattr(chart, "render", lambda *parts, for_papers=False: render(*parts))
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
    _, (name, _, figure) = curve_figures.validation(sweep)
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


@pytest.mark.parametrize("is_frozen", [False, True])
def test_each_arm_is_drawn_against_its_own_seed_and_length_without_a_graph(is_frozen):
    results, _ = simulate({"full": 0, "positive": 0, "no-graph": 0}, {LENGTH: [400, 800]}, seeds=4)
    gains = {"graph": 0.01, "positive": 0.5, "no-graph": 0}
    for trial in results.trials:
        length = trial.params[LENGTH]
        loss = 3 - length / 1000 + (0 if is_frozen else trial.seed / 10)
        gain = gains[trial.role] * length / 400
        trial.training.validation = [(100, loss - gain), (300, loss - 2 * gain)]
        if is_frozen and trial.role == "no-graph":
            trial.is_base, trial.training.validation = True, [(300, loss)]
    (name, _, figure), _ = curve_figures.validation(results)
    drawn = {
        axes.get_title("left"): [line.get_ydata() for line in data_lines(axes)]
        for axes in figure.axes
    }
    assert name == "validation-difference" and list(drawn) == ["full", "positive"]
    np.testing.assert_allclose(drawn["full"], [[-0.01, -0.02], [-0.02, -0.04]])
    np.testing.assert_allclose(drawn["positive"], [[-0.5, -1], [-1, -2]])


def test_the_gain_against_length_has_a_line_for_each_omega_with_the_stored_intervals():
    effects = {"full": lambda point: point[OMEGA] * point[LENGTH] / 400, "no-graph": 0}
    results = study(effects, {LENGTH: [400, 800, 1600], OMEGA: [0.5, 1.0]})
    (name, caption, figure), (other, *_) = gain_figures.against_settings(results, "rouge2")
    [axes] = figure.axes
    assert (name, other) == ("gain-by-length", "gain-by-model-omega")
    assert [text.get_text() for text in axes.get_legend().texts] == ["ω = 0.5", "ω = 1"]
    for line, bars, omega in zip(axes.lines[1:], axes.collections, (0.5, 1), strict=True):
        assert line.get_ydata() == pytest.approx([omega, 2 * omega, 4 * omega], abs=0.1)
        stored = [c for c in comparisons_on(results, "rouge2") if c.point[OMEGA] == omega]
        assert [list(bar[:, 1]) for bar in bars.get_segments()] == [[c.low, c.high] for c in stored]
    assert "Bars are intervals at" in caption


def test_a_point_that_ignores_omega_is_on_the_line_of_each_omega():
    results = study({"full": 1, "no-graph": 0}, {OMEGA: [0.5, 1.0], PROPAGATION: [0, 2]})
    for comparison in results.comparisons:
        if comparison.point[PROPAGATION] == 0:
            comparison.point.pop(OMEGA, None)
    _, (_, _, figure) = gain_figures.against_settings(results, "rouge2")
    [axes] = figure.axes
    assert [text.get_text() for text in axes.get_legend().texts] == ["ω = 0.5", "ω = 1"]
    assert [list(line.get_xdata()) for line in axes.lines[1:]] == [[0, 2], [0, 2]]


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
