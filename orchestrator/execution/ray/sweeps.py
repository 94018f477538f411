"""Trainings through Ray Tune, each a Ray Train run of its own."""

import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from orchestrator.config.schema import AshaSettings
from orchestrator.execution.allocation import Allocation
from orchestrator.execution.ray.sharing import SharedStorageProbe
from orchestrator.stages.training import TrainStage
from orchestrator.storage.store import Store


class CheckpointingAsha(ASHAScheduler):
    """Asks a training to stop, through the store, where Tune would kill it.

    It then saves a checkpoint and frees its workers. A killed one would keep its placement group.
    """

    def __init__(
        self, settings: AshaSettings, trainings: Sequence[TrainStage], store: Store
    ) -> None:
        super().__init__(
            time_attr="step",
            metric="validation_loss",
            mode="min",
            max_t=sys.maxsize,
            grace_period=settings.grace_steps,
            reduction_factor=settings.reduction_factor,
        )
        self.notices, self.store = [training.stop_marker for training in trainings], store

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if super().on_trial_result(tune_controller, trial, result) == self.STOP:
            self.store.write(self.notices[trial.config["index"]], b"")
        return self.CONTINUE


def run_trainings(
    trainings: Sequence[TrainStage],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
    concurrent: int,
) -> dict[str, str]:
    asha = trainings[0].asha
    # A trial only waits for its workers: it takes no processor, and outlives their nodes.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    place = tune.PlacementGroupFactory([{"memory": 1 << 20}], bundle_label_selector=[here])
    trial = tune.with_parameters(_trial, trainings=trainings, allocations=allocations, probe=probe)
    # Ray's own run folders are scratch space: all that lasts goes through the store.
    with tempfile.TemporaryDirectory() as scratch:
        results = tune.Tuner(
            tune.with_resources(trial, place),
            param_space={"index": tune.grid_search(list(range(len(trainings))))},
            tune_config=tune.TuneConfig(
                max_concurrent_trials=concurrent,
                reuse_actors=True,
                scheduler=asha and CheckpointingAsha(asha, trainings, probe.store),
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0),
        ).fit()
    failed = [result for result in results if result.error and result.config]
    return {trainings[result.config["index"]].key: _last_line(result.error) for result in failed}


def _last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1].removeprefix("orchestrator.errors.StageError: ")


def _trial(
    config: dict[str, int],
    trainings: Sequence[TrainStage],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
) -> None:
    from orchestrator.execution.ray.trainer import run_training

    run_training(trainings[config["index"]], probe, allocations[config["index"]])
