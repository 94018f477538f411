"""The comparisons, verdict and slices of a finished study, computed once for its scores."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nets.data.examples import Graph
from orchestrator import evaluation as analysis
from orchestrator.evaluation.comparisons import compare
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.slices import Features, sliced_comparison, source_features, with_slices
from orchestrator.evaluation.spooled_scores import spooled_scores
from orchestrator.stages.predict import Decode
from orchestrator.stages.read import stored_examples
from orchestrator.stages.score import Score
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.usage import status_folder
from orchestrator.study.collecting.score_files import arrays_of, content_key
from orchestrator.study.collecting.scored_sets import texts_of
from orchestrator.study.plan import Plan
from orchestrator.study.runner import Failures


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


def features(plan: Plan, results: Results, failures: Failures) -> Features:
    store = plan.store
    found = source_features(stored_examples(store, results.examples_folder))
    if main := sliced_comparison(results):
        name = main.trials(results)[0].name
        decode = next(own.scores["test"].predictions for own in plan.trials if own.name == name)
        if isinstance(decode, Decode) and (data := decode.data).graph:
            graphs = (own.graph for n in data.shards(store) for own in data.encoded(store, n))
            sizes = [(own.size, merged_mentions(own)) for own in graphs if own]
            found["graph nodes"], found["merged mentions"] = zip(*sizes, strict=True)
    for stage in plan.columns():
        if stage.key not in failures:
            name = f"column {stage.column}" if stage.column in found else stage.column
            found[name] = stage.values(store)["value"].to_pylist()
    return found


def merged_mentions(graph: Graph) -> int:
    """Count the separate places in the source that each node covers, beyond its first."""
    nodes, tokens = np.unique(np.stack([graph.nodes, graph.tokens]), axis=1)
    return int(np.sum((np.diff(nodes) == 0) & (np.diff(tokens) > 1)))
