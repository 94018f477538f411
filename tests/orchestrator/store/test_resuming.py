"""A run that is killed within any stage of shards resumes. tests/cluster kills real drivers."""

import shutil
from contextlib import suppress

import pytest

from tests.orchestrator.kills import killed_after
from tests.orchestrator.studies import fill_cache, plan_of, run_here

PRODUCTS = "examples", "annotations", "encoded", "predictions", "scores"


def commits(runs, product="*"):
    """Each manifest names a unique folder, so work that is done again changes it."""
    manifests = {}
    with suppress(FileNotFoundError):  # a live run prunes its checkpoints
        for file in runs.glob(f"cache/{product}/**/manifest.json"):
            if "training" not in file.parts:
                manifests[file] = file.read_bytes()
    return manifests


def are_kept(earlier, runs):
    """A shard's commit is as it was, unless its stage has since been finished and packed."""
    now = commits(runs)
    return all(
        now[file] == content if file in now else file.parents[1] / "pack/manifest.json" in now
        for file, content in earlier.items()
    )


def outcome(runs):
    trial = runs / "tiny/trials/bass"
    return [
        (trial / name).read_bytes() for name in ("predictions.jsonl", "model/model.safetensors")
    ]


@pytest.fixture
def file(experiment, monkeypatch):
    monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", 4)
    return experiment(corpus={"sizes": (8, 4, 16)})


def test_a_kill_in_each_stage_keeps_its_shards_and_changes_no_result(
    file, empty_database, tmp_path
):
    runs, kept = tmp_path / "runs", {}
    for product in PRODUCTS:
        with killed_after(2, within=f"cache/{product}") as kill:
            fill_cache(file)
        plan = plan_of(file)
        stages = [stage for stage in plan.stages() if stage.product == product]
        assert kill.struck and not all(stage.done(plan.store) for stage in stages)
        assert commits(runs, product) and are_kept(kept, runs)
        kept = commits(runs)
    run_here(file)
    assert are_kept(kept, runs)

    (unbroken := tmp_path / "unbroken").mkdir()
    shutil.copy(empty_database, unbroken)
    run_here(file, f"storage={unbroken}")
    assert outcome(runs) == outcome(unbroken)
