"""Plan the searches of `sweep.tune`, and read what the store has of them. `tuning.py` runs them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.components.metrics import Metric
from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.keys import field_spec
from orchestrator.config.paths import is_path
from orchestrator.config.setting import Setting
from orchestrator.config.sweep import Cell, Range, read_range
from orchestrator.config.typed import ResolvedConfig, converted, with_settings
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Candidate, SearchResult
from orchestrator.migrations.shards import migrate_shards
from orchestrator.migrations.trainings import stored_alternatives
from orchestrator.stages.asha import Curve
from orchestrator.stages.predict import Decode
from orchestrator.stages.score import Score
from orchestrator.stages.stage import with_inputs
from orchestrator.store.fingerprints import fingerprint
from orchestrator.study.data_view import DataView
from orchestrator.study.doublings import plan_base
from orchestrator.study.prompt_checks import check_placeholders
from orchestrator.study.resolved_study import ResolvedStudy
from orchestrator.study.trials import Trial, plan_trial, role_of

Space = dict[str, list[Any] | Range]
EDGE = 0.1  # the share of a range that counts as its edge, at either end
# These are the questions that a study asks, so they belong in its grid.
_NEVER_TUNED = (
    "data.",
    "graph.attributes",
    "graph.builder",
    "graph.nodes",
    "graph.edges",
    "model.pretrained",
)
_OF_THE_INPUT = ("model.prompt", "model.max_graph_tokens", "model.linearizer")


@dataclass(frozen=True)
class Tuned:
    """The settings that a finished search has chosen."""

    settings: dict[str, Any]
    search: SearchResult
    folder: str  # of the search, in the cache


Best = dict[str, Tuned]  # by variant


@dataclass(frozen=True)
class Search:
    """One search. A control shares that of the graph model that it is made from."""

    study: ResolvedStudy
    data: DataView
    variants: list[str]
    run: ResolvedConfig  # at the first point of the grid, with the first seed
    space: Space
    metric: Metric | None  # of the objective, unless that is the loss
    base: Trial | None
    folder: str = ""

    @property
    def objective(self) -> str:
        return self.study.shared.experiment.sweep.tune.objective

    @property
    def sign(self) -> int:
        """Return 1 if less of the objective is better, and -1 if more is."""
        return -1 if self.metric and self.metric.columns[self.objective].better == "higher" else 1

    @property
    def size(self) -> int:
        """Count its candidates. A small space runs out before the budget does."""
        points = math.prod(map(_count_values, self.space.values()))
        return int(min(self.study.shared.experiment.sweep.tune.trials, points))

    @property
    def has_grace_steps(self) -> bool:
        """Tell whether the experiment sets ASHA's first rung, which otherwise follows the steps."""
        return ("sweep", "asha", "grace_steps") in self.run.given

    def trial(self, settings: Mapping[str, Any]) -> Trial:
        """Plan a candidate, which is scored on the validation split or not at all."""
        run = configured(self.run, settings)
        trial = plan_trial(self.study, self.data, run, self.base)
        train, scores = replace(trial.train, asha=None), {}
        if self.metric and train.validation:
            decode = Decode(train, train.validation, run.experiment.decode)
            scores["validation"] = Score(decode, (self.metric,), run.experiment.data.test.protocol)
            migrate_shards(with_inputs(scores.values()), self.study.store)
        return replace(trial, train=train, scores=scores, cells=[Cell(self.variants[0], {})])

    def first_trial(self) -> Trial:
        """Plan the candidate at the space's first point, which stands for all in keys and costs."""
        return self.trial(_first_point(self.space))

    def stored(self) -> list[dict[str, Any]]:
        """Read the candidates that have ended, in order, each with its validation `curve`."""
        records = []
        for index in range(self.size):
            if not (entry := self.study.store.entry(f"{self.folder}/{index:05}")):
                break
            records.append(entry.metadata)
        return records

    def save(self, index: int, candidate: Candidate, curve: Curve) -> None:
        with self.study.store.commit(f"{self.folder}/{index:05}") as draft:
            draft.metadata.update(asdict(candidate), curve=curve)

    def result(self) -> Tuned | None:
        """Pick the best settings, once the search has ended and any candidate has finished."""
        tried = [Candidate(r["settings"], r["status"], r["value"]) for r in self.stored()]
        finished = [candidate for candidate in tried if candidate.value is not None]
        if len(tried) < self.size or not finished:
            return None
        best = min(finished, key=lambda candidate: self.sign * (candidate.value or 0)).settings
        edges = [key for key, values in self.space.items() if _is_at_edge(key, values, best[key])]
        return Tuned(best, SearchResult(self.objective, tried, edges), self.folder)


