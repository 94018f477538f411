"""Collect the content of results.json from the stages' stored outputs."""

import json
from dataclasses import fields, replace
from typing import Any

from orchestrator.components.metrics import user_directions
from orchestrator.components.metrics.scorer import signature, warnings
from orchestrator.config.secrets import redacted
from orchestrator.config.shown import flattened, shown
from orchestrator.config.sweep import AUTO_SEED_COUNTS
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.losses import doubling_fall, late_fall
from orchestrator.evaluation.results.schema import Metrics, Results, Training, TrialResult
from orchestrator.evaluation.wording.cautions import edge_warnings
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.score import Score
from orchestrator.stages.stage import devices_by_phase
from orchestrator.store.cache_store import Store
from orchestrator.store.results_layout import trial_folder
from orchestrator.study.collecting.analysis import analyse
from orchestrator.study.collecting.score_files import digest_of
from orchestrator.study.collecting.scored_sets import scored_set
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Failures, Trial
from orchestrator.study.vocabulary import unknown_shares, vocabulary_warnings


def collect(plan: Plan, failures: Failures, full_plan: Plan | None = None) -> Results:
    """Collect the results. For early ones, `plan` is the finished part of `full_plan`."""
    store, evaluate, tests = plan.store, plan.experiment.evaluate, plan.trials[0].scores
    metrics = plan.study.metrics_of(has_graph=False)
    results = Results(
        plan.experiment.name,
        trials=[_trial(plan, trial, failures) for trial in plan.trials],
        base=_trial(plan, plan.base, failures) if plan.base else None,
        baselines={},
        published=evaluate.published,
        signatures={
            _test_set_name(split): signature(metrics, s.protocol) for split, s in tests.items()
        },
        reference=_reference(full_plan or plan),
        primary_metric=evaluate.primary_metric,
        user_metrics=user_directions(plan.study.metrics),
        margin=evaluate.margin,
        examples_folder=tests["test"].split.folder,
        complete=full_plan is None,
        pending=len(full_plan.trials) - len(plan.trials) if full_plan else 0,
        best={variant: tuned.settings for variant, tuned in plan.best.items()},
        searches={variant: tuned.search for variant, tuned in plan.best.items()},
        looks=list(AUTO_SEED_COUNTS) if plan.study.design.auto_seeds else [],
    )
    for trial, result in zip(plan.trials, results.trials, strict=True):
        if results.base and trial.train.frozen_base:
            result.base_fall = late_fall(results.base)
    if results.complete:
        finished = [stage for stage in plan.stages() if stage.key not in failures]
        results.devices = devices_by_phase(finished, store)
    results.warnings += edge_warnings(results)
    _add_baselines(results, plan, failures)
    systems = {trial.name: trial.scores for trial in plan.trials} | plan.baselines
    scored = {
        split: {
            system: scores[split]
            for system, scores in systems.items()
            if split in scores and scores[split].key not in failures
        }
        for split in tests
    }
    for split, test in tests.items():
        name = _test_set_name(split)
        results.test_sets[name] = scored_set(name, test, scored[split], results, store)
        results.test_sets[name].published = evaluate.test_published.get(name, {})
    for texts in results.warnings, *(trial.warnings for trial in results.all_trials):
        texts[:] = map(redacted, texts)
    results = analyse(plan, results, scored, failures) if results.complete else conclude(results)
    results.warnings += plan.data.warnings
    return results


def _add_baselines(results: Results, plan: Plan, failures: Failures) -> None:
    store, evaluate = plan.store, plan.experiment.evaluate
    systems = shown(plan.study.shared)["evaluate"]["systems"]
    results.baseline_params = {name: flattened(settings) for name, settings in systems.items()}
    results.baseline_params |= {
        name: {"words": evaluate.baseline_words} for name in evaluate.baselines
    }
    for name, scores in plan.baselines.items():
        for split, score in scores.items():
            if score.key in failures:
                _, why = failures[score.key]
                results.warnings.append(f"{name} has no scores on data.{split}. {why}")
            elif split == "test":
                results.baselines[name] = _means(score, store)
                notes = score.predictions.notes(store) + _warnings(score, store)
                results.warnings += [f"{name}: {text}" for text in notes]
                if isinstance(score.predictions, Prompted):
                    results.baseline_counts[name] = score.predictions.counts(store)
            else:
                results.test_baselines.setdefault(_test_set_name(split), {})[name] = _means(
                    score, store
                )
                notes = score.predictions.notes(store)
                results.warnings += [
                    f"{name}, on {_test_set_name(split)}: {text}" for text in notes
                ]


