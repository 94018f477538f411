"""The program itself, with the real Ray where there is work to do."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from orchestrator import InputError, run_experiment
from tests.orchestrator.studies import bassline, fill_cache, mlflow_runs, plan_of

IMPORTS = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}


def heavy_imports(finished):
    names = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "typer" in names
    return names & {"torch", "transformers", "ray", "spacy"}


def test_a_sweep_on_ray(experiment, tmp_path):
    """Two workers, two parser actors, a trial that ASHA stops, and then a rerun."""
    variants = {
        "full": {"train.workers": 2, "train.pretrained.learning_rate": 0.01},
        "idle": {"model.kind": "seq2seq", "train.pretrained.learning_rate": 0, "train.steps": 9999},
    }
    sweep = {"variants": variants, "early_stopping": "asha", "asha": {"grace_steps": 10}}
    file = experiment(
        corpus={"sizes": (140, 6, 8)},
        sweep=sweep,
        train__steps=20,
        train__validate_every=10,
        resources={"concurrent_trials": 1, "annotate": {"actors": 2}},
    )
    finished = bassline("run", file, "--json")
    assert finished.returncode == 0, finished.stderr
    full, idle = json.loads(finished.stdout)["trials"]
    assert (full["status"], full["training"]["workers"]) == ("done", 2)
    assert idle["status"] == "stopped" and 10 <= idle["training"]["steps"] < 9999
    assert not Path(idle["path"], "model").exists()
    assert "Ray" not in finished.stderr and "Ray" in (tmp_path / "runs/tiny/run.log").read_text()

    again = bassline("run", file, env=IMPORTS)
    log = (tmp_path / "runs/tiny/run.log").read_text()
    assert not heavy_imports(again) and "import time" in log
    assert not {"torch", "ray"} & {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "ROUGE-1" in again.stdout and again.stdout.strip().endswith("report.html")
    statuses = [(run.info.run_name, run.info.status) for run in mlflow_runs(tmp_path / "runs")[1]]
    assert sorted(statuses) == [("full", "FINISHED"), ("idle", "KILLED"), ("tiny", "FINISHED")]
    assert list(run_experiment(file)["status"]) == ["done", "stopped", "done"]

    shared, alone = plan_of(file), plan_of(file, f"storage={tmp_path / 'alone'}")
    fill_cache(file, f"storage={alone.store.location}", until="encode")
    for shard in range(2):
        graphs = [
            [
                vars(example.graph)
                for example in plan.trials[0].train.data.encoded(plan.store, shard)
            ]
            for plan in (shared, alone)
        ]
        np.testing.assert_equal(*graphs)


def test_a_screen_and_an_export_on_ray(experiment):
    """Two workers share a frozen encoder's states, and go on from a shorter training."""
    keys = {"model__freeze": True, "graph__builder": "sentences", "train__schedule": "wsd"}
    file = experiment(sweep={"base": {}}, evaluate__primary_metric="log_likelihood", **keys)
    fill_cache(file, "train.steps=5", "sweep.base.train.steps=4")
    longer = "train.steps=10", "train.workers=2", "sweep.base.train={steps: 4, workers: 1}"
    finished = bassline("run", file, *longer, "--json")
    assert finished.returncode == 0, finished.stderr
    [trial] = json.loads(finished.stdout)["trials"]
    assert (trial["training"]["workers"], trial["training"]["first_step"]) == (2, 5)
    assert trial["metrics"]["log_likelihood"] < 0

    exported = bassline("export", file, "--graphs")
    rows = [json.loads(line) for line in exported.stdout.splitlines()]
    assert [row["id"] for row in rows] == [f"test-{n}" for n in range(8)], exported.stderr
    assert all(row["graph"]["nodes"][0]["subwords"] for row in rows)


def test_plan_lists_the_trials_and_imports_nothing_heavy(experiment):
    file = experiment(sweep={"variants": {"bass": {}, "dgabs": {"model.kind": "dgabs"}}})
    finished = bassline("plan", file, "--json", env=IMPORTS)
    trials = json.loads(finished.stdout)["trials"]
    assert [(t["name"], t["cached"]) for t in trials] == [("bass", False), ("dgabs", False)]
    assert trials[0]["params"]["train.steps"] == 4 and not heavy_imports(finished)
    assert not heavy_imports(bassline("--help", env=IMPORTS))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.omgea=1", "did you mean model.omega?"),
        ("data.test=gone.jsonl", "gone.jsonl"),
        ("storage=tiny.yaml/runs", "storage: cannot write to"),
    ],
)
def test_wrong_input_is_one_line_and_status_2_before_ray_starts(experiment, override, message):
    file = experiment()
    finished = bassline("run", file, override, "--json", env=IMPORTS, cwd=file.parent)
    (error_line,) = [line for line in finished.stderr.splitlines() if "import time:" not in line]
    assert (finished.returncode, finished.stdout) == (2, "") and message in error_line
    assert not heavy_imports(finished)


def test_the_python_api_raises_what_the_command_says(experiment):
    with pytest.raises(InputError, match=r"^command line: model\.omega must be above 0"):
        run_experiment(experiment(), "model.omega=2")


def test_an_unsupported_backbone_is_refused_by_name(experiment, backbones, tmp_path):
    (folder := tmp_path / "gpt").mkdir()
    for file in backbones("bart").iterdir():
        (folder / file.name).write_bytes(file.read_bytes().replace(b'"bart"', b'"gpt2"'))
    with pytest.raises(InputError, match="is a gpt2 model, which is not supported"):
        plan_of(experiment(), f"model.backbone={folder}")
