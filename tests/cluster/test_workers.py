"""The process that Tune gives one trial after another."""

import json
import os
import shutil

import torch

from tests.orchestrator.studies import fill_cache, run_here

# In a worker, each step leaves a line in the log. Seed 2 raises, and seed 4 dies once.
OBSERVED = """
import json, os, threading
from pathlib import Path
from nets import Seq2Seq

class Observed(Seq2Seq):
    def loss(self, *arguments):
        if "RAY_JOB_ID" in os.environ:
            threads = [thread.name for thread in threading.enumerate()]
            line = dict(seed=self.seed, pid=os.getpid(), nice=os.nice(0), threads=threads)
            with open({log!r}, "a") as log:
                print(json.dumps(line), file=log)
            if self.seed == 2:
                raise ValueError("a fault of the user's")
            if self.seed == 4 and not (marker := Path({log!r} + ".died")).exists():
                marker.touch()
                os._exit(1)
        return super().loss(*arguments)
"""


def weights(runs):
    files = runs.glob("tiny/trials/*/model/model.safetensors")
    return {file.parents[1].name: file.read_bytes() for file in files}


def test_a_reused_worker_has_its_settings_outlasts_faults_and_changes_no_weights(
    running, experiment, tmp_path, monkeypatch
):
    log, runs = tmp_path / "steps.jsonl", tmp_path / "runs"
    (tmp_path / "observed.py").write_text(OBSERVED.format(log=str(log)))
    variants = {"plain": {"model.kind": "seq2seq"}, "own": {"model.kind": "observed.py:Observed"}}
    file = experiment(sweep={"variants": variants, "seeds": [1, 2, 3, 4]})
    fill_cache(file, until="encode")
    unshared = shutil.copytree(runs, tmp_path / "unshared")
    driver = running.run(file, "--trust-code", "resources.concurrent_trials=1")
    assert driver.wait(600) == 1 and "1 of 8 trials failed" in driver.output()

    steps = [json.loads(line) for line in log.read_text().splitlines()]
    pids = {step["seed"]: step["pid"] for step in steps}
    assert pids[1] == pids[2] == pids[3] != pids[4]
    assert {step["nice"] for step in steps} == {os.nice(0)}
    assert all("openmp-load-monitor" in step["threads"] for step in steps)

    class NoDryRuns(set):
        def add(self, design):
            """Forget it, as a new process would."""

    monkeypatch.setattr("orchestrator.stages.train._DRY_RUNS", NoDryRuns())
    torch.set_num_threads(1)  # as the worker has
    run_here(file, f"storage={unshared}", "sweep.seeds=[4, 3, 2, 1]", trust_code=True)
    assert len(weights(runs)) == 7 and weights(runs).items() <= weights(unshared).items()
