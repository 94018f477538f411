"""Experiments on a made-up corpus and tiny models, and ways to run them."""

import json
import subprocess
import sys
from dataclasses import replace

import yaml
from typer.testing import CliRunner

from orchestrator.cli.app import app
from orchestrator.config.study import load_study
from orchestrator.errors import InputError, StageError
from orchestrator.study.plan import make_plan
from orchestrator.study.run import run_plan, run_until
from tests import tiny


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


class Here:
    """Runs the real stages in this process, and remembers what it was asked to do."""

    is_local, eager = True, False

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

    def train(self, jobs, on_end):
        """Like Ray's workers only if it is `eager`, for a report after each trial takes seconds."""
        import torch

        from orchestrator.stages.worker import train_worker

        crashes = {}
        for job in jobs:
            self.done.append(job.stage)
            job = job if self.eager else replace(job, evaluation=())
            try:
                train_worker(job, self.store, torch.device("cpu"), lambda step, loss: None)
            except StageError as error:
                crashes[job.stage.key] = str(error)
            if self.eager:
                on_end()
        return crashes

    def work(self):
        """The number of distinct stages computed, by product."""
        products = list({stage.key: stage.product for stage in self.done}.values())
        return {product: products.count(product) for product in products}


def run_here(file, *overrides, trust_code=False):
    plan = plan_of(file, *overrides, trust_code=trust_code)
    executor = Here(plan.store)
    return run_plan(plan, executor, lambda *_: None), executor


def fill_cache(file, *overrides, until="score"):
    plan = plan_of(file, *overrides)
    executor = Here(plan.store)
    run_until(plan, executor, lambda *_: None, until)
    return executor


def bassline(*arguments, **options):
    command = [sys.executable, "-m", "orchestrator", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=1800, **options)


def mlflow_runs(uri, name="tiny"):
    from mlflow import MlflowClient

    client = MlflowClient(uri if isinstance(uri, str) else f"sqlite:///{uri / 'mlflow.db'}")
    found = client.get_experiment_by_name(name)
    return client, client.search_runs([found.experiment_id]) if found else []


def command(*arguments):
    """What a command prints with --json, in this process."""
    ended = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(ended.stdout)


def contents(folder):
    """The files of one set of results, without its history and its bookkeeping."""
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {
        name: file.read_bytes()
        for name, file in files.items()
        if not name.startswith(("history/", "uses.json", "written.json", "run.log", ".lock"))
    }
