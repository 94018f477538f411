"""Tables of scores, and of the differences between them."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.components.baselines.extractive import BASELINES
from orchestrator.components.metrics import NovelNgrams
from orchestrator.components.metrics.scorer import read_signature
from orchestrator.evaluation.labels import (
    LABELS,
    baseline_name,
    digits,
    direction,
    is_rouge,
    listing,
    margin,
    metric_name,
    needs_control,
    percent,
    quality_metrics,
    score_columns,
    setting_heading,
    signed,
)
from orchestrator.evaluation.results.points import value_text
from orchestrator.evaluation.results.schema import Comparison, Kind, Metrics, Obstacle, Results
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, from_the_graph
from orchestrator.evaluation.rule.standings import ALPHA, LEAST_EXAMPLES
from orchestrator.evaluation.trial_groups import (
    Group,
    cells,
    headline_metric,
    rouge_metric,
    systems,
)
from orchestrator.reporting.table import Number, Table, Value

NOVELTY = {
    name: column.title.removeprefix("Novel ") for name, column in NovelNgrams.columns.items()
}

_MARKS = {"helps": " ↑", "hurts": " ↓", "equivalent": " ≈"}
_NEEDS: dict[Obstacle, str] = {
    "empty_graphs": "A verdict needs graphs that are not mostly empty.",
    "lost_seeds": "An arm that lost seeds gets no verdict.",
    "one_seed": "A verdict needs two seeds or more: another seed could reverse a difference.",
    "few_examples": f"A verdict needs {LEAST_EXAMPLES} test examples.",
    "learned_nothing": "A verdict needs models that have learned something.",
}


def scores(results: Results) -> Table:
    """Tabulate the mean scores of every system, baseline and published result."""
    columns, metric = score_columns(results), rouge_metric(results)
    columns |= {
        f"{metric}_{part}": f"{metric_name(metric)} {part}" for part in ("precision", "recall")
    }
    parts = results.test_set.precision_recall
    results = replace(
        results,
        trials=[
            replace(trial, metrics=trial.metrics | parts.get(trial.name, {}))
            for trial in results.trials
        ],
        baselines={name: means | parts.get(name, {}) for name, means in results.baselines.items()},
    )
    measured = _trial_rows(results, columns)
    rivals = _quoted_rows(results.baselines, columns)
    published = _quoted_rows(results.published, columns, " †")
    contenders = [row for row in rivals if row["System"] != baseline_name("oracle")]
    _embolden([*measured, *contenders], results)
    signature = read_signature(results.signatures.get("test", ""))
    measure = "recall" if signature.get("measure") == "recall" else "F1"
    scored = "rouge" in signature and headline_metric(results) is not None
    lower = [name for name in results.user_metrics if direction(results, name) < 0]
    notes = {
        f"ROUGE is {measure} under the {signature.get('rouge')} protocol.": scored,
        "Mean ± standard deviation over seeds.": any(
            len(group.trials) > 1 for group in systems(results)
        ),
        "The oracle picks sentences, up to Lead's length, by reading the references.": "oracle"
        in results.baselines,
        "Copied is the share of words in runs of four that the source has too: copying is "
        "faithful for nothing.": any(row.get(columns["copied"]) for row in measured + rivals),
        f"Lower is better in {', '.join(lower)}.": lower,
        "† Published figures: quoted, not measured here.": published,
    }
    note = " ".join(note for note, applies in notes.items() if applies)
    return Table("results", "Scores", measured, rivals, published, note=note)


def novelty(results: Results) -> Table:
    abstractive = {name: m for name, m in results.baselines.items() if name not in BASELINES}
    return Table(
        "novel-ngrams",
        "Novel n-grams (%)",
        _trial_rows(results, NOVELTY),
        _quoted_rows(abstractive, NOVELTY),
        _quoted_rows(results.published, NOVELTY, " (published)"),
        note="The share of a summary's distinct n-grams that its source lacks.",
    )


def differences(results: Results, kind: Kind, metric: str) -> Table:
    """Tabulate the comparisons of one kind on one metric."""
    comparisons = [c for c in comparisons_on(results, metric) if c.kind == kind]
    rivals = {
        "reference": results.reference,
        "control": "controls",
        "baseline": "baselines",
        "no-graph": "no graph",
    }
    title = f"Against {rivals[kind]}" if kind in rivals else "The positive control"
    note = _intervals_note(comparisons, results)
    if needs_control(metric):
        note = (
            f"Extra parameters alone raise this metric, so only a control gives a verdict. {note}"
        )
    if kind == "positive":
        note = (
            "Its graph points at the reference's words, so it is no system. A study that cannot "
            "see its gain could not have seen another. It helps only if its whole interval clears "
            f"the margin. {note}"
        )
    return Table(
        f"against-{kind}",
        title,
        _difference_rows(comparisons, named=kind != "reference"),
        note=note,
    )


def against_controls(results: Results, metric: str) -> Table:
    """Tabulate a metric that needs a control, such as log-likelihood, if it is not the primary."""
    comparisons = [
        c for c in from_the_graph(comparisons_on(results, metric)) if c.against_role == "control"
    ]
    note = "Extra parameters alone raise this metric, so it is judged against the controls only."
    note += f" {_intervals_note(comparisons, results)}"
    rows = _difference_rows(comparisons, named=True)
    return Table(
        metric.replace("_", "-"), f"{metric_name(metric)} against controls", rows, note=note
    )


def _difference_rows(comparisons: list[Comparison], *, named: bool) -> list[dict[str, Value]]:
    return [
        {
            "System": comparison.variant,
            **_settings(comparison.point, comparisons),
            "Against": baseline_name(comparison.against_label)
            if named or comparison.against_point
            else None,
            "Seeds": Number(comparison.seeds, 0),
            f"Δ {metric_name(comparison.metric)}": Number(
                comparison.difference, digits(comparison.metric), sign=True
            ),
            "Low": Number.of(comparison.low, digits(comparison.metric), sign=True),
            "High": Number.of(comparison.high, digits(comparison.metric), sign=True),
            "Level": percent(comparison.level) if comparison.level else None,
            "At equal length": _span(comparison.equal_length or [], comparison.metric) or None,
            "Verdict": comparison.verdict,
            "Detectable": Number.of(comparison.detectable, digits(comparison.metric)),
            "Ahead on": Number(comparison.wins, 0),
            "Behind on": Number(comparison.losses, 0),
        }
        for comparison in comparisons
    ]


def _span(ends: Sequence[float], metric: str) -> str:
    return " to ".join(signed(end, digits(metric)) for end in ends)


def _intervals_note(comparisons: list[Comparison], results: Results) -> str:
    notes = []
    if any(comparison.verdict for comparison in comparisons):
        reasons = []
        if sum(not comparison.primary for comparison in comparisons) > 1:
            reasons.append("several comparisons")
        if results.looks:
            reasons.append("each look at more seeds")
        raised = f" A level above {1 - ALPHA:.0%} allows for {listing(reasons)}." if reasons else ""
        seeds = " and seeds" if any(comparison.seeds > 1 for comparison in comparisons) else ""
        least = margin(results, comparisons[0].metric)
        notes.append(
            f"Intervals are over examples{seeds}.{raised} To help or hurt, a difference must reach "
            f"{least:g}, and its interval must rule out half of that. Equivalent means within "
            f"±{least:g}."
            if least
            else f"Intervals are over examples{seeds}.{raised} This metric has no margin."
        )
    if any(c.tests_graph and c.verdict for c in from_the_graph(comparisons)):
        rival = "its control" if needs_control(comparisons[0].metric) else "none"
        notes.append(f"Between a graph and {rival}, the verdict weighs the controls and Lead too.")
    if any(comparison.passed_over for comparison in comparisons):
        notes.append("Only each arm's best training settings by validation loss get a verdict.")
    if others := {c.variant: None for c in comparisons if c.kind == "control" and c.confounds}:
        notes.append(
            f"The controls of {listing(list(others))} are made from another graph model, so they "
            "count towards no outcome."
        )
    obstacles = {comparison.obstacle for comparison in comparisons}
    notes += [text for obstacle, text in _NEEDS.items() if obstacle in obstacles]
    if comparisons:
        examples = comparisons[0].examples
        units = results.test_set.units(examples)
        grouped = f", which share {units:,} sources or groups" if units < examples else ""
        notes.append(
            "Δ is the system's mean score minus its rival's. Ahead and behind count the "
            f"{examples:,} test examples{grouped}."
        )
    return " ".join(notes)


def ablations(results: Results) -> Table:
    """Tabulate each variant's changes, and its differences from the reference on every metric."""
    groups = cells(results)
    rows: dict[tuple[str, str], dict[str, Value]] = {}
    for metric in quality_metrics(results):
        comparisons = [
            c
            for c in comparisons_on(results, metric)
            if c.kind == "reference" and not c.passed_over
        ]
        for comparison in comparisons:
            row = rows.setdefault(
                (comparison.variant, repr(comparison.point)), {"System": comparison.variant}
            )
            row |= _settings(comparison.point, comparisons) | {
                "Changes": _changes(comparison, groups, results)
            }
            mark = _MARKS.get(comparison.verdict or "", "")
            number = Number(comparison.difference, digits(metric), sign=True, mark=mark)
            row[f"Δ {metric_name(metric)}"] = number
    marked = any(isinstance(n, Number) and n.mark for row in rows.values() for n in row.values())
    return Table(
        "ablations",
        f"Differences from {results.reference} on every metric",
        rows.values(),
        note=f"Δ is a system's mean score minus that of {results.reference}."
        + " ↑ helps, ↓ hurts, ≈ equivalent. No mark, no conclusion." * marked,
    )


