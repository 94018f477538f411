"""The verdict on summaries that were made elsewhere: files stand in for trials."""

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
from orchestrator.data.grouping import row_groups
from orchestrator.evaluation.comparisons import compare
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.run_folder import Sampled, sampled_places
from orchestrator.evaluation.results.schema import Results, Role, ScoredSet, TrialResult
from orchestrator.evaluation.seed_groups import rouge_metric
from orchestrator.evaluation.slices import source_features, with_slices
from orchestrator.evaluation.texts import Texts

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
    summaries, scores = dict[str, list[str]](), dict[str, dict[str, np.ndarray]]()

    def score(name: str, texts: list[str]) -> tuple[dict[str, float], list[str]]:
        scored, summaries[name] = score_all(metrics, texts, examples, protocol), texts
        scores[name] = {metric: np.array(values) for metric, values in scored.values.items()}
        means = {metric: float(values.mean()) for metric, values in scores[name].items()}
        return means, warnings(scored.counts, len(texts), repeats(texts))

    for variant, (role, params) in VARIANTS.items():
        for seed, output in enumerate(outputs.get(variant, []), 1):
            name, cells = f"{variant},seed={seed}", [Cell(variant, {})]
            means, troubles = score(name, output.summaries)
            labels = {"variant": variant, "seed": seed, **params}
            trial = TrialResult(name, labels, "done", means, output.path, seed, cells, role)
            results.trials.append(replace(trial, warnings=[*output.notes, *troubles]))
    ignoring = [name for name, texts in summaries.items() if repeats(texts)]
    if has_sources := any(any(example.documents) for example in examples):
        words = round(fmean(len(text.split()) for own in examples for text in own.summaries))
        lead = [summarize("lead", example, max(words, 1)) for example in examples]
        results.baselines["lead"], _ = score("lead", lead)
        results.baseline_params["lead"] = {"words": words}

    texts = Texts(lambda: examples, summaries.__getitem__, protocol, metrics)
    metric = rouge_metric(results)
    parts = {name: texts.precision_and_recall(name, metric) for name in summaries}
    results.test_sets = {"test": ScoredSet(row_groups(examples), ignoring, parts)}
    results = conclude(replace(results, comparisons=compare(results, scores, texts=texts)))
    if has_sources:
        results = with_slices(results, scores, source_features(examples))
    samples = [
        Sampled(
            examples[place],
            {name: own[place] for name, own in summaries.items()},
            {name: {m: values[place] for m, values in own.items()} for name, own in scores.items()},
            extreme,
        )
        for place, extreme in sampled_places(results).items()
        if place < len(examples)
    ]
    return results, samples