def find_searches(study: ResolvedStudy, data: DataView) -> list[Search]:
    """Plan the distinct searches of a study."""
    if not (space := _space(study)):
        return []
    metric, by_folder = _objective_metric(study), dict[str, Search]()
    base = plan_base(study, data)
    # Of each variant its first run, and one that reads the references only if it has no other.
    runs = sorted(study.runs, key=lambda pair: study.system(pair[1]).reads_references)
    first_runs = {cell.variant: run for cell, run in reversed(runs)}
    for variant in dict.fromkeys(cell.variant for cell, _ in study.runs):
        run = _without_controls(first_runs[_searched_variant(variant, study)])
        pinned = _pinned(variant, study)
        # A component takes an option only once the option is given.
        system = study.system(configured(run, _first_point(space)))
        subspace = {key: space[key] for key in space if system.uses(key) and key not in pinned}
        if (train := plan_trial(study, data, run, base).train).is_frozen_whole:
            prompts = study.writes_graphs or train.data.truncation.backbone.family.is_causal
            if prompts and (key := next((k for k in subspace if k in _OF_THE_INPUT), None)):
                raise InputError(
                    f"{run.origin('sweep.tune')}: {key} cannot be tuned for {variant}, which is "
                    "not trained. Put it in sweep.grid."
                )
            subspace = {key: space[key] for key in subspace if key.startswith("decode.")}
        if subspace:
            search = _with_folder(Search(study, data, [variant], run, subspace, metric, base))
            by_folder.setdefault(search.folder, replace(search, variants=[])).variants.append(
                variant
            )
    return list(by_folder.values())


def stored_best(searches: list[Search]) -> Best:
    """Collect the choice of each search that has ended."""
    return {
        variant: tuned
        for search in searches
        if (tuned := search.result())
        for variant in search.variants
    }


def tuned_runs(study: ResolvedStudy, best: Best) -> list[tuple[Cell, ResolvedConfig]]:
    return [
        (cell, configured(run, best[cell.variant].settings) if cell.variant in best else run)
        for cell, run in study.runs
    ]


def configured(run: ResolvedConfig, settings: Mapping[str, Any]) -> ResolvedConfig:
    origin = run.origin("sweep.tune")
    changed = with_settings(
        run,
        [Setting(tuple(key.split(".")), value, origin, Path()) for key, value in settings.items()],
    )
    check_conflicts(changed)
    return changed


def _with_folder(search: Search) -> Search:
    """Key a search by its first candidate, its space, its objective and its ASHA."""
    first, asha = search.first_trial(), search.run.experiment.sweep.asha
    if not first.train.validation:
        raise InputError(f"{search.run.origin('data')}: sweep.tune needs data.validation.")

    def keyed_by(trial: Trial) -> Search:
        stages = [stage.key for stage in (trial.train, *trial.scores.values())]
        key = fingerprint(stages, search.space, search.objective, asha, search.has_grace_steps)
        return replace(search, folder=f"cache/searches/{key}")

    alternatives = (keyed_by(first.with_train(t)) for t in stored_alternatives(first.train))
    return next((stored for stored in alternatives if stored.result()), keyed_by(first))


