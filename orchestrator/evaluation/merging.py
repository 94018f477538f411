"""The results of several experiments on one test set, as those of one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from typing import Any

from orchestrator.components.metrics.scorer import read_signature
from orchestrator.config.sweep import Cell
from orchestrator.errors import InputError
from orchestrator.evaluation.arms import is_training_key, question
from orchestrator.evaluation.comparisons import compare
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.differing import (
    differing_baselines,
    differing_settings,
    name_by_content,
)
from orchestrator.evaluation.evidence import evidence_for
from orchestrator.evaluation.findings import findings, main_comparisons
from orchestrator.evaluation.labels import direction, listing, quality_metrics, system_text
from orchestrator.evaluation.results.run_folder import SAMPLES, RunFolder, Sampled
from orchestrator.evaluation.results.schema import Results, ScoredSet, TrialResult
from orchestrator.evaluation.seed_groups import cells, shared
from orchestrator.evaluation.spooled_scores import spooled_scores
from orchestrator.evaluation.stored_results import current_results, stored_scores, stored_texts
from orchestrator.evaluation.texts import Texts
from orchestrator.evaluation.verdict import verdict_on
from orchestrator.store.cache_store import DamagedError

Origins = dict[str, tuple[RunFolder, str]]  # where each system is stored, and its name there


@dataclass(frozen=True)
class Merged:
    results: Results
    seeds: dict[str, list[int]]  # by variant, as they were run
    differing: dict[str, dict[str, Any]]  # by setting, then by variant
    samples: list[Sampled]


def merged(folders: Sequence[RunFolder], reference: str | None, metric: str | None) -> Merged:
    """Name each variant `EXPERIMENT/VARIANT`, and compare all with the reference."""
    found, labels = [current_results(own) for own in folders], _labels(folders)
    _check_test_sets(folders, found)
    first, signature = found[0], _shared_signature(labels, found)
    results = Results(f"Comparison of {listing(labels)}", [], {}, signatures={"test": signature})
    results.primary_metric, results.margin = metric or first.primary_metric, first.margin
    results.looks = max(own.looks for own in found)
    results.test_sets = {"test": ScoredSet(_joined_groups(found))}
    origins: Origins = {}
    # Variants are compared point by point only if all have one grid. Otherwise each point is one.
    # Training settings stay in the point either way, for validation to choose among.
    grids = [{repr(sorted(question(group.point).items())) for group in cells(own)} for own in found]
    same_grid = all(own == grids[0] for own in grids)
    for folder, label, own in zip(folders, labels, found, strict=True):
        results.user_metrics |= own.user_metrics
        results.warnings += [f"{label}: {text}" for text in _warnings(own)]
        for source, trial in _trials(own, label, same_grid=same_grid):
            origins[trial.name] = folder, source.name
            results.trials.append(trial)
            _copy_facts(own, source.name, results, trial.name)
            for old, new in zip(source.cells, trial.cells, strict=True):
                results.best[new.variant] = own.best.get(old.variant, {})
                if old.variant == own.reference:
                    results.reference = results.reference or new.variant
        for name in _new_baselines(own, results):
            shown = f"{label}/{name}" if name in results.baselines else name
            results.baselines[shown], origins[shown] = own.baselines[name], (folder, name)
            results.baseline_params[shown] = own.baseline_params.get(name, {})
            _copy_facts(own, name, results, shown)
    name_by_content(results.trials)

    groups: dict[str, list[TrialResult]] = {}
    for group in cells(results):
        groups.setdefault(group.variant, group.trials)
    usual = results.reference if results.reference in groups else None
    results.reference = _reference(reference or usual, list(groups))
    seeds = {variant: [own.seed for own in trials] for variant, trials in groups.items()}
    for group in cells(results):
        _pair_seeds(group.trials, seeds[results.reference])
    _check_metric(results, groups, named=bool(metric))
    results = _judged(results, origins, stored_texts(folders[0], first))
    names = {shown: name for shown, (_, name) in origins.items()}
    differing = differing_settings(groups) | differing_baselines(results, names)
    return Merged(results, seeds, differing, _samples(folders[0], origins))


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
    found = findings(results, results.primary_metric)
    sign = direction(results, results.primary_metric)
    rivals = [
        e for e in found if e.kind == "reference" and e.role != "control" and not e.passed_over
    ]
    if is_pair or not rivals:
        return results
    best = max(rivals, key=lambda each: sign * each.score)
    mains = main_comparisons([each for each in rivals if each.variant == best.variant])
    said = verdict_on(evidence_for(mains, found, results))
    opening = f"{best.label} scores best. " * (best.standing == "helps")
    return replace(results, verdict=replace(said, text=opening + said.text))


def _joined_groups(found: Sequence[Results]) -> list[list[int]]:
    """Take the coarsest grouping, since only some experiments may name data.columns.group."""
    return max(
        (own.test_set.groups for own in found), key=lambda own: sum(map(len, own)) - len(own)
    )


def _copy_facts(source: Results, name: str, results: Results, new_name: str) -> None:
    if name in source.test_set.ignoring_input:
        results.test_set.ignoring_input.append(new_name)
    results.test_set.precision_recall[new_name] = source.test_set.precision_recall.get(name, {})


def _trials(
    own: Results, label: str, *, same_grid: bool
) -> Iterator[tuple[TrialResult, TrialResult]]:
    """Yield each trial, and its copy under the new names."""
    for trial in own.trials:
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


def _warnings(own: Results) -> Iterator[str]:
    if not own.complete:
        yield f"it is not complete: {own.pending} trials remain."
    yield from own.warnings


def _new_baselines(own: Results, results: Results) -> list[str]:
    """Leave out those with the scores of an earlier namesake, and a second oracle."""

    def is_known(name: str) -> bool:
        namesakes = [
            m for shown, m in results.baselines.items() if f"/{shown}".endswith(f"/{name}")
        ]
        means = own.baselines[name]
        return any(name == "oracle" or means | theirs == theirs | means for theirs in namesakes)

    return [name for name in own.baselines if not is_known(name)]


def _labels(folders: Sequence[RunFolder]) -> list[str]:
    """Name each by the shortest ending of its path that tells all apart."""
    places = [PurePosixPath(own.store.shown("")).parts for own in folders]
    for depth in range(max(map(len, places)) + 1):
        labels = [
            "/".join([*place[max(len(place) - depth, 0) :], own.name])
            for place, own in zip(places, folders, strict=True)
        ]
        if len(set(labels)) == len(labels):
            return labels
    twice = Counter(own.store.shown(own.name) for own in folders).most_common(1)[0][0]
    raise InputError(f"{twice} is given twice. Give each folder once.")


def _check_test_sets(folders: Sequence[RunFolder], found: Sequence[Results]) -> None:
    """Accept one fingerprint, or else the same texts in the same order."""
    for folder, own in zip(folders, found, strict=True):
        if own.examples_folder == found[0].examples_folder:
            continue
        both = " and ".join(each.store.shown(each.name) for each in (folders[0], folder))
        try:
            pairs = zip_longest(*(each.examples() for each in (folders[0], folder)))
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


def _shared_signature(labels: Sequence[str], found: Sequence[Results]) -> str:
    """Join the signatures. A metric that two have must have been computed alike."""
    read = [read_signature(own.signatures["test"]) for own in found]
    seen: dict[str, tuple[str, str]] = {}
    for label, own in zip(labels, read, strict=True):
        for key, value in own.items():
            other, theirs = seen.setdefault(key, (label, value))
            if value != theirs:
                raise InputError(
                    f"The scores' signatures do not match: {other} has {key}:{theirs}, and {label} "
                    f"{key}:{value}. Run them again with the same protocol and metrics; nothing is "
                    "trained again."
                )
    return "|".join(f"{key}:{value}" for key, (_, value) in seen.items())


def _reference(asked: str | None, variants: Sequence[str]) -> str:
    if not variants:
        raise InputError("None of these experiments has a finished trial.")
    matches = [own for own in variants if not asked or f"/{own}".endswith(f"/{asked}")]
    if not matches or (asked and asked not in matches and len(matches) > 1):
        raise InputError(f"--reference must be one of {', '.join(matches or variants)}.")
    return asked if asked and asked in matches else matches[0]


def _pair_seeds(trials: Sequence[TrialResult], theirs: Sequence[int]) -> None:
    """Pair a seed that the reference lacks with one of its own that is left over."""
    spare = [seed for seed in theirs if seed not in {own.seed for own in trials}]
    for trial, seed in zip([own for own in trials if own.seed not in theirs], spare, strict=False):
        trial.seed = seed


def _check_metric(results: Results, groups: dict[str, list[TrialResult]], *, named: bool) -> None:
    known = [
        m for m in quality_metrics(results) if all(m in own[0].metrics for own in groups.values())
    ]
    if results.primary_metric not in known:
        if named or not known:
            raise InputError(
                f"--metric must be one that all have: {', '.join(known) or 'none is'}."
            )
        results.primary_metric = known[0]


def _samples(first: RunFolder, origins: Origins) -> list[Sampled]:
    by_folder = {folder: folder.samples() for folder in {own for own, _ in origins.values()}}
    found = [Sampled(own.example, {}) for own in islice(by_folder.get(first, []), SAMPLES)]
    for name, (folder, own_name) in origins.items():
        for sample, own in zip(found, by_folder[folder], strict=False):
            if own_name in own.summaries:
                sample.summaries[name] = own.summaries[own_name]
                sample.scores[name] = own.scores.get(own_name, {})
    return found
