"""Check whether publishing would lose a finished result, which must then move to history."""

import json
from collections.abc import Mapping

from orchestrator.evaluation.results.schema import Results
from orchestrator.store.owned_folder import Content, OwnedFolder
from orchestrator.store.results_layout import is_result


def replaces_files(folder: OwnedFolder, wanted: Mapping[str, Content]) -> bool:
    """Tell whether a result would change or go. It may be renamed, as by gaining `seed=1`."""
    kept = {content.checksum for content in wanted.values()}
    return any(
        checksum != wanted[name].checksum if name in wanted else checksum not in kept
        for name, checksum in folder.record.files.items()
        if is_result(name) and not _only_signature_differs(folder, name, wanted)
    )


def _only_signature_differs(folder: OwnedFolder, name: str, wanted: Mapping[str, Content]) -> bool:
    """Tell whether a metrics.json would get the same scores under another signature."""
    if not name.endswith("metrics.json") or name not in wanted:
        return False
    try:
        stored = json.loads(folder.store.read(folder.path(name)) or b"")
        signed = Content.json(stored | {"signature": wanted[name].document["signature"]})
    except (ValueError, TypeError):
        return False
    return signed.checksum == wanted[name].checksum


def replaces_input(folder: OwnedFolder, wanted: Mapping[str, Content], path: str) -> bool:
    return any(
        name not in wanted or wanted[name].checksum != folder.record.files[name]
        for name in files_of(folder, path)
    )


def files_of(folder: OwnedFolder, path: str) -> list[str]:
    return [name for name in folder.record.files if f"{name}/".startswith(f"{path}/")]


def replaces_findings(earlier: Results, results: Results, named_reference: str | None) -> bool:
    """Tell whether a system's scores would go, or the verdict would be reached by other rules."""
    if not _scores(earlier) <= _scores(results) or earlier.signatures.keys() - results.signatures:
        return True
    if earlier.stale and any(comparison.level for comparison in earlier.comparisons):
        return True
    variants = {cell.variant for trial in earlier.trials for cell in trial.cells}
    # A variant that is added may become the reference by default, and that replaces nothing.
    chosen = earlier.reference and results.reference in {*variants, named_reference}
    return bool(earlier.comparisons) and (
        results.primary_metric != earlier.primary_metric
        or results.margin != earlier.margin
        or results.looks != earlier.looks
        or (bool(chosen) and results.reference != earlier.reference)
    )


def _scores(results: Results) -> set[tuple[object, ...]]:
    scores = [
        (cell.variant, trial.seed, trial.metrics)
        for trial in results.trials
        for cell in trial.cells
        if trial.status == "done"
    ]
    scores += [(name, 0, metrics) for name, metrics in results.baselines.items()]
    # By their text, since a NaN would not equal itself.
    return {(name, seed, repr(sorted(metrics.items()))) for name, seed, metrics in scores}
