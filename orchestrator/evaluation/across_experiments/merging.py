"""`bassline compare`: merge the results of several experiments on one test set, and judge them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from typing import Any

from orchestrator.components.metrics.scorer import read_signature
from orchestrator.config.implied import LIKELIHOOD_MARGIN
from orchestrator.config.schema import DEFAULT_MARGIN
from orchestrator.config.sweep import Cell
from orchestrator.errors import InputError
from orchestrator.evaluation.across_experiments.differing import (
    differing_baselines,
    differing_settings,
    name_by_content,
)
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.labels import direction, listing, needs_control, quality_metrics
from orchestrator.evaluation.results.points import shared, system_text
from orchestrator.evaluation.results.run_folder import SAMPLES, RunFolder, Sampled
from orchestrator.evaluation.results.schema import Results, ScoredSet, TrialResult
from orchestrator.evaluation.rule.evidence import evidence_for
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, main_comparisons
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.evaluation.statistics.texts import Texts
from orchestrator.evaluation.stored_results import current_results, stored_scores, stored_texts
from orchestrator.evaluation.trial_groups import cells, is_training_key, question
from orchestrator.evaluation.wording.verdict import verdict_on
from orchestrator.store.cache_store import DamagedError

Origins = dict[str, tuple[RunFolder, str]]  # where each system is stored, and its name there


@dataclass(frozen=True)
class Merged:
    """Several experiments as one, and what a reader needs to tell their variants apart."""

    results: Results
    seeds: dict[str, list[int]]  # by variant, as they were run
    differing: dict[str, dict[str, Any]]  # by setting, then by variant
    samples: list[Sampled]


def merged(folders: Sequence[RunFolder], reference: str | None, metric: str | None) -> Merged:
    """Name each variant `EXPERIMENT/VARIANT`, and compare all with the reference."""
    experiments, labels = [current_results(folder) for folder in folders], _labels(folders)
    _check_test_sets(folders, experiments)
    results, origins = _joined(folders, labels, experiments)
    results.primary_metric = metric or results.primary_metric

    groups: dict[str, list[TrialResult]] = {}
    for group in cells(results):
        groups.setdefault(group.variant, group.trials)
    default = results.reference if results.reference in groups else None
    results.reference = _reference(reference or default, list(groups))
    seeds = {variant: [trial.seed for trial in trials] for variant, trials in groups.items()}
    for group in cells(results):
        _pair_seeds(group.trials, seeds[results.reference])
    _check_metric(results, groups, named=bool(metric))
    if needs_control(results.primary_metric) != needs_control(experiments[0].primary_metric):
        is_in_nats = needs_control(results.primary_metric)
        results.margin = LIKELIHOOD_MARGIN if is_in_nats else DEFAULT_MARGIN
    results = _judged(results, origins, stored_texts(folders[0], experiments[0]))
    names = {shown: name for shown, (_, name) in origins.items()}
    differing = differing_settings(groups) | differing_baselines(results, names)
    return Merged(results, seeds, differing, _samples(folders[0], origins))


def _joined(
    folders: Sequence[RunFolder], labels: Sequence[str], experiments: Sequence[Results]
) -> tuple[Results, Origins]:
    """Put all trials and baselines in one `Results`, under the first's metric and margin."""
    results = Results(
        f"Comparison of {listing(labels)}",
        trials=[],
        baselines={},
        signatures={"test": _shared_signature(labels, experiments)},
        primary_metric=experiments[0].primary_metric,
        margin=experiments[0].margin,
        looks=max(experiment.looks for experiment in experiments),
        test_sets={"test": ScoredSet(_joined_groups(experiments))},
    )
    if len({t.params.get("sweep.base") for each in experiments for t in each.trials}) == 1:
        results.base = experiments[0].base
    origins: Origins = {}
    # Variants are compared point by point only if all have one grid. Otherwise each point becomes
    # a variant. Training settings stay in the point either way, for validation to choose among.
    grids = [
        {repr(sorted(question(group.point).items())) for group in cells(experiment)}
        for experiment in experiments
    ]
    same_grid = all(grid == grids[0] for grid in grids)
    for folder, label, experiment in zip(folders, labels, experiments, strict=True):
        results.user_metrics |= experiment.user_metrics
        results.warnings += [f"{label}: {text}" for text in _warnings(experiment)]
        for source, trial in _trials(experiment, label, same_grid=same_grid):
            origins[trial.name] = folder, source.name
            results.trials.append(trial)
            _copy_test_set_entries(experiment, source.name, results, trial.name)
            for old, new in zip(source.cells, trial.cells, strict=True):
                results.best[new.variant] = experiment.best.get(old.variant, {})
                if old.variant == experiment.reference:
                    results.reference = results.reference or new.variant
        for name in _new_baselines(experiment, results):
            shown = f"{label}/{name}" if name in results.baselines else name
            origins[shown] = folder, name
            results.baselines[shown] = experiment.baselines[name]
            results.baseline_params[shown] = experiment.baseline_params.get(name, {})
            _copy_test_set_entries(experiment, name, results, shown)
    name_by_content(results.trials)
    return results, origins


