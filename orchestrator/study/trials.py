"""Plan one trial: a model that is trained, decoded and scored. And name the trials of a study."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nets.settings import Augmentation, ModelSettings, TrainSettings
from orchestrator.components.system import System
from orchestrator.config.shown import flattened, inline_references, shown
from orchestrator.config.sweep import Cell
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Role, Status
from orchestrator.stages.asha import Asha
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.predict import Decode
from orchestrator.stages.score import Score
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.study.data_view import DataView, TrialData
from orchestrator.study.model_settings import (
    canonical_augmentation,
    canonical_model,
    check_fit,
    is_control,
    is_prompted,
)
from orchestrator.study.resolved_study import ResolvedStudy

Failures = dict[str, tuple[Status, str]]  # the stages that have no result, by key, and why
_SHORT_NAMES = {"max_source_tokens": "length", "propagation_steps": "p", "learning_rate": "lr"}
_SECTIONS = ("seed", "data", "graph", "model", "train", "decode")
_NO_PARAMS = ("train.max_steps", "train.state_cache_gb")  # limits, which describe no model
_NAME_LENGTH = 120
_GRAPH_HEADING_TOKENS = 64  # about the most that a prompt adds around a written graph
BASE_NAME = "shared-base"  # of the trial of sweep.base


@dataclass
class Trial:
    configured: ResolvedConfig  # of its first cell
    system: System
    data: TrialData
    train: Train
    scores: dict[str, Score]  # by split: "test", and "tests.NAME" for each further one
    cells: list[Cell] = field(default_factory=list)
    name: str = ""
    base: "Trial | None" = None  # of sweep.base, which is trained and not scored
    # With `train.steps: auto`, the (steps, validation loss) of its cell's first seed, and the
    # folders of the cache that hold them.
    doublings: list[tuple[int, float]] = field(default_factory=list)
    records: list[str] = field(default_factory=list)

    @cached_property
    def shown(self) -> dict[str, Any]:
        """Return its settings as they may be stored and displayed, without secrets."""
        return shown(self.configured)

    @cached_property
    def key(self) -> str:
        return fingerprint([stage.key for stage in self.scores.values() or [self.train]])

    @property
    def role(self) -> Role:
        return role_of(self.system, self.train.augmentation)

    def with_train(self, train: Train) -> "Trial":
        """Replace its training, in the decoding and scoring too."""
        if train is self.train:
            return self
        scores = {}
        for split, score in self.scores.items():
            assert isinstance(score.predictions, Decode)
            scores[split] = replace(score, predictions=replace(score.predictions, train=train))
        return replace(self, train=train, scores=scores)

    def is_done(self, store: Store) -> bool:
        stages = (stage for score in self.scores.values() for stage in score.stages)
        return self.train.done(store) and all(stage.done(store) for stage in stages)

    def params(self) -> dict[str, Any]:
        """Collect every setting that bears on it, by dotted key."""
        sections = {key: self.shown[key] for key in _SECTIONS}
        params = {"variant": self.cells[0].variant} | flattened(sections)
        params["seed"] = self.train.seed if self.train.is_seedless else params["seed"]
        params["graph.builder"] = params["graph.builder"] or self.system.model.spec.builder
        params["graph.attributes"] = [*self.system.attributes]
        params["model.freeze"] = params["model.freeze"] or None
        params["sweep.base"] = self.base and self.base.train.key[:12]
        idle = ("train.",) if self.train.is_frozen_whole else _NO_PARAMS
        return {
            key: value[0] if isinstance(value, list) and len(value) == 1 else value
            for key, value in params.items()
            if value not in (None, []) and self.system.uses(key) and not key.startswith(idle)
        }

    def options(self, section: str) -> dict[str, Any]:
        """Pick the options of `graph` or `model` that it takes, as they may be stored."""
        keys = {name: f"{section}.options.{name}" for name in self.shown[section]["options"]}
        return {name: self.stored_value(key) for name, key in keys.items() if self.system.uses(key)}

    def stored_value(self, key: str) -> Any:
        """Return a setting for a file of its own, with no interpolation of other settings."""
        return inline_references(flattened(self.shown), key)

    def contents(self) -> dict[str, str]:
        """Hash the content behind each of its parameters that is a path."""
        train, builder, code = self.train, self.system.builder, self.system.model.code
        linearizer = self.system.model.linearizer
        splits = {"train": train.data, "validation": train.validation}
        files = {name: encode.read.corpus.content for name, encode in splits.items() if encode}
        hashes = {
            "data.root": fingerprint(files),
            **{f"data.{n}.{key}": files[n] for n in files for key in ("path", "references")},
            "model.backbone": train.data.truncation.backbone.key,
            "model.definition_encoder": train.definitions and train.definitions.encoder.key,
            "model.kind": code and code.digest,
            "model.linearizer": linearizer and linearizer.code and linearizer.code.digest,
            "graph.builder": builder and builder.code and builder.code.digest,
            "graph.parser_model": builder and builder.parser and builder.parser.key,
            "graph.frame_model": builder and builder.frame_parser and builder.frame_parser.key,
        }
        for option_files in self.system.model.option_files, builder and builder.option_files:
            hashes |= option_files.digests if option_files else {}
        params = self.params()
        return {
            key: digest[:12]
            for key, digest in hashes.items()
            if isinstance(digest, str) and key in params
        }


def plan_trial(
    study: ResolvedStudy, data: DataView, run: ResolvedConfig, base: Trial | None = None
) -> Trial:
    """Build the stages that train, decode and score with one cell's settings and one seed."""
    experiment, system, truncation = run.experiment, study.system(run), study.truncation(run)
    backbone, on_base = truncation.backbone, base is not None
    check_fit(run, system, backbone, on_base=bool(study.base))
    trial_data = data.of(run)
    encodings, uses_asha = trial_data.encodings, experiment.sweep.early_stopping == "asha"
    if (experiment.train.patience or uses_asha) and "validation" not in encodings:
        raise InputError(f"{run.origin('data')}: stopping early needs data.validation.")
    model, length = experiment.model, truncation.length
    if graph_tokens := encodings["train"].graph_tokens:
        length += graph_tokens + _GRAPH_HEADING_TOKENS
    if is_prompted(experiment, system, backbone, writes_graphs=study.writes_graphs):
        model = replace(model, freeze=True)
    train = Train(
        data=encodings["train"],
        validation=encodings.get("validation"),
        definitions=_definitions(study, run) if system.needs_definitions else None,
        network=system.model,
        model=canonical_model(model, system, backbone, length, on_base),
        augmentation=canonical_augmentation(experiment.graph, system.model.spec),
        settings=experiment.train,
        seed=experiment.seed,
        asha=Asha(experiment.sweep.asha) if uses_asha else None,
        scatter=experiment.resources.scatter,
        validation_shards=trial_data.validation_shards,
        left_out=trial_data.left_out,
        base=base.train if base else None,
    )
    if train.is_frozen_whole:  # so all training settings share one trial, and most seeds do
        settings = TrainSettings(steps=0, precision=train.settings.precision)
        settings.state_cache_gb = train.settings.state_cache_gb
        model = replace(train.model, dropout=ModelSettings.dropout)
        seed = (study.base or study.shared).experiment.seed if train.is_seedless else train.seed
        train = replace(train, model=model, settings=settings, seed=seed, asha=None)
    metrics = study.metrics_of(has_graph=bool(system.builder))
    sources = {f"tests.{name}": source for name, source in experiment.data.tests.items()}
    scores = {
        split: Score(
            Decode(train, encode, experiment.decode),
            metrics,
            sources.get(split, experiment.data.test).protocol,
            decodes=not all(metric.needs_model for metric in metrics),
        )
        for split, encode in encodings.items()
        if split.startswith("test")
    }
    return Trial(run, system, trial_data, train, scores, base=base)


