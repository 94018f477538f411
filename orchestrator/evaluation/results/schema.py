"""The content of `results.json`: trials, comparisons and the verdict."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self, TypedDict

from orchestrator.components.metrics import COLUMNS
from orchestrator.config.sweep import Cell
from orchestrator.evaluation.results.points import Point, system_text
from orchestrator.migrations.documents import RESULTS

Metrics = dict[str, float]
Role = Literal["graph", "control", "no-graph", "positive"]  # the last reads the references
Outcome = Literal["helps", "hurts", "no_gain", "blind", "undertrained", "inconclusive", "none"]
Scope = Literal["structure", "phrases", "nodes", "nodes and edges"]
Design = Literal["full training", "shared base", "screen", "prompted"]
Part = Literal["nodes", "edges"]
Status = Literal["done", "failed", "stopped"]
Kind = Literal["reference", "control", "baseline", "positive", "no-graph"]
Standing = Literal["helps", "hurts", "equivalent", "inconclusive"]
Obstacle = Literal["empty_graphs", "lost_seeds", "one_seed", "few_examples", "learned_nothing"]

_OPPOSITES: dict[Any, Standing] = {"helps": "hurts", "hurts": "helps"}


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
    first_step: int = 1  # a later one if it went on from a shorter training
    # With `train.steps: auto`, what the last doubling took off the loss, or 0 if that was flat.
    doubling_fall: float | None = None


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
    # Frozen and without a graph, it is the base itself, and so the rival of every seed.
    is_base: bool = False
    is_prompted: bool = False  # it is meant to take no steps, and reads a prompt instead
    base_fall: float = 0  # if it is frozen on a base, how far that one's loss was still falling
    # With `train.steps: auto`, the (steps, validation loss) of its cell's first seed.
    doublings: list[tuple[int, float]] = field(default_factory=list)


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


class DictRecord(dict[str, Any]):
    """The base of a frozen dataclass that is also a dict, like transformers' `ModelOutput`.

    Users' programs read these records as dicts. bassline reads the attributes, which mypy checks.
    """

    def __post_init__(self) -> None:
        self.update(vars(self))


@dataclass(frozen=True)
class Comparison(DictRecord):
    """The difference `variant` − `against` on one metric, over the seeds that both finished."""

    kind: Kind  # what `against` is, or `positive` where `variant` is a positive control
    variant: str
    against: str
    role: str
    against_role: str
    point: dict[str, Any]
    # Between a graph model and a control or one without, the settings that differ beside the graph.
    confounds: list[str]
    test_set: str | None  # one of data.tests, or none for data.test
    metric: str
    seeds: int
    examples: int
    score: float
    against_score: float
    difference: float
    wins: int  # examples on which the variant is ahead, averaged over seeds
    losses: int
    low: float | None = None
    high: float | None = None
    detectable: float | None = None
    level: float | None = None  # of the interval
    seed_error: float | None = None
    example_error: float | None = None
    primary: bool = False
    against_point: dict[str, Any] | None = None  # if it is best at other training settings
    passed_over: bool = False  # validation chose other training settings for one of the two
    # The variant's mean words over the other's, where a gain or a loss may come from that alone.
    length_ratio: float | None = None
    equal_length: list[float] | None = None  # then the interval with each pair cut to one length
    spoiled: Part | None = None  # what the control spoils, if one of the two is a control
    obstacle: Obstacle | None = None
    standing: Standing | None = None  # what the intervals say
    verdict: str | None = None  # the same, but between a graph and none it is the study's outcome

    @property
    def label(self) -> str:
        return system_text(self.variant, self.point)

    @property
    def rival_point(self) -> dict[str, Any]:
        """Give the point of `against`, which is usually the variant's too."""
        return self.point if self.against_point is None else self.against_point

    @property
    def against_label(self) -> str:
        return system_text(self.against, self.against_point or {})

    @property
    def tests_graph(self) -> bool:
        """Tell whether this sets a graph model against the same model without a graph.

        On a metric that extra parameters alone raise, a control takes that place.
        """
        needs_control = self.metric in COLUMNS and COLUMNS[self.metric].needs_control
        rival = "control" if needs_control else "no-graph"
        return (self.role, self.against_role) == ("graph", rival) and not self.confounds

    def trials(self, results: "Results") -> list[TrialResult]:
        return results.trials_at(self.variant, self.point)

    def against_trials(self, results: "Results") -> list[TrialResult]:
        return results.trials_at(self.against, self.rival_point)

    def reversed(self) -> Self:
        """Restate the comparison from the other side."""
        return replace(
            self,
            variant=self.against,
            against=self.variant,
            role=self.against_role,
            against_role=self.role,
            point=self.rival_point,
            against_point=None if self.against_point is None else self.point,
            score=self.against_score,
            against_score=self.score,
            difference=-self.difference,
            wins=self.losses,
            losses=self.wins,
            low=None if self.high is None else -self.high,
            high=None if self.low is None else -self.low,
            length_ratio=1 / self.length_ratio if self.length_ratio else None,
            equal_length=[-end for end in self.equal_length[::-1]] if self.equal_length else None,
            standing=_OPPOSITES.get(self.standing, self.standing),
            verdict=_OPPOSITES.get(self.verdict, self.verdict),
        )


@dataclass(frozen=True)
class Slice(DictRecord):
    """The primary difference on the test examples that share the `value` of a feature, `by`."""

    by: str
    value: str
    examples: int
    difference: float
    # These need two seeds, and the verdict enough examples.
    low: float | None = None
    high: float | None = None
    level: float | None = None
    verdict: Standing | None = None


