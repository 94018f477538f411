"""The metric and margin that each test set was first scored under, in any experiment of a storage.

The record lies beside the test set's examples in the cache, and so lasts as long as they do.
"""

from typing import Any

from orchestrator.results.run_folder import RunFolder
from orchestrator.results.schema import Results
from orchestrator.storage.history import history_of
from orchestrator.storage.store import Store


def first_scored(store: Store, examples_folder: str, results: Results) -> dict[str, Any]:
    """Read the record. Without one, the experiment's oldest results on those examples tell."""
    if entry := store.entry(_entry(examples_folder)):
        return entry.facts
    folders = [*history_of(store, results.name), results.name]
    stored = (RunFolder(store, folder).stored_results() for folder in folders)
    first = next((own for own in stored if own and own.examples_folder == examples_folder), results)
    return {
        "experiment": results.name,
        "primary_metric": first.primary_metric,
        "margin": first.margin,
    }


def record_first_scoring(store: Store, examples_folder: str, rule: dict[str, Any]) -> None:
    if not store.entry(_entry(examples_folder)):
        with store.commit(_entry(examples_folder)) as draft:
            draft.facts.update(rule)


def _entry(examples_folder: str) -> str:
    return f"{examples_folder}/first-scored"
