"""Compute the comparisons, verdict and slices of a finished study, and cache them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nets.data.examples import Graph
from orchestrator import evaluation
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import (
    Features,
    sliced_comparison,
    source_features,
    with_slices,
)
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.stages.predict import Decode
from orchestrator.stages.read import stored_examples
from orchestrator.stages.score import Score
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.usage import status_folder
from orchestrator.study.collecting.score_files import arrays_of, content_key
from orchestrator.study.collecting.scored_sets import texts_of
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Failures


def analyse(
    plan: Plan, results: Results, scored: Mapping[str, Mapping[str, Score]], failures: Failures
) -> Results:
    """Add the analysis to the results. `scored` has the finished stages, by split and system."""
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
            judged = with_slices(judged, arrays["test"], _features(plan, judged, failures))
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
    files = [*sorted(Path(evaluation.__file__).parent.rglob("*.py")), Path(__file__)]
    return fingerprint([file.read_text(encoding="utf-8") for file in files])


def _features(plan: Plan, results: Results, failures: Failures) -> Features:
    """Collect what is known of each test example, to slice the results by."""
    store = plan.store
    by_name = source_features(stored_examples(store, results.examples_folder))
    if main := sliced_comparison(results):
        name = main.trials(results)[0].name
        decode = next(t.scores["test"].predictions for t in plan.trials if t.name == name)
        if isinstance(decode, Decode) and (data := decode.data).graph:
            graphs = (e.graph for shard in data.shards(store) for e in data.encoded(store, shard))
            sizes = [(graph.size, merged_mentions(graph)) for graph in graphs if graph]
            by_name["graph nodes"], by_name["merged mentions"] = zip(*sizes, strict=True)
    for stage in plan.columns():
        if stage.key not in failures:
            name = f"column {stage.column}" if stage.column in by_name else stage.column
            by_name[name] = stage.values(store)["value"].to_pylist()
    return by_name


def merged_mentions(graph: Graph) -> int:
    """Count the separate places in the source that each node covers, beyond its first."""
    nodes, tokens = np.unique(np.stack([graph.nodes, graph.tokens]), axis=1)
    return int(np.sum((np.diff(nodes) == 0) & (np.diff(tokens) > 1)))
