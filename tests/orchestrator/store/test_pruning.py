"""`cache --prune` deletes only what bassline wrote."""

import os
import shutil

import pytest

from orchestrator.errors import InputError
from orchestrator.stages.stage import Stage
from orchestrator.store import usage
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback
from orchestrator.study.run import run_until
from tests.orchestrator.studies import (
    InProcessExecutor,
    command,
    contents,
    fill_cache,
    plan_of,
    run_here,
)

KEY = "0123456789abcdef01234567"
USERS_FILES = [
    "cache/notes.txt",
    "cache/models/bert/weights.bin",
    "cache/models/bert/upload.part",
    f"cache/models/{KEY}/weights.bin",
    f"cache/models/{KEY}/manifest.json",
    f"cache/thumbnails/{KEY}/{KEY[:12]}/a.png",
]


def write_old(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")
        os.utime(folder / name, (0, 0))


def test_a_project_with_a_cache_of_its_own(tmp_path):
    write_old(tmp_path, USERS_FILES)
    with pytest.raises(InputError, match="has no cache of bassline's"):
        command("cache", tmp_path, "--prune")
    assert sorted(contents(tmp_path)) == sorted(USERS_FILES)


def test_a_cache_that_is_shared_with_the_user(experiment, tmp_path):
    file, runs = experiment(), tmp_path / "runs"
    fill_cache(file)
    plan = plan_of(file)
    model = plan.store.entry(plan.trials[0].train.folder)
    users_files = [*USERS_FILES, f"{model.name}/notes.txt", f"{model.folder}/notes.txt"]
    scraps = [f"{model.name}/{KEY[:12]}/a.bin", f"{model.name}/manifest.json.{'0' * 32}.part"]
    write_old(runs, users_files + scraps)
    assert [entry["path"] for entry in command("cache", runs, "--prune")["pruned"]] == scraps
    shutil.rmtree(runs / "tiny")
    command("cache", runs, "--prune")
    assert sorted(contents(runs)) == sorted([*users_files, "mlflow.db"])


def test_nothing_is_pruned_while_a_claim_cannot_be_read(experiment, tmp_path):
    fill_cache(experiment(), until="read")
    (tmp_path / "runs/tiny/uses.json").write_text('{"format_version": 1, "fol')
    with pytest.raises(InputError, match="not known what tiny uses"):
        command("cache", tmp_path / "runs", "--prune")


def test_every_stages_product_can_be_pruned():
    import orchestrator.stages.export_graphs
    import orchestrator.study.frame_tagger  # noqa: F401

    def products(kind):
        return {getattr(kind, "product", None)}.union(*map(products, kind.__subclasses__()))

    assert products(Stage) - {None} == set(usage.PRODUCTS) - {
        "training",
        "doublings",
        "frame-models",
        "searches",
        "status",
    }


def test_a_live_run_keeps_its_data_when_another_of_its_name_ends(experiment, tmp_path):
    file, pruned = experiment(model__kind="seq2seq"), []
    long = plan_of(file, "data.max_source_tokens=32", "data.train.limit=20")

    class Overtaken(InProcessExecutor):
        def train(self, jobs, post_trial):
            run_here(file)
            pruned.extend(command("cache", tmp_path / "runs", "--prune")["pruned"])
            return super().train(jobs, post_trial)

    run_until(long, Overtaken(long.store), Callback(), "score")
    pruned += command("cache", tmp_path / "runs", "--prune")["pruned"]
    assert pruned == [] and long.trials[0].is_done(Store(long.store.location))
    run_here(file)
    assert command("cache", tmp_path / "runs", "--prune")["pruned"]


def test_a_dead_runs_lease_runs_out(experiment, tmp_path):
    fill_cache(experiment(), until="read")
    plan = plan_of(experiment())
    usage.Lease(plan.store, "tiny").add([plan.trials[0].train.data.read.folder])
    shutil.rmtree(tmp_path / "runs/tiny")
    assert len(command("cache", tmp_path / "runs", "--prune")["pruned"]) == 2
    (lease,) = (tmp_path / "runs").rglob("lease-*")
    os.utime(lease, (0, 0))
    command("cache", tmp_path / "runs", "--prune")
    assert sorted(contents(tmp_path / "runs")) == ["mlflow.db"]
