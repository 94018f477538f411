"""The comparisons, verdict and slices of a finished study, computed once for its scores."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from orchestrator import analysis
from orchestrator.analysis.comparisons import compare
from orchestrator.analysis.conclusion import conclude
from orchestrator.analysis.slices import sliced_comparison, with_slices
from orchestrator.analysis.spooled_scores import spooled_scores
from orchestrator.execution.features import features
from orchestrator.execution.runner import Failures
from orchestrator.execution.score_files import arrays_of, content_key
from orchestrator.execution.scored_sets import texts_of
from orchestrator.planning.plan import Plan
from orchestrator.results.schema import Results
from orchestrator.stages.score import Score
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.usage import status_folder


def analysed(
    plan: Plan, results: Results, scored: Mapping[str, Mapping[str, Score]], failures: Failures
) -> Results:
    """`scored` has the stages that finished, by split and then by system."""
    store = plan.store

    def compute() -> dict[str, Any]:
        arrays = {}
        for split, test in plan.trials[0].scores.items():
            systems = scored[split].items()
            arrays[split] = spooled_scores((name, arrays_of(s, store)) for name, s in systems)
            texts = texts_of(test, scored[split], store)
            results.comparisons += compare(
                results, arrays[split], split.removeprefix("tests."), texts
            )
        judged = conclude(results)
        if sliced_comparison(judged):
            judged = with_slices(judged, arrays["test"], features(plan, judged, failures))
        return judged.to_json()

    scores = [(s.key, content_key(s, store)) for split in scored.values() for s in split.values()]
    columns = [stage.key for stage in plan.columns() if stage.key not in failures]
    key = fingerprint(_analysis_code(), results.to_json(), scores, columns)
    # With automatic seeds, a run goes through several numbers of trials.
    name = f"{status_folder(results.name)}/analysis-of-{len(results.trials)}-trials"
    return Results.from_json(store.memoised(name, key, compute))


@cache
def _analysis_code() -> str:
    """Hash the analysis itself, so that no change to it needs a version to be raised."""
    files = [*sorted(Path(analysis.__file__).parent.glob("*.py")), Path(__file__)]
    files.append(Path(__file__).with_name("features.py"))
    return fingerprint([file.read_text(encoding="utf-8") for file in files])
