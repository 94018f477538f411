"""What is known of each test example, to slice the results by."""

import numpy as np

from nets.data.examples import Graph
from orchestrator.analysis.slices import Features, sliced_comparison, source_features
from orchestrator.execution.runner import Failures
from orchestrator.planning.plan import Plan
from orchestrator.results.schema import Results
from orchestrator.stages.predict import Decode
from orchestrator.stages.read import stored_examples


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