def _searched_variant(variant: str, study: ResolvedStudy) -> str:
    """Name the variant whose search this one shares: for a positive control, its graph model."""
    system = next(study.system(run) for cell, run in study.runs if cell.variant == variant)
    if not system.reads_references:
        return variant
    graph_variants = (
        cell.variant
        for cell, run in study.runs
        if role_of(study.system(run), run.experiment.graph) == "graph"
        and study.system(run).model == system.model
    )
    return next(graph_variants, variant)


def _pinned(variant: str, study: ResolvedStudy) -> set[str]:
    """Name the keys that a variant sets itself, and that are therefore not tuned for it."""
    return {setting.name for setting in study.design.variants.get(variant, [])}


def _without_controls(run: ResolvedConfig) -> ResolvedConfig:
    edges = "complete" if run.experiment.graph.edges == "complete" else "parsed"
    return configured(run, {"graph.nodes": "parsed", "graph.edges": edges})


def _space(study: ResolvedStudy) -> Space:
    design, objective = study.design.space, study.shared.experiment.sweep.tune.objective
    lists, ranges = (design.grid, design.random) if design else ({}, {})
    space: Space = {}
    for key in sorted({*lists, *ranges}):
        setting = lists.get(key) or next(iter(ranges[key].values()))
        name, origin = setting.name, setting.origin
        if is_path(key) or name.startswith(_NEVER_TUNED):
            raise InputError(f"{origin}: {name} cannot be tuned. Put it in sweep.grid.")
        if key[0] == "decode" and objective.lower() == "loss":
            raise InputError(
                f"{origin}: {name} cannot change the loss. Set sweep.tune.objective to a "
                "metric, such as rouge2."
            )
        if key in ranges:
            space[name] = read_range(key, ranges[key])
            continue
        values = [converted(replace(setting, value=value)) for value in setting.value]
        if any(isinstance(value, list) for value in values):
            raise InputError(f"{origin}: sweep.tune.space takes single values, not lists.")
        if name == "model.prompt":
            runs = {c.variant: r for c, r in study.runs if name not in _pinned(c.variant, study)}
            prompts = [replace(setting, value=prompt) for prompt in values]
            check_placeholders(with_settings(run, [p]) for run in runs.values() for p in prompts)
        space[name] = list(dict.fromkeys(values))
    return space


def _objective_metric(study: ResolvedStudy) -> Metric | None:
    """Find the objective's metric, and respell the objective as that metric does."""
    tune = study.shared.experiment.sweep.tune
    objectives: dict[str, Metric | None] = {"loss": None}
    for metric in study.metrics:
        objectives |= {name: metric for name, column in metric.columns.items() if column.better}
    for name, objective_metric in objectives.items():
        if name.lower() == tune.objective.lower():
            tune.objective = name
            return objective_metric
    raise InputError(
        f"{study.shared.origin('sweep.tune.objective')}: sweep.tune.objective must be one "
        f"of {', '.join(objectives)}, but is {tune.objective!r}."
    )


def _first_point(space: Space) -> dict[str, Any]:
    return {
        key: values[0] if isinstance(values, list) else values.rounded(values.low)
        for key, values in space.items()
    }


def _count_values(values: list[Any] | Range) -> float:
    if isinstance(values, list):
        return len(values)
    return values.high - values.low + 1 if values.whole or values.low == values.high else math.inf


def _is_at_edge(key: str, values: list[Any] | Range, best: Any) -> bool:
    """Tell whether a better number may lie past an end of the range, where the key allows any."""
    if isinstance(values, Range):
        scale = math.log if values.log else float
        low, high, near = values.low, values.high, EDGE * (scale(values.high) - scale(values.low))
    elif all(type(value) in (int, float) for value in values):
        scale, low, high, near = float, min(values), max(values), 0
    else:
        return False
    ends = {low, high} - {*field_spec(tuple(key.split(".")), "").limits.values()}
    return low < high and any(abs(scale(best) - scale(end)) <= near for end in ends)
