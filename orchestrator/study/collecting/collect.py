"""From the stages' stored results to the results of the experiment."""

import json
from dataclasses import fields
from typing import Any

from orchestrator.components.metrics import user_directions
from orchestrator.components.metrics.scorer import signature, warnings
from orchestrator.config.secrets import redacted
from orchestrator.config.shown import flattened, shown
from orchestrator.config.sweep import LOOKS
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.schema import Metrics, Results, Training, TrialResult
from orchestrator.evaluation.tuning_notes import edge_warnings
from orchestrator.stages.encode import Encode
from orchestrator.stages.predict import Decode
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.read import Filtered
from orchestrator.stages.score import Score
from orchestrator.stages.stage import devices_by_phase
from orchestrator.store.cache_store import Store
from orchestrator.store.results_layout import trial_folder
from orchestrator.study.collecting.analysis import analysed
from orchestrator.study.collecting.score_files import digest_of
from orchestrator.study.collecting.scored_sets import scored_set
from orchestrator.study.plan import Plan
from orchestrator.study.runner import Failures
from orchestrator.study.trials import Trial
from orchestrator.study.vocabulary import lacking, shares_unknown


def collect(plan: Plan, failures: Failures, whole: Plan | None = None) -> Results:
    """Gather the results. While trials remain, `plan` is the finished part of the `whole`."""
    store, evaluate, tests = plan.store, plan.experiment.evaluate, plan.trials[0].scores
    results = Results(
        plan.experiment.name,
        trials=[_trial(plan, trial, failures) for trial in plan.trials],
        baselines={},
        published=evaluate.published,
        signatures={_short(split): signature(s.metrics, s.protocol) for split, s in tests.items()},
        reference=_reference(whole or plan),
        primary_metric=evaluate.primary_metric,
        user_metrics=user_directions(plan.inputs.metrics),
        margin=evaluate.margin,
        examples_folder=tests["test"].split.folder,
        complete=whole is None,
        pending=len(whole.trials) - len(plan.trials) if whole else 0,
        best={variant: best for variant, (best, _) in plan.tuning.items()},
        searches={variant: search for variant, (_, search) in plan.tuning.items()},
        looks=list(LOOKS) if plan.study.design.auto_seeds else [],
    )
    if results.complete:
        finished = [stage for stage in plan.stages() if stage.key not in failures]
        results.devices = devices_by_phase(finished, store)
    written = shown(plan.study.shared)["evaluate"]
    results.baseline_params = {name: flattened(own) for name, own in written["systems"].items()}
    results.baseline_params |= {
        name: {"words": evaluate.baseline_words} for name in evaluate.baselines
    }
    results.warnings += edge_warnings(results)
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
                results.test_baselines.setdefault(_short(split), {})[name] = _means(score, store)
                notes = score.predictions.notes(store)
                results.warnings += [f"{name}, on {_short(split)}: {text}" for text in notes]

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
        name = _short(split)
        results.test_sets[name] = scored_set(name, test, scored[split], results, store)
        results.test_sets[name].published = evaluate.test_published.get(name, {})
    for texts in results.warnings, *(trial.warnings for trial in results.trials):
        texts[:] = map(redacted, texts)
    return analysed(plan, results, scored, failures) if results.complete else conclude(results)


def _trial(plan: Plan, trial: Trial, failures: Failures) -> TrialResult:
    store, train = plan.store, trial.train
    path = store.shown(f"{plan.experiment.name}/{trial_folder(trial.name)}")
    result = TrialResult(
        trial.name, trial.params(), "done", {}, path, train.seed, trial.cells, trial.role
    )
    result.contents = trial.contents()
    encoded: dict[str, Encode | None] = {"train": train.data, "validation": train.validation}
    for split, score in trial.scores.items():
        assert isinstance(score.predictions, Decode)
        encoded[split] = score.predictions.data
        if score.key in failures:
            result.status, result.error = failures[score.key]
        elif split == "test":
            result.metrics = _means(score, store)
            result.warnings += _warnings(score, store)
        else:
            result.tests[_short(split)] = _means(score, store)
            result.warnings += [f"{_short(split)}: {text}" for text in _warnings(score, store)]
    for split, stage in encoded.items():
        if stage and stage.key not in failures:
            left_out = train.left_out if split == "train" else ()
            counts = result.counts[split] = stage.counts_without(store, left_out)
            counts["skipped_rows"] = stage.read.facts(store)["skipped_rows"]
            if overlap := stage.read.left_out if isinstance(stage.read, Filtered) else left_out:
                counts["overlapping_rows"] = len(overlap)
    if unparsed := sum(counts.get("unparsed_blocks", 0) for counts in result.counts.values()):
        result.warnings.append(
            f"Blocks of text that are unparsed, and have no nodes: {unparsed:,}."
        )
    if "target_tokens" in (counts := result.counts.get("train", {})):
        result.warnings += lacking(train.data.cut.backbone.name, shares_unknown(counts))
    if record := train.record(store):
        result.training = _training(record)
        result.warnings += _other_layout(record, train.cost_settings())
    return result


def _training(record: dict[str, Any]) -> Training:
    validation = [(step, loss) for step, loss in record["curves"].get("validation_loss", [])]
    known: dict[str, Any] = record | {
        "steps": record["step"],
        "best_step": record["best_step"] or record["step"],
        "validation": validation,
        "validation_scores": {
            name.removeprefix("validation_"): [(step, value) for step, value in curve]
            for name, curve in record["curves"].items()
            if name.startswith("validation_") and name != "validation_loss"
        },
    }
    return Training(**{own.name: known[own.name] for own in fields(Training) if own.name in known})


def _other_layout(record: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    """Warn if the cost is of another layout, since one stored model serves them all."""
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
    if len(roles) == 1 and not (plan.experiment.evaluate.predictions or plan.inputs.rivals):
        return None
    return min(roles, key=lambda variant: roles[variant] != "no-graph", default=None)


def _means(score: Score, store: Store) -> Metrics:
    return dict(digest_of(score, store).means)


def _warnings(score: Score, store: Store) -> list[str]:
    examples = sum(score.split.sizes(store))
    return warnings(score.counts(store), examples, digest_of(score, store).repeats)


def _short(split: str) -> str:
    return split.removeprefix("tests.")