def role_of(system: System, graph: Augmentation) -> Role:
    if not system.builder:
        return "no-graph"
    if system.reads_references:
        return "positive"
    return "control" if is_control(canonical_augmentation(graph, system.model.spec)) else "graph"


def name_trials(trials: Sequence[Trial], *, by_seed: bool) -> None:
    """Name each as in `full,length=800,seed=2`, without the axes that make no difference to it."""
    taken = {BASE_NAME} if trials[0].base else set()
    for trial in trials:
        first = trial.cells[0]
        points = [cell.point for cell in trial.cells if cell.variant == first.variant]
        parts = [first.variant] + [
            f"{_short_name(key, list(first.point))}={str(value).rpartition('/')[2]}"
            for key, value in first.point.items()
            if trial.system.uses(key) and all(point[key] == value for point in points)
        ]
        if by_seed and not trial.train.is_seedless:
            parts.append(f"seed={trial.train.seed}")
        name = re.sub(r"[^\w.,=+-]+", "-", ",".join(parts)).strip(".-")
        if not name or name.lower() in taken or len(name) > _NAME_LENGTH:
            name = f"{name[:_NAME_LENGTH]}-{trial.key[:6]}".lstrip("-")
        taken.add(name.lower())
        trial.name = name


def check_system_names(trials: Sequence[Trial], shared: ResolvedConfig) -> None:
    """Refuse a name under which one system's scores could be shown as another's."""
    evaluate = shared.experiment.evaluate
    roles = {t.role for t in trials if any(c.variant == evaluate.reference for c in t.cells)}
    if roles == {"positive"}:
        raise InputError(
            f"{shared.origin('evaluate.reference')}: {evaluate.reference} is the positive control, "
            "which reads the references. Make evaluate.reference the variant without a graph."
        )
    taken = {trial.name.casefold(): "a trial" for trial in trials}
    taken |= {cell.variant.casefold(): "a variant" for trial in trials for cell in trial.cells}
    others = [(str(name), "baselines", "a baseline") for name in sorted(set(evaluate.baselines))]
    others += [(name, "predictions", "another system") for name in evaluate.predictions]
    others += [(name, "systems", "another system") for name in evaluate.systems]
    for name, key, kind in others:
        if rival := taken.get(name.casefold()):
            raise InputError(
                f"{shared.origin(f'evaluate.{key}')}: {name}, in evaluate.{key}, already names "
                f"{rival}. Rename one of the two."
            )
        taken[name.casefold()] = kind


def _definitions(study: ResolvedStudy, run: ResolvedConfig) -> EncodeDefinitions:
    with run.error_context("model.definition_encoder"):
        encoder = study.backbone(run.experiment.model.definition_encoder)
        if encoder.trained or not encoder.family.encodes_alone:
            raise InputError("it must be an encoder, such as BERT or RoBERTa.")
    return EncodeDefinitions(encoder)


def _short_name(key: str, keys: list[str]) -> str:
    last = key.rpartition(".")[2]
    is_unique = sum(other.rpartition(".")[2] == last for other in keys) == 1
    return _SHORT_NAMES.get(last, last) if is_unique else key