def _judged(results: Results, origins: Origins, texts: Texts | None) -> Results:
    """Compare all with the reference, and lead with the variant that scores best against it."""
    lost = {trial.name for trial in results.trials if trial.status != "done"}
    scores = spooled_scores(
        (name, stored_scores(*origin)) for name, origin in origins.items() if name not in lost
    )
    if texts:
        texts = replace(texts, summaries=lambda name: origins[name][0].summaries(origins[name][1]))
    # The test scores choose among several, so none of them is spared the correction.
    is_pair = len({group.variant for group in cells(results) if group.role != "control"}) <= 2
    results.comparisons = compare(results, scores, texts=texts, has_primary=is_pair)
    results = conclude(results)
    comparisons = comparisons_on(results, results.primary_metric)
    sign = direction(results, results.primary_metric)
    rivals = [
        c
        for c in comparisons
        if c.kind == "reference" and c.role != "control" and not c.passed_over
    ]
    if is_pair or not rivals or needs_control(results.primary_metric):
        return results
    best = max(rivals, key=lambda rival: sign * rival.score)
    mains = main_comparisons([rival for rival in rivals if rival.variant == best.variant])
    verdict = verdict_on(evidence_for(mains, comparisons, results))
    opening = f"{best.label} scores best. " if best.standing == "helps" else ""
    return replace(results, verdict=replace(verdict, text=opening + verdict.text))


def _joined_groups(experiments: Sequence[Results]) -> list[list[int]]:
    """Take the coarsest grouping, since only some experiments may name data.columns.group."""
    groupings = (experiment.test_set.groups for experiment in experiments)
    return max(groupings, key=lambda groups: sum(map(len, groups)) - len(groups))


def _copy_test_set_entries(source: Results, name: str, results: Results, new_name: str) -> None:
    if name in source.test_set.ignoring_input:
        results.test_set.ignoring_input.append(new_name)
    results.test_set.precision_recall[new_name] = source.test_set.precision_recall.get(name, {})


def _trials(
    experiment: Results, label: str, *, same_grid: bool
) -> Iterator[tuple[TrialResult, TrialResult]]:
    """Yield each trial, and its copy under the new names."""
    for trial in experiment.trials:
        if not same_grid:  # then a system is named without the settings that it ignores
            points = {cell.variant: cell.point for cell in trial.cells}
            for cell in trial.cells:
                points[cell.variant] = shared(points[cell.variant], cell.point)
            trial = replace(trial, cells=[Cell(*cell) for cell in points.items()])
        renamed = [
            Cell(f"{label}/{cell.variant}", cell.point)
            if same_grid
            else Cell(
                f"{label}/{system_text(cell.variant, question(cell.point))}",
                {key: value for key, value in cell.point.items() if is_training_key(key)},
            )
            for cell in trial.cells
        ]
        yield trial, replace(trial, name=f"{label}/{trial.name}", cells=renamed, tests={})


def _warnings(experiment: Results) -> Iterator[str]:
    if not experiment.complete:
        yield f"it is not complete: {experiment.pending} trials remain."
    yield from experiment.warnings


def _new_baselines(experiment: Results, results: Results) -> list[str]:
    """List the baselines to add, without a second oracle or a namesake with the same scores."""

    def is_duplicate(name: str) -> bool:
        namesakes = [
            other for shown, other in results.baselines.items() if f"/{shown}".endswith(f"/{name}")
        ]
        means = experiment.baselines[name]
        return any(name == "oracle" or means | other == other | means for other in namesakes)

    return [name for name in experiment.baselines if not is_duplicate(name)]


