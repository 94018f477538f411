"""`bassline run` of `size` finished trials with 67,000 test examples each, MLflow included.

It then publishes one more trial among them, as a sweep does each time that one ends.
"""

import io
import os
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from benchmarks import Row
from benchmarks.growth.sweeps import (
    DISTINCT_RESULTS,
    plan_of,
    store_data,
    store_results,
    write_study,
)
from orchestrator.cli.run import run
from orchestrator.reporting.folder import ReportWriter
from orchestrator.stages.read import SHARD_EXAMPLES
from orchestrator.study.collecting.collect import collect
from orchestrator.study.collecting.score_files import score_files
from orchestrator.study.publishing.publish import publish

TEST_EXAMPLES = 67_000


def prepare(folder: Path, size: int) -> None:
    plan = write_study(folder, size, TEST_EXAMPLES)
    store, trials = plan.store, plan.trials
    store_data(plan, SHARD_EXAMPLES)
    store_results(plan, trials[:DISTINCT_RESULTS])
    for number, trial in enumerate(trials[:DISTINCT_RESULTS]):
        # Trials with the same scores share these files too, which saves minutes and gigabytes.
        for name, content in score_files(trial.scores["test"], store).items():
            for sharing in trials[number::DISTINCT_RESULTS] if name.endswith(".jsonl") else ():
                target = Path(store.path(f"study/trials/{sharing.name}/{name}"))
                if sharing is trial:
                    content.write(store, f"study/trials/{trial.name}/{name}")
                else:
                    target.parent.mkdir(exist_ok=True)
                    os.link(store.path(f"study/trials/{trial.name}/{name}"), target)
    store_results(plan, trials)
    _run(folder)


def work(folder: Path, size: int) -> Row:
    _run(folder)
    rerun_seconds = time.process_time()
    plan = plan_of(folder)
    last = plan.trials[-1]
    # Leave the store as the trial before the last would.
    collect(replace(plan, trials=plan.trials[:-1]), {}, full_plan=plan)
    plan.store.remove(f"{last.scores['test'].folder}/digest")
    plan.store.remove(f"study/trials/{last.name}")
    plan.store.refresh([last.scores["test"].folder])
    started = time.process_time()
    publish(plan, collect(plan, {}, full_plan=plan), ReportWriter())
    return {
        "rerun_cpu_seconds": rerun_seconds,
        "publish_cpu_seconds": time.process_time() - started,
        "files_in_cache": len(plan.store.files("cache")),
    }


def _run(folder: Path) -> None:
    with redirect_stdout(io.StringIO()):
        run(folder / "study.yaml")