def _changes(comparison: Comparison, groups: list[Group], results: Results) -> str | None:
    """List the settings in which a variant differs from the reference."""
    params, reference_params = (
        comparison.trials(results)[0].params,
        comparison.against_trials(results)[0].params,
    )
    # A model without a graph has no graph settings: for those, the first graph model stands in.
    graphs = [group.trials[0].params for group in groups if group.role == "graph"]
    unset: dict[str, Any] = {"graph.attributes": None}  # which is no parameter until it is set
    usual = ChainMap(reference_params, *graphs[:1], unset, *graphs[1:])
    changes = [
        f"{key}: {value_text(value)}"
        for key, value in params.items()
        if key not in (*LABELS, *groups[0].point) and value != usual.get(key, value)
    ]
    return ", ".join(changes) or None


def _trial_rows(results: Results, metrics: Mapping[str, str]) -> list[dict[str, Value]]:
    groups = [group for group in systems(results) if any(map(group.values, metrics))]
    seeded = any(len(group.trials) > 1 for group in groups)
    return [
        {
            "System": group.variant,
            **_settings(group.point, groups),
            "Seeds": Number(len(group.trials), 0) if seeded else None,
            **{
                heading: Number.over(group.values(metric), _digits(metric))
                for metric, heading in metrics.items()
            },
        }
        for group in groups
    ]


