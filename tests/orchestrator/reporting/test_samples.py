from orchestrator.data.example import Example
from orchestrator.evaluation.results.points import LENGTH
from orchestrator.evaluation.results.run_folder import Sampled
from orchestrator.reporting.samples import sample
from tests.orchestrator.evaluation.studies import study


def test_an_extreme_shows_the_trials_that_it_names_from_the_seed_that_gained_most():
    results = study({"full": 1, "other": 0, "no-graph": 0}, {LENGTH: [400, 800]}, examples=30)
    summaries = {trial.name: "A summary" for trial in results.trials}
    scores = {name: {"rouge2": 50 * (name == "full-800-seed2")} for name in summaries}
    shown = sample(Sampled(Example("1", ["A source"], []), summaries, scores, "gained"), results)
    assert shown.extreme == "Where full (length = 800) gained most against no-graph, over 3 seeds"
    assert [name for name, _ in shown.in_view] == [
        f"{variant}-800-seed{seed}" for seed in (2, 1, 3) for variant in ("full", "no-graph")
    ]
