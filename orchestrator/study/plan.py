"""The distinct trials of a study, and every stage that they need."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orchestrator.components.hub_models import Pretrained
from orchestrator.config.schema import Experiment
from orchestrator.config.study import Study
from orchestrator.config.sweep import Cell
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import SearchResult
from orchestrator.migrations.trainings import with_earlier_start
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.encode import Encode, GraphInputs
from orchestrator.stages.imported import Imported
from orchestrator.stages.parse_frames import EncodeDefinitions, ParseFrames
from orchestrator.stages.predict import Baseline, Decode, Predict
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.read import Read
from orchestrator.stages.read_columns import ReadColumn, ReadGraphs
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Stage, with_inputs
from orchestrator.stages.train import Train, sampled_shards
from orchestrator.stages.truncation import Truncation
from orchestrator.store.cache_store import Store
from orchestrator.study.backbone_code import adopt_backbone_code
from orchestrator.study.cost_sweeps import unmeasured, with_own_costs
from orchestrator.study.inputs import Inputs
from orchestrator.study.model_settings import (
    canonical_augmentation,
    canonical_model,
    check_fit,
    prompt_for,
)
from orchestrator.study.moved_inputs import follow_moved_inputs
from orchestrator.study.prepare import DataCheck, Reads
from orchestrator.study.trials import Trial, check_system_names, name_trials


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    trials: list[Trial]
    baselines: dict[str, dict[str, Score]]  # by name, then by split
    check: DataCheck | None = None  # if its keys hold what the store can tell
    # By variant, the settings that tuning chose and the search that led to them.
    tuning: dict[str, tuple[dict[str, Any], SearchResult]] = field(default_factory=dict)

    @property
    def study(self) -> Study:
        return self.inputs.study

    @property
    def experiment(self) -> Experiment:
        return self.study.shared.experiment

    @property
    def store(self) -> Store:
        return self.inputs.store

    def stages(self) -> list[Stage]:
        """List each distinct stage once, after its inputs."""
        systems = [*(trial.scores for trial in self.trials), *self.baselines.values()]
        scores = [score for scores in systems for score in scores.values()]
        return with_inputs([*scores, *self.columns()])

    def columns(self) -> list[ReadColumn]:
        """List the stages that read the columns of `evaluate.slices`."""
        names = dict.fromkeys(self.experiment.evaluate.slices)
        return [ReadColumn(t.scores["test"].split, n) for t in self.trials[:1] for n in names]

    def as_stored(self, *, preview: bool = False) -> "Plan":
        """Plan again, with the things in a key that only stored stages can tell.

        They are the training examples that a test set has too, markup in the sources, the gaps in
        the parses, validation shards that are left out, and what an earlier version misread. A plan
        that is made before those stages have run assumes that there are none, but with `preview`
        it reads new splits for the first.
        """
        check = DataCheck(self.store, preview=preview)
        return replace(_Planner(self.inputs, check).plan(), tuning=self.tuning)

    def with_runs(self, runs: list[tuple[Cell, ResolvedConfig]]) -> "Plan":
        """Plan other trials on the same inputs."""
        inputs = copy(self.inputs)
        inputs.study = replace(self.study, runs=runs)
        return _Planner(inputs, self.check).plan()

    def with_seeds(self, count: Callable[[Trial], int]) -> "Plan":
        """Keep the trials that are among the first `count` seeds."""
        first = self.experiment.seed
        kept = [own for own in self.trials if own.train.seed - first < count(own)]
        return replace(self, trials=with_earlier_start(kept, self.store))

    def warnings(self) -> list[str]:
        """List what is amiss in each trial's data, and what the sweep cannot show."""
        check, seen = self.check or DataCheck(self.store), set[tuple]()
        found: dict[str, str] = {}
        for trial in self.trials:
            run, splits = trial.configured, check.corrected(self.inputs.splits(trial.configured))
            label = f"{trial.name}: " if seen else ""
            if (data := (*splits.values(), run.experiment.data.keep_overlap)) not in seen:
                seen.add(data)
                for text in check.warnings(run, splits):
                    found.setdefault(text, label + text)
        return [*found.values(), *unmeasured(self.study)]


