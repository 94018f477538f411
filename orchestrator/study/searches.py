"""`sweep.tune`: the search of each variant, and what the store has of it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from orchestrator.components.metrics import Metric
from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.keys import slot_at
from orchestrator.config.paths import is_path
from orchestrator.config.schema import AshaSettings
from orchestrator.config.setting import Setting
from orchestrator.config.sweep import Cell, Range, read_range
from orchestrator.config.typed import ResolvedConfig, converted, with_settings
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Candidate, SearchResult
from orchestrator.migrations.trainings import EARLIER, with_start_version
from orchestrator.stages.predict import Decode
from orchestrator.stages.score import Score
from orchestrator.stages.train import QUICK_START_VERSION
from orchestrator.stages.train_job import StopRule
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Trial

Space = dict[str, list[Any] | Range]
EDGE = 0.1  # of a range, at either end
# A grid holds the questions that a study asks, and these are such questions.
_NEVER_TUNED = ("data.", "graph.builder", "graph.nodes", "graph.edges", "model.pretrained")


@dataclass(frozen=True)
class Search:
    """One search. A control shares that of the graph model that it is made from."""

    plan: Plan
    variants: list[str]
    run: ResolvedConfig  # at the first point of the grid, with the first seed
    space: Space
    metric: Metric | None  # of the objective, unless that is the loss
    folder: str = ""

    @property
    def objective(self) -> str:
        return self.plan.experiment.sweep.tune.objective

    @property
    def sign(self) -> int:
        """Give 1 if less of the objective is better, and -1 if more is."""
        return -1 if self.metric and self.metric.columns[self.objective].better == "higher" else 1

    @property
    def size(self) -> int:
        """Count its trainings. A small space runs out before the budget does."""
        sizes = [
            len(own) if isinstance(own, list) else _values_in(own) for own in self.space.values()
        ]
        return int(min(self.plan.experiment.sweep.tune.trials, math.prod(sizes)))

    @property
    def asha(self) -> AshaSettings | None:
        """Give the rungs, if the experiment sets them. Otherwise they follow the steps."""
        is_given = ("sweep", "asha", "grace_steps") in self.run.given
        return self.run.experiment.sweep.asha if is_given else None

    def trial(self, settings: Mapping[str, Any], stop_rule: StopRule | None = None) -> Trial:
        """Plan a candidate, which is scored on the validation split or not at all."""
        run = configured(self.run, settings)
        (trial,) = self.plan.with_runs([(Cell(self.variants[0], {}), run)]).trials
        train, scores = replace(trial.train, asha=None, stop_rule=stop_rule), {}
        if self.metric and train.validation:
            decode = Decode(train, train.validation, run.experiment.decode)
            scores["validation"] = Score(decode, (self.metric,), run.experiment.data.test.protocol)
        return replace(trial, train=train, scores=scores)

    def first_point(self) -> dict[str, Any]:
        return {
            key: own[0] if isinstance(own, list) else own.rounded(own.low)
            for key, own in self.space.items()
        }

    def stored(self, store: Store) -> list[dict[str, Any]]:
        """Read the candidates that have ended, in order, each with its validation `curve`."""
        entries = (store.entry(f"{self.folder}/{number:05}") for number in range(self.size))
        return [entry.facts for entry in takewhile(bool, entries) if entry]

    def save(self, store: Store, number: int, candidate: Candidate, curve: list[Any]) -> None:
        with store.commit(f"{self.folder}/{number:05}") as draft:
            draft.facts.update(asdict(candidate), curve=curve)

    def result(self, store: Store) -> tuple[dict[str, Any], SearchResult] | None:
        """Pick the best settings, once the search has ended and any candidate has finished."""
        tried = [
            Candidate(own["settings"], own["status"], own["value"]) for own in self.stored(store)
        ]
        done = [own for own in tried if own.value is not None]
        if len(tried) < self.size or not done:
            return None
        best = min(done, key=lambda own: self.sign * (own.value or 0)).settings
        edges = [key for key, own in self.space.items() if _is_at_edge(key, own, best[key])]
        return best, SearchResult(self.objective, tried, edges)


def searches(plan: Plan) -> list[Search]:
    """Plan the distinct searches of a study that is not tuned yet."""
    if not (space := _space(plan)):
        return []
    metric, found = _metric(plan), dict[str, Search]()
    # Of each variant its first run, and one that reads the references only if it has no other.
    runs = sorted(plan.study.runs, key=lambda own: plan.inputs.system(own[1]).reads_references)
    firsts = {cell.variant: run for cell, run in reversed(runs)}
    for variant in dict.fromkeys(cell.variant for cell, _ in plan.study.runs):
        run = _uncontrolled(firsts[_method_of(variant, plan)])
        pinned = {own.name for own in plan.study.design.variants.get(variant, [])}
        # An option is a component's only once it is given.
        probe = Search(plan, [variant], run, space, metric)
        system = plan.inputs.system(configured(run, probe.first_point()))
        own = {
            key: values for key, values in space.items() if system.uses(key) and key not in pinned
        }
        if own:
            search = replace(probe, space=own)
            trial = search.trial(search.first_point())
            if not trial.train.validation:
                raise InputError(f"{run.origin('data')}: sweep.tune needs data.validation.")
            *earlier, search = (
                replace(search, variants=[], folder=_folder(search, with_start_version(trial, n)))
                for n in (*EARLIER, QUICK_START_VERSION)
            )
            search = next((stored for stored in earlier if stored.result(plan.store)), search)
            found.setdefault(search.folder, search).variants.append(variant)
    return list(found.values())


def _folder(search: Search, first: Trial) -> str:
    stages = [stage.key for stage in (first.train, *first.scores.values())]
    asha = search.run.experiment.sweep.asha
    key = fingerprint(stages, search.space, search.objective, asha, bool(search.asha))
    return f"cache/searches/{key}"


def tuned(plan: Plan, found: list[Search]) -> Plan:
    """Give each variant the settings that its search has chosen, if that has ended."""
    results = {
        variant: own
        for search in found
        if (own := search.result(plan.store))
        for variant in search.variants
    }
    if not results:
        return plan
    runs = [
        (cell, configured(run, results[cell.variant][0]) if cell.variant in results else run)
        for cell, run in plan.study.runs
    ]
    return replace(plan.with_runs(runs), tuning=results)


def configured(run: ResolvedConfig, settings: Mapping[str, Any]) -> ResolvedConfig:
    origin = run.origin("sweep.tune")
    changed = with_settings(
        run,
        [Setting(tuple(key.split(".")), value, origin, Path()) for key, value in settings.items()],
    )
    check_conflicts(changed)
    return changed


def _method_of(variant: str, plan: Plan) -> str:
    """Name the variant whose search this one shares: for a positive control, its graph model."""
    own = [t for t in plan.trials if any(cell.variant == variant for cell in t.cells)]
    methods = (
        t.cells[0].variant
        for t in plan.trials
        if t.role == "graph" and t.system.model == own[0].system.model
    )
    return next(methods, variant) if own[0].role == "positive" else variant


def _uncontrolled(run: ResolvedConfig) -> ResolvedConfig:
    edges = "complete" if run.experiment.graph.edges == "complete" else "parsed"
    return configured(run, {"graph.nodes": "parsed", "graph.edges": edges})


def _space(plan: Plan) -> Space:
    design, space = plan.study.design.space, dict[str, list[Any] | Range]()
    lists, ranges = (design.grid, design.random) if design else ({}, {})
    for key in sorted({*lists, *ranges}):
        some = lists.get(key) or next(iter(ranges[key].values()))
        if is_path(key) or some.name.startswith(_NEVER_TUNED):
            raise InputError(f"{some.origin}: {some.name} cannot be tuned. Put it in sweep.grid.")
        if key[0] == "decode" and plan.experiment.sweep.tune.objective.lower() == "loss":
            raise InputError(
                f"{some.origin}: {some.name} cannot change the loss. Set sweep.tune.objective to a "
                "metric, such as rouge2."
            )
        if key in ranges:
            space[some.name] = read_range(key, ranges[key])
            continue
        values = [converted(replace(some, value=value)) for value in some.value]
        if any(isinstance(value, list) for value in values):
            raise InputError(f"{some.origin}: sweep.tune.space takes single values, not lists.")
        space[some.name] = list(dict.fromkeys(values))
    return space


def _metric(plan: Plan) -> Metric | None:
    """Find the objective's metric, and spell the objective as that metric does."""
    tune = plan.experiment.sweep.tune
    known: dict[str, Metric | None] = {"loss": None}
    known |= {
        name: own
        for own in plan.inputs.metrics
        for name, column in own.columns.items()
        if column.better
    }
    if not (name := next((own for own in known if own.lower() == tune.objective.lower()), None)):
        raise InputError(
            f"{plan.study.shared.origin('sweep.tune.objective')}: sweep.tune.objective must be one "
            f"of {', '.join(known)}, but is {tune.objective!r}."
        )
    tune.objective = name
    return known[name]


def _values_in(bounds: Range) -> float:
    return bounds.high - bounds.low + 1 if bounds.whole or bounds.low == bounds.high else math.inf


def _is_at_edge(key: str, values: list[Any] | Range, best: Any) -> bool:
    """Tell whether a better number may lie past an end of the range, where the key allows any."""
    if isinstance(values, Range):
        scale = math.log if values.log else float
        low, high, near = values.low, values.high, EDGE * (scale(values.high) - scale(values.low))
    elif all(type(value) in (int, float) for value in values):
        scale, low, high, near = float, min(values), max(values), 0
    else:
        return False
    ends = {low, high} - {*slot_at(tuple(key.split(".")), "").limits.values()}
    return low < high and any(abs(scale(best) - scale(end)) <= near for end in ends)
