"""Describe each test set beside its scores: its groups, and the rule it was first scored under."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import cast

from orchestrator.data.grouping import row_groups
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import FirstScoring, Results, ScoredSet
from orchestrator.evaluation.statistics.texts import Texts
from orchestrator.evaluation.trial_groups import on_test_set, rouge_metric
from orchestrator.stages.read import stored_examples
from orchestrator.stages.score import Score
from orchestrator.store.cache_store import Store
from orchestrator.store.history import history_of
from orchestrator.study.collecting.score_files import content_key, digest_of


def texts_of(test: Score, scored: Mapping[str, Score], store: Store) -> Texts:
    """Open a test set's texts. `test` is any system's stage on it, `scored` the finished ones."""

    def summaries(system: str) -> Iterator[str]:
        return (row["summary"] for row in scored[system].predictions.rows(store))

    examples = partial(stored_examples, store, test.split.folder)
    return Texts(examples, summaries, test.protocol, test.metrics)


def scored_set(
    name: str, test: Score, scored: Mapping[str, Score], results: Results, store: Store
) -> ScoredSet:
    """Describe a test set. What needs its sources or references is computed once."""
    test_set = ScoredSet(first_scored=first_scored(store, test.split.folder, results))
    if not scored:
        return test_set
    texts, view = texts_of(test, scored, store), on_test_set(results, name)
    groups = f"{test.split.folder}/groups"
    test_set.groups = store.memoised(groups, test.split.key, lambda: row_groups(texts.examples()))
    trials = {trial.name: trial.metrics for trial in view.trials if trial.name in scored}
    metric = rouge_metric(results)
    test_set.ignoring_input = [trial for trial in trials if digest_of(scored[trial], store).repeats]

    def precision_and_recall(system: str) -> Mapping[str, float | None]:
        parts = f"{metric}_precision", f"{metric}_recall"
        means = {part: scored[system].mean_of(store, part) for part in parts}
        return texts.precision_and_recall(system, metric) if None in means.values() else means

    for system, means in (trials | view.baselines).items():
        if metric in means:
            entry, key = f"{scored[system].folder}/{metric}", content_key(scored[system], store)
            compute = partial(precision_and_recall, system)
            test_set.precision_recall[system] = store.memoised(entry, key, compute)
    return test_set


def first_scored(store: Store, examples_folder: str, results: Results) -> FirstScoring:
    """Read the metric and margin that a test set was first scored under, in any experiment.

    The record lies beside its examples in the cache, and lasts as long as they do. Without one,
    this experiment's oldest results on those examples tell.
    """
    if entry := store.entry(_first_scored_entry(examples_folder)):
        return cast(FirstScoring, entry.metadata)
    folders = [*history_of(store, results.name), results.name]
    stored = (RunFolder(store, folder).stored_results() for folder in folders)
    first = next((old for old in stored if old and old.examples_folder == examples_folder), results)
    return {
        "experiment": results.name,
        "primary_metric": first.primary_metric,
        "margin": first.margin,
    }


def record_first_scoring(store: Store, examples_folder: str, rule: FirstScoring) -> None:
    if not store.entry(_first_scored_entry(examples_folder)):
        with store.commit(_first_scored_entry(examples_folder)) as draft:
            draft.metadata.update(rule)


def _first_scored_entry(examples_folder: str) -> str:
    return f"{examples_folder}/first-scored"