def make_plan(study: Study, *, download: bool, trust_code: bool = False) -> Plan:
    """Plan a study and check its files. Without `download`, a backbone may stay unknown."""
    follow_moved_inputs(study)
    for _, run in study.runs:
        adopt_backbone_code(run, trusted=trust_code)
    return _Planner(Inputs(study, download=download), None).plan()


class _Planner:
    def __init__(self, inputs: Inputs, stored: DataCheck | None) -> None:
        self.inputs, self.stored = inputs, stored
        self.encodings: dict[str, Encode] = {}
        self.data: dict[int, tuple[Reads, tuple[int, ...]]] = {}

    def plan(self) -> Plan:
        study = self.inputs.study
        trains = [self._train(run) for _, run in study.runs]
        trains = with_own_costs(trains, self.stored.store if self.stored else None)
        trials: dict[str, Trial] = {}
        for (cell, run), train in zip(study.runs, trains, strict=True):
            trial = self._trial(run, train)
            cells = trials.setdefault(trial.key, trial).cells
            if cell not in cells:
                cells.append(cell)
        distinct = with_earlier_start(list(trials.values()), self.inputs.store)
        name_trials(
            distinct, by_seed=bool(study.design.auto_seeds or study.shared.experiment.sweep.seeds)
        )
        check_system_names(distinct, study.shared)
        tested = {tuple((s.split.key, s.protocol) for s in t.scores.values()) for t in distinct}
        if len(tested) > 1:
            raise InputError(
                f"{study.shared.file}: trials can be compared only on the same test sets. Sweep no "
                "key that changes them; to vary the amount of training data, sweep "
                "data.train.limit."
            )
        return Plan(self.inputs, distinct, self._baselines(study.runs[0][1]), self.stored)

    def _splits(self, run: ResolvedConfig) -> Reads:
        return self._data(run)[0]

    def _data(self, run: ResolvedConfig) -> tuple[Reads, tuple[int, ...]]:
        """Give the splits, and the places of the training examples to leave out."""
        if id(run) not in self.data:
            splits, left_out = self.inputs.splits(run), tuple[int, ...]()
            if self.stored:
                splits = self.stored.corrected(splits)
                splits["train"], left_out = self.stored.training_split(run, splits)
            self.data[id(run)] = splits, left_out
        return self.data[id(run)]

    def _train(self, run: ResolvedConfig) -> Train:
        experiment, model, splits = run.experiment, run.experiment.model, self._splits(run)
        with run.error_context("model.backbone"):
            backbone = self.inputs.backbone(model.backbone)
        system, definitions = self.inputs.system(run), None
        check_fit(run, system, backbone)
        stops_early = experiment.train.patience or experiment.sweep.early_stopping != "none"
        if stops_early and "validation" not in splits:
            raise InputError(f"{run.origin('data')}: stopping early needs data.validation.")
        data, prompt = experiment.data, prompt_for(model, backbone)
        cut = Truncation(backbone, data.max_source_tokens, prompt, even=data.truncation == "even")
        if system.needs_definitions:
            with run.error_context("model.definition_encoder"):
                definitions = EncodeDefinitions(self.inputs.backbone(model.definition_encoder))
                if definitions.encoder.trained or not definitions.encoder.family.encodes_alone:
                    raise InputError("it must be an encoder, such as BERT or RoBERTa.")
        held_out, sample = splits.get("validation"), None
        if self.stored and held_out and held_out.is_indexed(store := self.stored.store):
            sample = sampled_shards(held_out.sizes(store), experiment.train.validation_examples)
        return Train(
            self._encode(run, cut, "train"),
            self._encode(run, cut, "validation") if "validation" in splits else None,
            definitions,
            system.model,
            canonical_model(model, system, backbone, cut.length),
            canonical_augmentation(experiment.graph, system.model.spec),
            experiment.train,
            experiment.seed,
            experiment.sweep.asha if experiment.sweep.early_stopping == "asha" else None,
            experiment.resources.scatter,
            validation_shards=sample,
            left_out=self._data(run)[1],
        )

    def _encode(self, run: ResolvedConfig, cut: Truncation, split: str) -> Encode:
        read = self._splits(run)[split]
        experiment, length = run.experiment, run.experiment.data.max_target_tokens
        builder = self.inputs.system(run).builder
        if builder is None:
            return Encode(read, cut, length, None)
        given = (
            ReadGraphs(read, self.inputs.graph_column(run, split)) if builder.reads_column else None
        )
        if builder.parser is None:
            return Encode(read, cut, length, GraphInputs(builder, given=given))

        def encoding(parses: Annotate) -> Encode:
            frames = ParseFrames(parses, builder.frame_parser) if builder.frame_parser else None
            return Encode(read, cut, length, GraphInputs(builder, parses, frames))

        parses = Annotate(read, builder.parser, cut, experiment.resources.annotate.timeout_seconds)
        parses = replace(parses, markup=bool(self.stored and self.stored.has_markup(read)))
        plain = encoding(parses)
        if self.stored and plain.key not in self.encodings:
            store = self.stored.store
            # If the parses were deleted and made again, only the encoded shards know of old gaps.
            revisions = parses.stored_revisions(store) or parses.revisions_since(
                store, plain.unkeyed_gaps(store)
            )
            self.encodings[plain.key] = encoding(replace(parses, revisions=revisions))
        return self.encodings.get(plain.key, plain)

    def _trial(self, run: ResolvedConfig, train: Train) -> Trial:
        def decode(split: str) -> Decode:
            return Decode(train, self._encode(run, train.data.cut, split), run.experiment.decode)

        scores = self._scored(run.experiment, self._splits(run), decode)
        return Trial(run, self.inputs.system(run), [], train, scores)

    def _baselines(self, run: ResolvedConfig) -> dict[str, dict[str, Score]]:
        experiment, evaluate, splits = run.experiment, run.experiment.evaluate, self._splits(run)
        if unknown := [n for n in evaluate.test_published if f"tests.{n}" not in splits]:
            raise InputError(
                f"{run.origin('evaluate.test_published')}: evaluate.test_published names "
                f"{unknown[0]}, which is not one of data.tests."
            )
        words = evaluate.baseline_words or self._unswept_training(splits["train"])

        def baseline(name: str, split: str) -> Baseline:
            is_further = split != "test" and not evaluate.baseline_words
            return Baseline(name, splits[split], words, fits_test_set=is_further)

        def prompted(name: str, model: Pretrained, split: str) -> Prompted:
            longest = self.inputs.study.shared.experiment.decode.max_length
            return Prompted(name, model, evaluate.systems[name], longest, splits[split])

        found: dict[str, dict[str, Score]] = {
            name: self._scored(experiment, splits, partial(baseline, name))
            for name in evaluate.baselines
        }
        for other, model in self.inputs.rivals.items():
            found[other] = self._scored(experiment, splits, partial(prompted, other, model))
        for other, settings in evaluate.predictions.items():
            with run.error_context(f"evaluate.predictions.{other}"):
                if not settings.path:
                    raise InputError("its path is missing.")
                checksum = self.inputs.checksum(settings.path)
            protocol = experiment.data.test.protocol
            imported = Imported(other, settings, checksum, protocol, splits["test"])
            found[other] = {"test": Score(imported, self.inputs.metrics, protocol)}
        return found

    def _unswept_training(self, first: Read) -> Read:
        """Find the training split as the file gives it, so that no sweep moves the baselines."""
        try:
            return self._splits(self.inputs.study.shared)["train"]
        except InputError:  # only the variants or the grid say where the data is
            return first

    def _scored(
        self, experiment: Experiment, splits: Reads, predict: Callable[[str], Predict]
    ) -> dict[str, Score]:
        data = experiment.data
        tests = {f"tests.{name}": source for name, source in data.tests.items()}
        return {
            name: Score(predict(name), self.inputs.metrics, tests.get(name, data.test).protocol)
            for name in splits
            if name.startswith("test")
        }
