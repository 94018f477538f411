"""A trial: one trained model, decoded and scored, with a name that a person can read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from orchestrator.components.system import System
from orchestrator.config.shown import flattened, self_contained, shown
from orchestrator.config.sweep import Cell
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Role
from orchestrator.stages.score import Score
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint

_SHORT = {"max_source_tokens": "length", "propagation_steps": "p", "learning_rate": "lr"}
_SECTIONS = ("seed", "data", "graph", "model", "train", "decode")
_NAME_LENGTH = 120


@dataclass
class Trial:
    configured: ResolvedConfig  # of its first cell
    system: System
    cells: list[Cell]
    train: Train
    scores: dict[str, Score]  # by split: "test", and "tests.NAME" for each further one
    name: str = ""

    @cached_property
    def shown(self) -> dict[str, Any]:
        return shown(self.configured)

    @cached_property
    def key(self) -> str:
        return fingerprint([score.key for score in self.scores.values()])

    @property
    def role(self) -> Role:
        if not self.train.data.graph:
            return "no-graph"
        if self.system.reads_references:
            return "positive"
        graph = self.train.augmentation
        is_spoiled = graph.nodes == "random" or graph.edges in ("shuffled", "none")
        return "control" if is_spoiled else "graph"

    def options(self, section: str) -> dict[str, Any]:
        """Pick the options of `graph` or `model` that it takes, as they may be stored."""
        keys = {name: f"{section}.options.{name}" for name in self.shown[section]["options"]}
        return {name: self.stored_value(key) for name, key in keys.items() if self.system.uses(key)}

    def stored_value(self, key: str) -> Any:
        """Give a setting as a file may hold it that has no other of the experiment's."""
        return self_contained(flattened(self.shown), key)

    def is_done(self, store: Store) -> bool:
        scores = self.scores.values()
        return self.train.done(store) and all(
            s.predictions.done(store) and s.done(store) for s in scores
        )

    def params(self) -> dict[str, Any]:
        sections = {key: self.shown[key] for key in _SECTIONS}
        params = {"variant": self.cells[0].variant} | flattened(sections)
        params["graph.builder"] = params["graph.builder"] or self.system.model.spec.builder
        return {
            key: value[0] if isinstance(value, list) and len(value) == 1 else value
            for key, value in params.items()
            if value not in (None, []) and self.system.uses(key)
        }

    def contents(self) -> dict[str, str]:
        """Hash what each path among its parameters leads to."""
        train, builder, code = self.train, self.system.builder, self.system.model.code
        splits = {"train": train.data, "validation": train.validation}
        files = {name: own.read.corpus.content for name, own in splits.items() if own}
        found = {
            "data.root": fingerprint(files),
            **{f"data.{n}.{key}": files[n] for n in files for key in ("path", "references")},
            "model.backbone": train.data.cut.backbone.key,
            "model.definition_encoder": train.definitions and train.definitions.encoder.key,
            "model.kind": code and code.digest,
            "graph.builder": builder and builder.code and builder.code.digest,
            "graph.parser_model": builder and builder.parser and builder.parser.key,
            "graph.frame_model": builder and builder.frame_parser and builder.frame_parser.key,
        }
        for files_of in self.system.model.option_files, builder and builder.option_files:
            found |= files_of.digests if files_of else {}
        params = self.params()
        return {k: own[:12] for k, own in found.items() if isinstance(own, str) and k in params}


def name_trials(trials: Sequence[Trial], *, by_seed: bool) -> None:
    """Name each as in `full,length=800,seed=2`, less the axes along which it does not change."""
    taken = set()
    for trial in trials:
        first = trial.cells[0]
        own = [cell.point for cell in trial.cells if cell.variant == first.variant]
        parts = [first.variant] + [
            f"{_short(key, list(first.point))}={str(value).rpartition('/')[2]}"
            for key, value in first.point.items()
            if trial.system.uses(key) and all(point[key] == value for point in own)
        ]
        if by_seed:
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


def _short(key: str, keys: list[str]) -> str:
    last = key.rpartition(".")[2]
    alone = sum(other.rpartition(".")[2] == last for other in keys) == 1
    return _SHORT.get(last, last) if alone else key
