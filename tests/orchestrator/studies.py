"""Experiments on a made-up corpus and tiny models, and ways to run them."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace

import yaml
from typer.main import get_command

from orchestrator.cli.app import app
from orchestrator.cli.run import run_callbacks
from orchestrator.errors import InputError, StageError
from orchestrator.study.callbacks import Callback
from orchestrator.study.heartbeat import Heartbeat
from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan
from orchestrator.study.run import run_study, run_until
from tests import tiny

PROGRAM = get_command(app)  # once, since Typer takes longer over it than many commands run


def write_experiment(folder, backbone, corpus=None, **keys):
    """Keys are dotted with double underscores: `train__steps=3`."""
    tiny.write_corpus(folder / "corpus", **corpus or {})
    document = {
        "name": "tiny",
        "storage": str(folder / "runs"),
        "data": {split: f"corpus/{split}.jsonl" for split in ("train", "validation", "test")},
        "data.max_source_tokens": 48,
        "data.max_target_tokens": 16,
        "model": {"backbone": str(backbone), "feed_forward": 48, "decoder_layers": 1},
        "train": {"steps": 4, "batch_size": 4, "precision": "fp32"},
        "decode": {"beam_size": 2, "max_length": 8},
    } | {key.replace("__", "."): value for key, value in keys.items()}
    file = folder / "tiny.yaml"
    file.write_text(yaml.safe_dump(document, sort_keys=False))
    return file


def plan_of(file, *overrides, trust_code=False):
    return make_plan(load_study(file, overrides), download=False, trust_code=trust_code)


class InProcessExecutor:
    """Runs the jobs that Ray's actors and workers would, and remembers what it was asked for."""

    is_local = True

    def __init__(self, store):
        self.store, self.done = store, []

    def run(self, phase, jobs):
        for job in jobs:
            self.done += job.stages
            try:
                job.run(self.store)
            except (InputError, StageError) as error:
                yield job, error
            else:
                yield job, None

    def train(self, jobs, post_trial):
        import torch

        from orchestrator.stages.worker import train_worker

        crashes = {}
        for job in jobs:
            self.done.append(job.stage)
            evaluation = [
                replace(shard, stages=[_Recorded(stage, self.done) for stage in shard.stages])
                for shard in job.evaluation
            ]
            try:
                train_worker(replace(job, evaluation=evaluation), self.store, torch.device("cpu"))
            except StageError as error:
                crashes[job.stage.key] = str(error)
            post_trial()
        return crashes

    def work(self):
        """The number of distinct stages computed, by product."""
        products = list({stage.key: stage.product for stage in self.done}.values())
        return {product: products.count(product) for product in products}


class _Recorded:
    """Notes a stage only if the worker computes it, since it skips the shards that are stored."""

    def __init__(self, stage, done):
        self.stage, self.done, self.has_shard = stage, done, stage.has_shard

    def compute(self, store, shard):
        self.done.append(self.stage)
        self.stage.compute(store, shard)


def run_on(executor, plan):
    """Run with the callbacks of `bassline run`, but no display."""
    return run_study(plan, executor, run_callbacks(plan, Callback()))


def run_here(file, *overrides, trust_code=False):
    plan = plan_of(file, *overrides, trust_code=trust_code)
    executor = InProcessExecutor(plan.store)
    return run_on(executor, plan), executor


def fill_cache(file, *overrides, until="score"):
    plan = plan_of(file, *overrides)
    executor = InProcessExecutor(plan.store)
    run_until(plan, executor, Heartbeat(plan), until)
    return executor


def bassline(*arguments, **options):
    command = [sys.executable, "-m", "orchestrator", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=1800, **options)


def mlflow_runs(uri, name="tiny"):
    from mlflow import MlflowClient

    client = MlflowClient(uri if isinstance(uri, str) else f"sqlite:///{uri / 'mlflow.db'}")
    experiment = client.get_experiment_by_name(name)
    return client, client.search_runs([experiment.experiment_id]) if experiment else []


def command(*arguments):
    """What a command prints with --json, in this process."""
    with redirect_stdout(io.StringIO()) as printed:
        PROGRAM.main([*map(str, arguments), "--json"], standalone_mode=False)
    return json.loads(printed.getvalue())


def contents(folder):
    """The files of one set of results, without its history and its bookkeeping."""
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {
        name: file.read_bytes()
        for name, file in files.items()
        if not name.startswith(("history/", "uses.json", "written.json", "run.log", ".lock"))
    }
