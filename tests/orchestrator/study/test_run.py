"""The shape of a run, as docs/architecture.md gives it."""

import json

import pytest

from orchestrator.study import plan as planning
from orchestrator.study.callbacks import Callback, CallbackList
from orchestrator.study.early_results import EarlyResults
from orchestrator.study.run import run_study
from tests.orchestrator.studies import InProcessExecutor, plan_of

KEYS = {"model__kind": "seq2seq", "train__steps": 1}


@pytest.mark.parametrize(("overlaps", "plans"), [(False, 1), (True, 2)])
def test_a_run_plans_again_only_if_its_data_changes_a_key(
    experiment, tmp_path, monkeypatch, overlaps, plans
):
    file, built, build_plan = experiment(**KEYS), [], planning.build_plan
    if overlaps:
        first_test = json.loads((tmp_path / "corpus/test.jsonl").read_text().splitlines()[0])
        with (tmp_path / "corpus/train.jsonl").open("a") as corpus:
            print(json.dumps(first_test), file=corpus)
    monkeypatch.setattr(planning, "build_plan", lambda *args: built.append(1) or build_plan(*args))
    draft = plan_of(file)
    (trial,) = run_study(draft, InProcessExecutor(draft.store), Callback()).trials
    assert len(built) == plans and trial.counts["train"].get("overlapping_rows", 0) == overlaps


def test_the_hooks_are_called_in_order(experiment):
    calls = []

    class Recorder(Callback):
        def pre_execute(self, plan, full_plan):
            calls.append("pre_execute")

        def pre_publish(self, plan, results):
            calls.append(f"pre_publish {len(results.trials)}")

        def on_publish(self, folder):
            calls.append(f"on_publish {folder.is_as_written('results.json')}")

        def post_publish(self, plan, results):
            calls.append(f"post_publish {results.complete}")

        def __exit__(self, *exception):
            calls.append("exit")

    draft, recorder = plan_of(experiment(**KEYS, sweep={"seeds": [1, 2]})), Recorder()
    callbacks = CallbackList([recorder, EarlyResults(recorder)])
    run_study(draft, InProcessExecutor(draft.store), callbacks)
    assert calls == [
        "pre_execute",
        *("pre_publish 1", "on_publish True", "post_publish False"),
        *("pre_publish 2", "on_publish True", "post_publish True"),
        "exit",
    ]
