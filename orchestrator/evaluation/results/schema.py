"""What an experiment found: the content of `results.json`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from orchestrator.config.sweep import Cell
from orchestrator.store.formats import RESULTS

Metrics = dict[str, float]
Role = Literal["graph", "control", "no-graph", "positive"]  # the last reads the references
Outcome = Literal["helps", "hurts", "no_gain", "blind", "undertrained", "inconclusive", "none"]
Scope = Literal["structure", "phrases", "nodes", "nodes and edges"]
Status = Literal["done", "failed", "stopped"]


@dataclass
class Training:
    steps: int
    best_step: int
    seconds: float
    peak_memory_mb: float
    parameters: int
    validation: list[tuple[int, float]]  # (step, loss per target token)
    # Validation loss of the kept weights when the graph is spoiled in each of three ways.
    loss_without_graph: float | None = None
    loss_with_random_nodes: float | None = None
    loss_with_shuffled_edges: float | None = None
    # By the names of those three, the rise in loss with its paired interval: `rise`, `low`, `high`.
    probes: dict[str, dict[str, float]] = field(default_factory=dict)
    workers: int = 1
    device: str | None = None  # "CPU", or the name of the GPU
    # By metric, (step, score) on a sample of the validation split, if train.rouge_examples asks.
    validation_scores: dict[str, list[tuple[int, float]]] = field(default_factory=dict)


@dataclass
class TrialResult:
    name: str
    params: dict[str, Any]  # every setting that bears on the trial, by dotted key
    status: Status
    metrics: Metrics  # on data.test
    path: str
    seed: int
    # A trial fills several cells when they differ only in settings that mean nothing to it.
    cells: list[Cell]
    role: Role
    tests: dict[str, Metrics] = field(default_factory=dict)  # on each of data.tests
    training: Training | None = None
    # By split, what was read, cut, skipped and built. docs/results-files.md lists the names.
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    # For each key of `params` that names code, data or a model by its path, a hash of the content.
    contents: dict[str, str] = field(default_factory=dict)


@dataclass
class Candidate:
    """One training of a search."""

    settings: dict[str, Any]
    status: Literal["done", "stopped", "diverged"]
    value: float | None  # of the objective on the validation split, if it is done


@dataclass
class SearchResult:
    objective: str  # `loss`, or a metric
    candidates: list[Candidate]
    at_edge: list[str]  # the keys whose best value lies at an end of their range


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    text: str
    scope: Scope | None = None  # what `helps` credits, or what `no_gain` clears


@dataclass(frozen=True)
class Caution:
    kind: str
    text: str


@dataclass
class ScoredSet:
    """What is known of one test set, beside each system's metrics."""

    # The places of the rows that share a source or a group. Each list is one unit.
    groups: list[list[int]] = field(default_factory=list)
    ignoring_input: list[str] = field(default_factory=list)  # trials with mostly one summary
    precision_recall: dict[str, Metrics] = field(default_factory=dict)  # by trial or baseline
    # The `experiment`, `primary_metric` and `margin` that it was first scored under.
    first_scored: dict[str, Any] = field(default_factory=dict)
    published: dict[str, Metrics] = field(default_factory=dict)  # for one of data.tests

    def units(self, examples: int) -> int:
        return examples - sum(len(places) - 1 for places in self.groups)


@dataclass
class Results:
    name: str
    trials: list[TrialResult]
    baselines: dict[str, Metrics]  # Lead, LexRank, the oracle and others' prediction files
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    # Baselines' metrics on each of data.tests: test set, then baseline.
    test_baselines: dict[str, dict[str, Metrics]] = field(default_factory=dict)
    published: dict[str, Metrics] = field(default_factory=dict)  # quoted, not measured
    signatures: dict[str, str] = field(default_factory=dict)  # by test set, "test" included
    reference: str | None = None  # the variant that the others are compared with
    primary_metric: str = "rouge2"  # the one that the report's verdict speaks of
    user_metrics: dict[str, Literal["higher", "lower"]] = field(default_factory=dict)  # is better
    margin: float = 0.5  # the smallest difference that matters, in points
    warnings: list[str] = field(default_factory=list)
    examples_folder: str = ""  # where data.test is kept, relative to the storage
    complete: bool = True  # or else `trials` holds those that have finished, and none is compared
    pending: int = 0  # the trials that remain
    best: dict[str, dict[str, Any]] = field(default_factory=dict)  # by variant, what tuning chose
    searches: dict[str, SearchResult] = field(default_factory=dict)  # by variant, what it tried
    looks: list[int] = field(default_factory=list)  # the numbers of seeds that `auto` may stop at
    # Of the primary difference on data.test: by kind of example, and as sources lengthen.
    slices: list[dict[str, Any]] = field(default_factory=list)
    trends: list[dict[str, Any]] = field(default_factory=list)
    # The places in data.test of the examples where it `gained` most and `lost` most.
    extremes: dict[str, list[int]] = field(default_factory=dict)
    baseline_params: dict[str, dict[str, Any]] = field(default_factory=dict)  # by dotted key
    baseline_counts: dict[str, dict[str, int]] = field(default_factory=dict)  # on data.test
    verdict: Verdict | None = None  # once it is complete
    cautions: list[Caution] = field(default_factory=list)
    test_sets: dict[str, ScoredSet] = field(default_factory=dict)  # by name, "test" included
    devices: dict[str, list[str]] = field(default_factory=dict)  # what each stage ran on
    trained: bool = True  # or else the summaries were made elsewhere, and each trial is a file
    stale: bool = False  # an earlier version's rule judged them, and `analysis.stored` does anew
    format_version: int = RESULTS.version

    @property
    def test_set(self) -> ScoredSet:
        return self.test_sets.get("test") or ScoredSet()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any], place: str = "results.json") -> Self:
        fields = RESULTS.upgraded(document, place)
        fields["trials"] = [_trial(trial) for trial in fields["trials"]]
        fields["searches"] = {
            variant: SearchResult(
                **own | {"candidates": [Candidate(**c) for c in own["candidates"]]}
            )
            for variant, own in fields.get("searches", {}).items()
        }
        fields["verdict"] = fields["verdict"] and Verdict(**fields["verdict"])
        fields["cautions"] = [Caution(**caution) for caution in fields["cautions"]]
        fields["test_sets"] = {name: ScoredSet(**own) for name, own in fields["test_sets"].items()}
        return cls(**fields)


def _trial(document: dict[str, Any]) -> TrialResult:
    trial = TrialResult(**{**document, "cells": [Cell(**cell) for cell in document["cells"]]})
    if training := document["training"]:
        validation = [(step, loss) for step, loss in training["validation"]]
        curves = training.get("validation_scores", {}).items()
        scores = {name: [(step, value) for step, value in curve] for name, curve in curves}
        trial.training = Training(
            **training | {"validation": validation, "validation_scores": scores}
        )
    return trial