@dataclass(frozen=True)
class Trend(DictRecord):
    """How a difference grows with each doubling of a length, or of the training examples."""

    variant: str
    against: str
    over: str  # `source words`, or the key that a sweep varies
    slope: float
    low: float | None = None
    high: float | None = None
    level: float | None = None
    verdict: Standing | None = None
    point: dict[str, Any] = field(default_factory=dict)  # the grid's settings that stay fixed


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    text: str
    scope: Scope | None = None  # what `helps` credits, or what `no_gain` clears
    design: Design | None = None  # how the compared models were trained, if bassline trained them


@dataclass(frozen=True)
class Caution:
    kind: str
    text: str


class FirstScoring(TypedDict, total=False):
    """The rule that a test set was first scored under. It is empty if that is not known."""

    experiment: str
    primary_metric: str
    margin: float


@dataclass
class ScoredSet:
    """What is known of one test set, beside each system's metrics."""

    # The indices of the rows that share a source or a group. Each list is one unit.
    groups: list[list[int]] = field(default_factory=list)
    ignoring_input: list[str] = field(default_factory=list)  # trials with mostly one summary
    precision_recall: dict[str, Metrics] = field(default_factory=dict)  # by trial or baseline
    first_scored: FirstScoring = field(default_factory=FirstScoring)
    published: dict[str, Metrics] = field(default_factory=dict)  # for one of data.tests

    def units(self, examples: int) -> int:
        """Count the independent units among the examples: each group counts once."""
        return examples - sum(len(rows) - 1 for rows in self.groups)


@dataclass
class Results:
    """Everything that an experiment found. docs/results-files.md describes the fields for users."""

    name: str
    trials: list[TrialResult]
    baselines: dict[str, Metrics]  # Lead, LexRank, the oracle and others' prediction files
    comparisons: list[Comparison] = field(default_factory=list)
    base: TrialResult | None = None  # the training of sweep.base, which has no scores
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
    # Of the primary difference on data.test: by kind of example, length and training size.
    slices: list[Slice] = field(default_factory=list)
    trends: list[Trend] = field(default_factory=list)
    # The indices in data.test of the examples where it `gained` most and `lost` most.
    extremes: dict[str, list[int]] = field(default_factory=dict)
    baseline_params: dict[str, dict[str, Any]] = field(default_factory=dict)  # by dotted key
    baseline_counts: dict[str, dict[str, int]] = field(default_factory=dict)  # on data.test
    verdict: Verdict | None = None  # once it is complete
    cautions: list[Caution] = field(default_factory=list)
    test_sets: dict[str, ScoredSet] = field(default_factory=dict)  # by name, "test" included
    devices: dict[str, list[str]] = field(default_factory=dict)  # what each stage ran on
    trained: bool = True  # or else the summaries were made elsewhere, and each trial is a file
    stale: bool = False  # set by a migration, for `current_results` to judge them again
    format_version: int = RESULTS.version

    @property
    def test_set(self) -> ScoredSet:
        return self.test_sets.get("test") or ScoredSet()

    @property
    def all_trials(self) -> list[TrialResult]:
        """List the base, if there is one, and then the trials that are scored."""
        return [*filter(None, [self.base]), *self.trials]

    def trials_at(self, variant: str, point: Point) -> list[TrialResult]:
        """List a cell's trials, finished or not. `point` may omit settings that they ignore."""
        return [
            trial
            for trial in self.trials
            if any(c.variant == variant and point.items() <= c.point.items() for c in trial.cells)
        ]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any], location: str = "results.json") -> Self:
        """Parse `results.json`. `location` names the file in errors."""
        fields = RESULTS.upgraded(document, location)
        fields["trials"] = [_trial(trial) for trial in fields["trials"]]
        fields["base"] = _trial(fields["base"]) if fields.get("base") else None
        searches = fields.get("searches", {})
        fields["searches"] = {variant: _search(search) for variant, search in searches.items()}
        fields["comparisons"] = [Comparison(**entry) for entry in fields["comparisons"]]
        fields["slices"] = [Slice(**entry) for entry in fields.get("slices", [])]
        fields["trends"] = [Trend(**entry) for entry in fields.get("trends", [])]
        fields["verdict"] = Verdict(**fields["verdict"]) if fields["verdict"] else None
        fields["cautions"] = [Caution(**caution) for caution in fields["cautions"]]
        test_sets = fields["test_sets"]
        fields["test_sets"] = {name: ScoredSet(**entry) for name, entry in test_sets.items()}
        return cls(**fields)


def _trial(document: dict[str, Any]) -> TrialResult:
    trial = TrialResult(**{**document, "cells": [Cell(**cell) for cell in document["cells"]]})
    trial.doublings = [(steps, loss) for steps, loss in trial.doublings]
    if training := document["training"]:
        validation = [(step, loss) for step, loss in training["validation"]]
        curves = training.get("validation_scores", {}).items()
        scores = {name: [(step, value) for step, value in curve] for name, curve in curves}
        trial.training = Training(
            **training | {"validation": validation, "validation_scores": scores}
        )
    return trial


def _search(document: dict[str, Any]) -> SearchResult:
    candidates = [Candidate(**candidate) for candidate in document["candidates"]]
    return SearchResult(document["objective"], candidates, document["at_edge"])
