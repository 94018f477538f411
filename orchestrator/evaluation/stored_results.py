"""Read the scores and summaries in a folder of results, and judge stale results again."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orchestrator.components.metrics.scorer import read_signature, repeats
from orchestrator.errors import InputError
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results, ScoredSet
from orchestrator.evaluation.statistics.comparisons import Scores, compare
from orchestrator.evaluation.statistics.slices import source_features, with_slices
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.evaluation.statistics.texts import Texts
from orchestrator.evaluation.trial_groups import further_test_sets, on_test_set
from orchestrator.migrations.documents import migrate_contents
from orchestrator.store.cache_store import DamagedError


def current_results(run: RunFolder) -> Results:
    """Open the results. If they are `stale`, compare and judge their stored scores again."""
    results = run.results()
    if not results.stale:
        return results
    code_folders = run.store.children(f"{run.name}/code")
    for trial in results.trials:
        trial.contents |= migrate_contents(trial.params, code_folders)
    try:
        return _measured_again(run, results) if results.complete else conclude(results)
    except InputError as error:  # the user has deleted some of the trials' files
        stored = run.results()
        stored.warnings.append(f"{error} So the stored intervals are judged as they are.")
        return conclude(stored)


def stored_texts(run: RunFolder, results: Results) -> Texts | None:
    """Find the texts of data.test, unless the cache has lost its examples."""
    with suppress(DamagedError):
        deque(run.examples(), maxlen=0)
        protocol = read_signature(results.signatures["test"]).get("rouge", "default")
        return Texts(run.examples, run.summaries, protocol)
    return None


def stored_scores(run: RunFolder, system: str, test_set: str = "test") -> dict[str, np.ndarray]:
    """Read a system's per-example scores, by metric."""
    rows = list(run.rows(system, "scores.jsonl", test_set))
    names = (name for name, value in rows[0].items() if isinstance(value, int | float))
    return {name: np.array([row[name] for row in rows]) for name in names}


def scored_systems(results: Results) -> dict[str, list[str]]:
    """Name the trials and baselines that have scores, by test set."""
    views = {name: on_test_set(results, name) for name in ("test", *further_test_sets(results))}
    return {
        name: [*(trial.name for trial in view.trials if trial.metrics), *view.baselines]
        for name, view in views.items()
    }


def _measured_again(run: RunFolder, results: Results) -> Results:
    texts, measured, scores = stored_texts(run, results), [], dict[str, Scores]()
    for name, systems in scored_systems(results).items():
        trials = [trial.name for trial in results.trials if trial.name in systems]
        scores[name] = spooled_scores(
            (system, stored_scores(run, system, name)) for system in systems
        )
        if texts and name == "test":
            results.test_sets[name] = texts.scored_set(results)
        else:
            ignoring = [trial for trial in trials if repeats(run.summaries(trial, name))]
            results.test_sets[name] = ScoredSet(ignoring_input=ignoring)
    if not texts:
        results.warnings.append(
            "The cache no longer holds the test examples, so rows that share a source were not "
            "looked for."
        )
    for name, by_system in scores.items():
        measured += compare(results, by_system, name, texts if name == "test" else None)
    results = conclude(replace(results, comparisons=measured))
    if texts and (results.test_set.groups or any(c.passed_over for c in measured)):
        return with_slices(results, scores["test"], source_features(texts.examples()))
    return results
