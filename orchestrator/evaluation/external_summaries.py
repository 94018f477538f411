"""`bassline verdict`: judge summaries that were made elsewhere. Each file stands in for a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from orchestrator.components.baselines.extractive import summarize
from orchestrator.components.metrics import Metric
from orchestrator.components.metrics.scorer import repeats, score_all, signature, warnings
from orchestrator.config.sweep import Cell
from orchestrator.data.example import Example
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.run_folder import Sampled, sampled_indices
from orchestrator.evaluation.results.schema import Metrics, Results, Role, TrialResult
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import source_features, with_slices
from orchestrator.evaluation.statistics.texts import Texts

# Each variant's role, and the settings by which the analysis would know it in a run.
VARIANTS: dict[str, tuple[Role, dict[str, Any]]] = {
    "graph": ("graph", {}),
    "no-graph": ("no-graph", {}),
    "control": ("control", {}),
    "positive": ("positive", {}),
    "positive-edges": ("positive", {"graph.builder": "oracle-edges"}),
}


@dataclass(frozen=True)
class Output:
    """One seed's summaries, in the order of the test set."""

    path: str
    summaries: list[str]
    notes: list[str]


def judge_outputs(
    results: Results,
    examples: Sequence[Example],
    outputs: Mapping[str, Sequence[Output]],
    metrics: Sequence[Metric],
    protocol: str,
) -> tuple[Results, list[Sampled]]:
    """Score and judge each variant's files. `results` brings the name, metric and margin."""
    results = replace(results, trained=False, reference="no-graph")
    results.signatures = {"test": signature(metrics, protocol)}
    summaries: dict[str, list[str]] = {}  # by system
    scores: dict[str, dict[str, np.ndarray]] = {}

    def add_system(name: str, texts: list[str]) -> tuple[Metrics, list[str]]:
        """Score a system's summaries, and give its means and warnings."""
        scored = score_all(metrics, texts, examples, protocol)
        summaries[name] = texts
        scores[name] = {metric: np.array(values) for metric, values in scored.values.items()}
        means = {metric: float(values.mean()) for metric, values in scores[name].items()}
        return means, warnings(scored.counts, len(texts), repeats(texts))

    for variant, (role, params) in VARIANTS.items():
        for seed, output in enumerate(outputs.get(variant, []), 1):
            name, cells = f"{variant},seed={seed}", [Cell(variant, {})]
            means, score_warnings = add_system(name, output.summaries)
            labels = {"variant": variant, "seed": seed, **params}
            trial = TrialResult(name, labels, "done", means, output.path, seed, cells, role)
            results.trials.append(replace(trial, warnings=[*output.notes, *score_warnings]))
    if has_sources := any(any(example.documents) for example in examples):
        references = (text for example in examples for text in example.summaries)
        words = round(fmean(len(text.split()) for text in references))
        lead = [summarize("lead", example, max(words, 1)) for example in examples]
        results.baselines["lead"], _ = add_system("lead", lead)
        results.baseline_params["lead"] = {"words": words}

    texts = Texts(lambda: examples, summaries.__getitem__, protocol, metrics)
    results.test_sets = {"test": texts.scored_set(results)}
    results = conclude(replace(results, comparisons=compare(results, scores, texts=texts)))
    if has_sources:
        results = with_slices(results, scores, source_features(examples))

    def sampled(index: int, extreme: str) -> Sampled:
        example_scores = {
            name: {metric: values[index] for metric, values in by_metric.items()}
            for name, by_metric in scores.items()
        }
        example_summaries = {name: column[index] for name, column in summaries.items()}
        return Sampled(examples[index], example_summaries, example_scores, extreme)

    shown = sampled_indices(results).items()
    return results, [sampled(index, extreme) for index, extreme in shown if index < len(examples)]