def _quoted_rows(
    scored: Mapping[str, Metrics], metrics: Mapping[str, str], suffix: str = ""
) -> list[dict[str, Value]]:
    return [
        {
            "System": baseline_name(name) + suffix,
            **{head: Number.of(values.get(key), _digits(key)) for key, head in metrics.items()},
        }
        for name, values in scored.items()
        if values.keys() & metrics
    ]


def _settings(point: Mapping[str, Any], among: Iterable[Group | Comparison]) -> dict[str, Value]:
    """Make a cell for every swept setting, so that all rows put their columns in one order."""
    keys = dict.fromkeys(key for system in among for key in system.point)
    return {setting_heading(key): value_text(point[key]) if key in point else None for key in keys}


def _embolden(rows: Sequence[dict[str, Value]], results: Results) -> None:
    """Put the best value of each metric in bold."""
    for metric in quality_metrics(results):
        heading, pick = metric_name(metric), max if direction(results, metric) > 0 else min
        numbers = [(row, n) for row in rows if isinstance(n := row.get(heading), Number)]
        best = pick((number.value for _, number in numbers), default=None)
        if len(numbers) > 1:
            for row, number in numbers:
                row[heading] = replace(number, bold=number.value == best)


def _digits(metric: str) -> int:
    if metric in (*NOVELTY, "summary_words"):
        return 1
    if metric.endswith(("_precision", "_recall")) and is_rouge(metric.partition("_")[0]):
        return 2
    return digits(metric)
