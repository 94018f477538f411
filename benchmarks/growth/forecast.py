"""The forecast for 300 trials on a test set of `size` patents in one `.gz`."""

from pathlib import Path

import yaml

from benchmarks import Row
from benchmarks.growth.prose import write_patents
from orchestrator.study.forecast.stage_costs import GB, Costs
from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan

TRIALS = 300


def prepare(folder: Path, size: int) -> None:
    write_patents(folder / "train.jsonl", 10)
    write_patents(folder / "test.jsonl.gz", size)
    experiment = {
        "storage": str(folder / "runs"),
        "data": {"train": "train.jsonl", "test": "test.jsonl.gz"},
        "model": {"kind": "seq2seq"},
        "sweep": {"seeds": list(range(TRIALS))},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(experiment))


def work(folder: Path, size: int) -> Row:
    plan = make_plan(load_study(folder / "study.yaml", []), download=False)
    costs = Costs(plan.store)
    disk = sum(
        costs.of(stage).disk for stage in plan.stages() if stage.phase in ("decode", "score")
    )
    counted = costs.sizes(plan.trials[0].scores["test"].split).examples
    return {"examples_counted": counted, "predictions_and_scores_gb": disk / GB}
