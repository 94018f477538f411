"""Simulated experiments whose true differences are known."""

import json
from itertools import product
from statistics import fmean

import numpy as np

from orchestrator.config.sweep import Cell
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.points import LENGTH, OMEGA, PROPAGATION
from orchestrator.evaluation.results.schema import Results, Training, TrialResult
from orchestrator.evaluation.statistics.comparisons import compare

ROLES = {
    "no-graph": "no-graph",
    "other-backbone": "no-graph",
    "shuffled": "control",
    "random-nodes": "control",
    "no-edges": "control",
    "positive": "positive",
    "positive-edges": "positive",
}
PARAMS = {
    "no-graph": {"model.kind": "seq2seq"},
    "shuffled": {"graph.edges": "shuffled"},
    "random-nodes": {"graph.nodes": "random"},
    "no-edges": {"graph.edges": "none"},
    "positive-edges": {"graph.builder": "oracle-edges"},
    "no-shortcut": {"graph.shortcut_edges": False},
    "other-backbone": {"model.kind": "seq2seq", "model.backbone": "t5"},
}
LEVELS = {"rouge1": 40, "rouge2": 18, "rougeL": 30, "rougeLsum": 36, "summary_words": 60}
NOVELTY = {"novel_1grams": 6, "novel_2grams": 25, "novel_3grams": 40, "novel_4grams": 50}
SWEEP = {LENGTH: [400, 800, 1600], OMEGA: [0.5, 0.9], PROPAGATION: [1, 2]}


def simulate(effects, grid=None, seeds=3, baselines=None, reference="no-graph", examples=300):
    """`effects` maps each variant to its true gain, or to a function from a point to that."""
    random = np.random.default_rng(0)
    difficulty = random.normal(0, 5, examples)
    scores, trials = {}, {}

    def score(name, gain):
        scores[name] = {
            metric: level + gain + difficulty + random.normal(0, 0.3, examples)
            for metric, level in (LEVELS | NOVELTY).items()
        }
        scores[name]["summary_words"] -= gain
        return {metric: fmean(values) for metric, values in scores[name].items()}

    grid = grid or {}
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    for (variant, effect), point, seed in product(effects.items(), points, range(1, seeds + 1)):
        role = ROLES.get(variant, "graph")
        ignored = (OMEGA, PROPAGATION) if role == "no-graph" else ()
        settings = {key: value for key, value in point.items() if key not in ignored}
        name = "-".join(map(str, [variant, *settings.values(), f"seed{seed}"]))
        if name not in trials:
            metrics = score(name, effect(settings) if callable(effect) else effect)
            trials[name] = _trial(name, variant, role, settings, seed, metrics, examples)
        trials[name].cells.append(Cell(variant, point))
    results = Results(
        "study",
        list(trials.values()),
        {name: score(name, gain) for name, gain in (baselines or {}).items()},
        reference=reference if reference in effects else None,
    )
    return results, scores


def study(*arguments, **options):
    return judged(*simulate(*arguments, **options))


def judged(results, scores):
    results.comparisons = compare(results, scores)
    return conclude(results)


def store(folder, document, scores):
    """Write a folder of results whose cache is gone."""
    for name, columns in scores.items():
        kind = "baselines" if name in document["baselines"] else "trials"
        (folder / kind / name).mkdir(parents=True)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        summaries = [{"summary": f"Summary {index}"} for index in range(len(rows))]
        for file, lines in {"scores": rows, "predictions": summaries}.items():
            (folder / kind / name / f"{file}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    located = {"signatures": {"test": "rouge:default"}, "examples_folder": "cache/examples/gone"}
    (folder / "results.json").write_text(json.dumps(document | located))


def add_test_set(results, name, effects, **options):
    """Scores the same trials on one of data.tests, where their true gains are `effects`."""
    other, scores = simulate(effects, **options)
    for trial, twin in zip(results.trials, other.trials, strict=True):
        trial.tests[name], trial.counts[f"tests.{name}"] = twin.metrics, twin.counts["test"]
    results.test_baselines[name] = other.baselines
    results.comparisons += compare(results, scores, name)
    vars(results).update(vars(conclude(results)))


def _trial(name, variant, role, point, seed, metrics, examples):
    graph = role != "no-graph"
    length = point.get(LENGTH, 400)
    params = {"variant": variant, "seed": seed, "model.kind": "bass", "model.backbone": "bart"}
    params[LENGTH] = length
    if graph:
        params |= {"graph.edges": "parsed", "graph.nodes": "parsed", "graph.shortcut_edges": True}
    loss = 4 - metrics["rouge2"] / 10
    training = Training(
        steps=400,
        best_step=300,
        seconds=length * (1.2 if graph else 1),
        peak_memory_mb=2000 + length * (2 if graph else 1.5),
        parameters=160_000_000 if graph else 139_000_000,
        validation=[(100, loss + 0.6), (200, loss + 0.2), (300, loss), (400, loss + 0.01)],
        loss_without_graph=loss + 0.1 if graph else None,
    )
    counts = {
        split: {
            "examples": size,
            "source_tokens": size * length * 9 // 10,
            "nodes": size * length // 5 * graph,
            "edges": size * length // 4 * graph,
            "truncated_sources": size * 100 // length,
            "truncated_targets": 3,
            "empty_graphs": 1 * graph,
            "unparsed_blocks": 2 * graph,
        }
        for split, size in {"train": 2000, "test": examples}.items()
    }
    params |= point | PARAMS.get(variant, {})
    return TrialResult(
        name, params, "done", metrics, name, seed, [], role, training=training, counts=counts
    )