def _trial(plan: Plan, trial: Trial, failures: Failures) -> TrialResult:
    store, train = plan.store, trial.train
    path = store.shown(f"{plan.experiment.name}/{trial_folder(trial.name)}")
    result = TrialResult(
        trial.name, trial.params(), "done", {}, path, train.seed, trial.cells, trial.role
    )
    result.contents, result.is_base = trial.contents(), train.is_seedless
    result.is_prompted = train.is_frozen_whole and (
        plan.study.writes_graphs or train.data.truncation.backbone.family.is_causal
    )
    result.doublings = trial.doublings
    if train.key in failures:
        result.status, result.error = failures[train.key]
    for split, score in trial.scores.items():
        if score.key in failures:
            result.status, result.error = failures[score.key]
        elif split == "test":
            result.metrics = _means(score, store)
            result.warnings += _warnings(score, store)
        else:
            result.tests[_test_set_name(split)] = _means(score, store)
            result.warnings += [
                f"{_test_set_name(split)}: {text}" for text in _warnings(score, store)
            ]
        if not (score.decodes or score.split.metadata(store)["references"]):
            result.warnings.append(
                f"data.{split} has no references, and so no log-likelihood. To have it decoded, "
                "add rouge to evaluate.metrics."
            )
    for split, stage in trial.data.encodings.items():
        is_used = split in ("train", "validation", *trial.scores)  # a base is not tested
        if is_used and stage.key not in failures:
            left_out = train.left_out if split == "train" else ()
            counts = result.counts[split] = stage.counts_without(store, left_out)
            counts["skipped_rows"] = stage.read.metadata(store)["skipped_rows"]
            if split == "train" and trial.data.overlap:
                counts["overlapping_rows"] = trial.data.overlap
            if split != "train" and (attributes := train.attributes(store)):
                counts |= stage.attribute_counts(store).new_types(attributes)
    for part in "edges", "nodes":
        if new := sum(counts.get(f"{part}_of_new_types", 0) for counts in result.counts.values()):
            result.warnings.append(
                f"{part.capitalize()} of a type that training lacked, read as having none: {new:,}."
            )
    if unparsed := sum(counts.get("unparsed_blocks", 0) for counts in result.counts.values()):
        result.warnings.append(
            f"Blocks of text that are unparsed, and have no nodes: {unparsed:,}."
        )
    if (test := result.counts.get("test", {})).get("truncated_graphs"):
        share = test["cut_graph_tokens"] / (test["cut_graph_tokens"] + test["graph_tokens"])
        result.warnings.append(
            f"model.max_graph_tokens cut {test['truncated_graphs']:,} of {test['examples']:,} test "
            f"graphs, and so {share:.0%} of the graphs' text."
        )
    if "target_tokens" in (counts := result.counts.get("train", {})):
        result.warnings += vocabulary_warnings(
            train.data.truncation.backbone.name, unknown_shares(counts)
        )
    trained = trial.base if result.is_base and trial.base else trial
    if record := trained.train.record(store):
        result.training = replace(_training(record), doubling_fall=doubling_fall(trained.doublings))
        result.warnings += _layout_warnings(record, trained.train.cost_settings())
        if (loss := _loss_on_other_inputs(trial, trained, store)) is not None:
            result.training.validation = [(result.training.best_step, loss)]
    return result


def _loss_on_other_inputs(trial: Trial, base: Trial, store: Store) -> float | None:
    """Find a frozen base's validation loss on a trial's inputs, if they are not the base's own."""
    inputs = [side.train.validation and side.train.validation.key for side in (trial, base)]
    if inputs[0] == inputs[1]:
        return None
    return (trial.train.record(store) or {}).get("validation_loss")


def _training(record: dict[str, Any]) -> Training:
    validation = [(step, loss) for step, loss in record["curves"].get("validation_loss", [])]
    values: dict[str, Any] = record | {
        "steps": record["step"],
        "best_step": record["best_step"] or record["step"],
        "first_step": record.get("continued_from", 0) + 1,
        "validation": validation,
        "validation_scores": {
            name.removeprefix("validation_"): [(step, value) for step, value in curve]
            for name, curve in record["curves"].items()
            if name.startswith("validation_") and name != "validation_loss"
        },
    }
    return Training(**{f.name: values[f.name] for f in fields(Training) if f.name in values})


def _layout_warnings(record: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    """Warn if the stored cost is of other workers or micro-batches, which share one model."""
    used = record.get("cost_settings", asked)
    other = [f"train.{key}={json.dumps(used[key])}" for key in asked if used[key] != asked[key]]
    text = f"Its model was stored already, so its time and memory are those of {', '.join(other)}."
    return [text] if other else []


def _reference(plan: Plan) -> str | None:
    """Pick the variant that was named, or else the first without a graph, or else the first."""
    roles = {
        cell.variant: trial.role
        for trial in plan.trials
        if trial.role != "positive"
        for cell in trial.cells
    }
    if (named := plan.experiment.evaluate.reference) in roles:
        return named
    if len(roles) == 1 and not (plan.experiment.evaluate.predictions or plan.study.other_models):
        return None
    return min(roles, key=lambda variant: roles[variant] != "no-graph", default=None)


def _means(score: Score, store: Store) -> Metrics:
    return dict(digest_of(score, store).means)


def _warnings(score: Score, store: Store) -> list[str]:
    examples = sum(score.split.sizes(store))
    return warnings(score.counts(store), examples, digest_of(score, store).repeats)


def _test_set_name(split: str) -> str:
    return split.removeprefix("tests.")
