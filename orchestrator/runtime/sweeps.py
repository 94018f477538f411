"""Trainings through Ray Tune, each a Ray Train run of its own."""

import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler

from orchestrator.config.schema import AshaSettings
from orchestrator.planning.shares import Share
from orchestrator.stages.train import Train
from orchestrator.storage.store import Store


class GentleAsha(ASHAScheduler):
    """Asks a training to stop, through the store, where Tune would kill it.

    It then saves a checkpoint and frees its workers. A killed one would keep its placement group.
    """

    def __init__(self, settings: AshaSettings, trainings: Sequence[Train], store: Store) -> None:
        super().__init__(
            time_attr="step",
            metric="validation_loss",
            mode="min",
            max_t=sys.maxsize,
            grace_period=settings.grace_steps,
            reduction_factor=settings.reduction_factor,
        )
        self.notices, self.store = [training.stop_notice for training in trainings], store

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if super().on_trial_result(tune_controller, trial, result) == self.STOP:
            self.store.write(self.notices[trial.config["index"]], b"")
        return self.CONTINUE


def run_trainings(
    trainings: Sequence[Train], shares: Sequence[Share], store: Store, concurrent: int
) -> dict[str, str]:
    asha = trainings[0].asha
    # Ray's own run folders are scratch space: all that lasts goes through the store.
    with tempfile.TemporaryDirectory() as scratch:
        trial = tune.with_parameters(_trial, trainings=trainings, shares=shares, store=store)
        results = tune.Tuner(
            # A trial only waits for its workers, and must not take a processor from them.
            tune.with_resources(trial, tune.PlacementGroupFactory([{"memory": 1 << 20}])),
            param_space={"index": tune.grid_search(list(range(len(trainings))))},
            tune_config=tune.TuneConfig(
                max_concurrent_trials=concurrent,
                scheduler=asha and GentleAsha(asha, trainings, store),
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0),
        ).fit()
    return {
        trainings[result.config["index"]].key: str(result.error)
        .strip()
        .splitlines()[-1]
        .removeprefix("orchestrator.errors.StageError: ")
        for result in results
        if result.error and result.config
    }


def _trial(
    config: dict[str, int], trainings: Sequence[Train], shares: Sequence[Share], store: Store
) -> None:
    from orchestrator.runtime.trainer import run_training

    run_training(trainings[config["index"]], store, shares[config["index"]])