def _labels(folders: Sequence[RunFolder]) -> list[str]:
    """Name each folder by the shortest ending of its path that tells all of them apart."""
    parents = [PurePosixPath(folder.store.shown("")).parts for folder in folders]
    for depth in range(max(map(len, parents)) + 1):
        labels = [
            "/".join([*parent[max(len(parent) - depth, 0) :], folder.name])
            for parent, folder in zip(parents, folders, strict=True)
        ]
        if len(set(labels)) == len(labels):
            return labels
    twice = Counter(folder.store.shown(folder.name) for folder in folders).most_common(1)[0][0]
    raise InputError(f"{twice} is given twice. Give each folder once.")


def _check_test_sets(folders: Sequence[RunFolder], experiments: Sequence[Results]) -> None:
    """Require one test set: the same fingerprint, or else the same texts in the same order."""
    for folder, experiment in zip(folders, experiments, strict=True):
        if experiment.examples_folder == experiments[0].examples_folder:
            continue
        both = " and ".join(run.store.shown(run.name) for run in (folders[0], folder))
        try:
            pairs = zip_longest(*(run.examples() for run in (folders[0], folder)))
            for number, (a, b) in enumerate(pairs, 1):
                if not (a and b and (a.documents, a.summaries) == (b.documents, b.summaries)):
                    raise InputError(
                        f"{both} have different test sets, from example {number:,} on. Run them "
                        "with the same data.test; what is trained already is not trained again."
                    )
        except DamagedError:
            raise InputError(
                f"{both} may have different test sets, and the cache no longer holds both."
            ) from None


def _shared_signature(labels: Sequence[str], experiments: Sequence[Results]) -> str:
    """Join the signatures. Experiments that share a metric must have computed it alike."""
    signatures = [read_signature(experiment.signatures["test"]) for experiment in experiments]
    seen: dict[str, tuple[str, str]] = {}
    for label, signature in zip(labels, signatures, strict=True):
        for key, value in signature.items():
            other, other_value = seen.setdefault(key, (label, value))
            if value != other_value:
                raise InputError(
                    f"The scores' signatures do not match: {other} has {key}:{other_value}, and "
                    f"{label} {key}:{value}. Run them again with the same protocol and metrics; "
                    "nothing is trained again."
                )
    return "|".join(f"{key}:{value}" for key, (_, value) in seen.items())


def _reference(asked: str | None, variants: Sequence[str]) -> str:
    """Find the variant that `--reference` names, in full or by its ending."""
    if not variants:
        raise InputError("None of these experiments has a finished trial.")
    matches = [variant for variant in variants if not asked or f"/{variant}".endswith(f"/{asked}")]
    if not matches or (asked and asked not in matches and len(matches) > 1):
        raise InputError(f"--reference must be one of {', '.join(matches or variants)}.")
    return asked if asked and asked in matches else matches[0]


def _pair_seeds(trials: Sequence[TrialResult], reference_seeds: Sequence[int]) -> None:
    """Renumber each seed that the reference lacks, to pair it with a spare one of the reference."""
    spare = [seed for seed in reference_seeds if seed not in {trial.seed for trial in trials}]
    for trial, seed in zip(
        [trial for trial in trials if trial.seed not in reference_seeds], spare, strict=False
    ):
        trial.seed = seed


def _check_metric(results: Results, groups: dict[str, list[TrialResult]], *, named: bool) -> None:
    """Fall back on a metric that all variants have, unless the user named another."""
    common = [
        name
        for name in quality_metrics(results)
        if all(name in trials[0].metrics for trials in groups.values())
    ]
    if results.primary_metric not in common:
        if named or not common:
            raise InputError(
                f"--metric must be one that all have: {', '.join(common) or 'none is'}."
            )
        results.primary_metric = common[0]


def _samples(first: RunFolder, origins: Origins) -> list[Sampled]:
    """Collect every system's summaries of the first test examples."""
    folders = {folder for folder, _ in origins.values()}
    by_folder = {folder: folder.samples() for folder in folders}
    samples = [Sampled(stored.example, {}) for stored in islice(by_folder.get(first, []), SAMPLES)]
    for name, (folder, stored_name) in origins.items():
        for sample, stored in zip(samples, by_folder[folder], strict=False):
            if stored_name in stored.summaries:
                sample.summaries[name] = stored.summaries[stored_name]
                sample.scores[name] = stored.scores.get(stored_name, {})
    return samples
