"""The distinct trials of a study, and every stage that they need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from orchestrator.backbones import Backbone, find_backbone
from orchestrator.config.schema import Experiment
from orchestrator.config.study import Study
from orchestrator.config.typed import Configured
from orchestrator.errors import InputError
from orchestrator.planning.essentials import essential_augmentation, essential_model, prompt_for
from orchestrator.planning.fit import check_fit
from orchestrator.planning.reads import Reads
from orchestrator.planning.trials import Trial, check_system_names, name_trials
from orchestrator.recipes import recipe_for
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.cut import Cut
from orchestrator.stages.encode import Encode, Graphing
from orchestrator.stages.frames import Define, FindFrames
from orchestrator.stages.predict import Baseline, Decode, Imported, Predict
from orchestrator.stages.read import Read
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Stage
from orchestrator.stages.train import Train
from orchestrator.storage.store import Store


@dataclass(frozen=True)
class Plan:
    study: Study
    trials: list[Trial]
    baselines: dict[str, dict[str, Score]]  # by name, then by split
    reads: dict[str, Read]  # of the first trial, by split

    @property
    def experiment(self) -> Experiment:
        return self.study.shared.experiment

    @property
    def store(self) -> Store:
        return Store(self.experiment.storage)

    def stages(self) -> list[Stage]:
        """Each distinct stage once, after its inputs."""
        found: dict[str, Stage] = {}

        def visit(stage: Stage) -> None:
            if stage.key not in found:
                for earlier in stage.inputs():
                    visit(earlier)
                found[stage.key] = stage

        for scores in [*(trial.scores for trial in self.trials), *self.baselines.values()]:
            for score in scores.values():
                visit(score)
        return list(found.values())


def make_plan(study: Study, *, download: bool) -> Plan:
    """Checks that all files are there. Without `download`, a backbone may stay unknown."""
    reads = Reads()
    for _, run in study.runs:  # a missing file is told before any download
        reads.of(run)
    backbones = cache(partial(find_backbone, download=download))
    trials: dict[str, Trial] = {}
    for cell, run in study.runs:
        trial = _trial(run, reads.of(run), backbones)
        cells = trials.setdefault(trial.key, trial).cells
        if cell not in cells:
            cells.append(cell)
    name_trials(list(trials.values()))
    check_system_names(list(trials.values()), study.shared)

    tested = {
        tuple((score.split.key, score.protocol) for score in t.scores.values())
        for t in trials.values()
    }
    if len(tested) > 1:
        raise InputError(
            f"{study.shared.file}: trials can be compared only on the same test sets. Sweep no key "
            "that changes them; to vary the amount of training data, sweep data.train.limit."
        )
    first = study.runs[0][1]
    splits = reads.of(first)
    return Plan(study, list(trials.values()), _baselines(first, splits), splits)


def _trial(run: Configured, reads: dict[str, Read], backbones: Callable[[str], Backbone]) -> Trial:
    experiment = run.experiment
    data, model = experiment.data, experiment.model
    with run.blaming("model.backbone"):
        backbone = backbones(model.backbone)
    check_fit(run, backbone)
    stops_early = experiment.train.patience or experiment.sweep.early_stopping != "none"
    if stops_early and "validation" not in reads:
        raise InputError(f"{run.origin('data')}: stopping early needs data.validation.")
    prompt = prompt_for(model, backbone)
    cut = Cut(backbone, data.max_source_tokens, prompt, even=data.truncation == "even")

    with run.blaming("graph"):
        recipe = recipe_for(model.kind, experiment.graph)
    with run.blaming("model.definition_encoder"):
        definitions = Define(backbones(model.definition_encoder)) if model.kind == "dgabs" else None

    def encoded(read: Read) -> Encode:
        if recipe is None:
            return Encode(read, cut, data.max_target_tokens, None)
        parses = Annotate(read, recipe.parser, cut, experiment.resources.annotate.timeout_seconds)
        frames = FindFrames(parses, recipe.frame_parser) if recipe.frame_parser else None
        return Encode(read, cut, data.max_target_tokens, Graphing(recipe, parses, frames))

    train = Train(
        encoded(reads["train"]),
        encoded(reads["validation"]) if "validation" in reads else None,
        definitions,
        essential_model(experiment, backbone),
        essential_augmentation(experiment),
        experiment.train,
        experiment.seed,
        experiment.sweep.asha if experiment.sweep.early_stopping == "asha" else None,
        experiment.resources.scatter,
    )
    scores = _scored(
        experiment, reads, lambda read: Decode(train, encoded(read), experiment.decode)
    )
    return Trial(run, [], train, scores)


def _baselines(run: Configured, reads: dict[str, Read]) -> dict[str, dict[str, Score]]:
    experiment, evaluate = run.experiment, run.experiment.evaluate
    words = evaluate.baseline_words or reads["train"]
    found: dict[str, dict[str, Score]] = {
        name: _scored(experiment, reads, partial(Baseline, name, words=words))
        for name in evaluate.baselines
    }
    for other, path in evaluate.predictions.items():
        if not Path(path).is_file():
            raise InputError(
                f"{run.origin(f'evaluate.predictions.{other}')}: {path} is not a file."
            )
        found[other] = _scored(experiment, {"test": reads["test"]}, partial(Imported, path))
    return found


def _scored(
    experiment: Experiment, reads: dict[str, Read], predict: Callable[[Read], Predict]
) -> dict[str, Score]:
    data, metrics = experiment.data, tuple(sorted(set(experiment.evaluate.metrics)))
    tests = {"test": data.test} | {f"tests.{name}": test for name, test in data.tests.items()}
    return {
        name: Score(predict(reads[name]), metrics, test.protocol)
        for name, test in tests.items()
        if name in reads
    }
