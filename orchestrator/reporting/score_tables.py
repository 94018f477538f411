"""Tables of scores, and of the differences between them."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.components.baselines.extractive import BASELINES
from orchestrator.components.metrics import NovelNgrams
from orchestrator.components.metrics.scorer import read_signature
from orchestrator.evaluation.findings import ALPHA, Comparison, Kind, findings, from_the_graph
from orchestrator.evaluation.labels import (
    LABELS,
    LENGTH,
    baseline_name,
    digits,
    direction,
    is_rouge,
    listing,
    metric_name,
    percent,
    quality_metrics,
    score_columns,
    setting_name,
    signed,
    value_text,
)
from orchestrator.evaluation.obstacles import LEAST_EXAMPLES, Obstacle
from orchestrator.evaluation.results.schema import Metrics, Results
from orchestrator.evaluation.seed_groups import Group, cells, headline_metric, rouge_metric, systems
from orchestrator.reporting.table import Number, Table, Value

NOVELTY = {name: own.title.removeprefix("Novel ") for name, own in NovelNgrams.columns.items()}

_MARKS = {"helps": " ↑", "hurts": " ↓", "equivalent": " ≈"}
_NEEDS: dict[Obstacle, str] = {
    "empty_graphs": "A verdict needs graphs that are not mostly empty.",
    "lost_seeds": "An arm that lost seeds gets no verdict.",
    "one_seed": "A verdict needs two seeds or more: another seed could reverse a difference.",
    "few_examples": f"A verdict needs {LEAST_EXAMPLES} test examples.",
    "learned_nothing": "A verdict needs models that have learned something.",
}


def scores(results: Results) -> Table:
    columns, metric = score_columns(results), rouge_metric(results)
    columns |= {
        f"{metric}_{part}": f"{metric_name(metric)} {part}" for part in ("precision", "recall")
    }
    parts = results.test_set.precision_recall
    results = replace(
        results,
        trials=[replace(t, metrics=t.metrics | parts.get(t.name, {})) for t in results.trials],
        baselines={name: own | parts.get(name, {}) for name, own in results.baselines.items()},
    )
    measured = _trial_rows(results, columns)
    rivals = _quoted_rows(results.baselines, columns)
    published = _quoted_rows(results.published, columns, " †")
    contenders = [row for row in rivals if row["System"] != baseline_name("oracle")]
    _embolden([*measured, *contenders], results)
    rule = read_signature(results.signatures.get("test", ""))
    measure = "recall" if rule.get("measure") == "recall" else "F1"
    scored = "rouge" in rule and headline_metric(results) is not None
    lower = [name for name in results.user_metrics if direction(results, name) < 0]
    notes = {
        f"ROUGE is {measure} under the {rule.get('rouge')} protocol.": scored,
        "Mean ± standard deviation over seeds.": any(len(g.trials) > 1 for g in systems(results)),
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
    found = [each for each in findings(results, metric) if each.kind == kind]
    rivals = {
        "reference": results.reference,
        "control": "controls",
        "baseline": "baselines",
        "no-graph": "no graph",
    }
    title = f"Against {rivals[kind]}" if kind in rivals else "The positive control"
    note = _intervals_note(found, results)
    if kind == "positive":
        note = (
            "Its graph points at the reference's words, so it is no system. A study that cannot "
            "see its gain could not have seen another. It helps only if its whole interval clears "
            f"the margin. {note}"
        )
    return Table(
        f"against-{kind}", title, _difference_rows(found, named=kind != "reference"), note=note
    )


def secondary(results: Results, metric: str) -> Table:
    found = [
        each for each in from_the_graph(findings(results, metric)) if each.against_role == "control"
    ]
    note = "Extra parameters alone raise it, so it is judged against the controls only."
    rows = _difference_rows(found, named=True)
    return Table(
        metric.replace("_", "-"), f"{metric_name(metric)} against controls", rows, note=note
    )


def _difference_rows(found: list[Comparison], *, named: bool) -> list[dict[str, Value]]:
    return [
        {
            "System": each.variant,
            **_settings(each.point, found),
            "Against": baseline_name(each.against_label) if named or each.against_point else None,
            "Seeds": Number(each.seeds, 0),
            f"Δ {metric_name(each.metric)}": Number(
                each.difference, digits(each.metric), sign=True
            ),
            "Low": Number.of(each.low, digits(each.metric), sign=True),
            "High": Number.of(each.high, digits(each.metric), sign=True),
            "Level": percent(each.level) if each.level else None,
            "At equal length": _span(each.equal_length or [], each.metric) or None,
            "Verdict": each.verdict,
            "Detectable": Number.of(each.detectable, digits(each.metric)),
            "Ahead on": Number(each.wins, 0),
            "Behind on": Number(each.losses, 0),
        }
        for each in found
    ]


def _span(ends: Sequence[float], metric: str) -> str:
    return " to ".join(signed(end, digits(metric)) for end in ends)


def _intervals_note(found: list[Comparison], results: Results) -> str:
    notes = []
    if any(each.verdict for each in found):
        reasons = ["several comparisons"] * (sum(not each.primary for each in found) > 1)
        reasons += ["each look at more seeds"] * bool(results.looks)
        raised = f" A level above {1 - ALPHA:.0%} allows for {listing(reasons)}." * bool(reasons)
        seeds = " and seeds" * any(each.seeds > 1 for each in found)
        notes.append(
            f"Low and High bound an interval over examples{seeds}.{raised} To help or hurt, a "
            f"difference must reach {results.margin:g}, and its interval must rule out half of "
            f"that. Equivalent means within ±{results.margin:g}. Detectable is the smallest true "
            "difference that four such studies in five would tell from zero."
        )
    if any(each.tests_graph and each.verdict for each in from_the_graph(found)):
        notes.append("Between a graph and none, the verdict weighs the controls and Lead too.")
    if any(each.passed_over for each in found):
        notes.append("Only each arm's best training settings by validation loss get a verdict.")
    notes += [text for name, text in _NEEDS.items() if any(e.obstacle == name for e in found)]
    if found:
        examples, units = found[0].examples, results.test_set.units(found[0].examples)
        grouped = f", which share {units:,} sources or groups" * (units < examples)
        notes.append(f"Ahead and behind count the {examples:,} test examples{grouped}.")
    return " ".join(notes)


def ablations(results: Results) -> Table:
    """Tabulate each variant's changes, and its differences from the reference on every metric."""
    groups = cells(results)
    rows: dict[tuple[str, str], dict[str, Value]] = {}
    for metric in quality_metrics(results):
        found = [
            e for e in findings(results, metric) if e.kind == "reference" and not e.passed_over
        ]
        for each in found:
            row = rows.setdefault((each.variant, repr(each.point)), {"System": each.variant})
            row |= _settings(each.point, found) | {"Changes": _changes(each, groups, results)}
            mark = _MARKS.get(each.verdict or "", "")
            number = Number(each.difference, digits(metric), sign=True, mark=mark)
            row[f"Δ {metric_name(metric)}"] = number
    marked = any(isinstance(n, Number) and n.mark for row in rows.values() for n in row.values())
    return Table(
        "ablations",
        f"Differences from {results.reference} on every metric",
        rows.values(),
        note="↑ helps, ↓ hurts, ≈ equivalent. No mark, no conclusion." if marked else "",
    )


def _changes(finding: Comparison, groups: list[Group], results: Results) -> str | None:
    ours, theirs = finding.trials(results)[0].params, finding.against_trials(results)[0].params
    # A model without a graph has no graph settings: for those, the first graph model stands in.
    graphs = [group.trials[0].params for group in groups if group.role == "graph"]
    usual = ChainMap(theirs, *graphs)
    changes = [
        f"{key}: {value_text(value)}"
        for key, value in ours.items()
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
    keys = dict.fromkeys(key for each in among for key in each.point)
    headings = {key: "Length" if key == LENGTH else setting_name(key) for key in keys}
    return {
        name: value_text(point[key]) if key in point else None for key, name in headings.items()
    }


def _embolden(rows: Sequence[dict[str, Value]], results: Results) -> None:
    for metric in quality_metrics(results):
        heading, pick = metric_name(metric), max if direction(results, metric) > 0 else min
        numbers = [(row, n) for row in rows if isinstance(n := row.get(heading), Number)]
        best = pick((number.value for _, number in numbers), default=None)
        for row, number in numbers if len(numbers) > 1 else ():
            row[heading] = replace(number, bold=number.value == best)


def _digits(metric: str) -> int:
    is_part = metric.endswith(("_precision", "_recall")) and is_rouge(metric.partition("_")[0])
    return 1 if metric in (*NOVELTY, "summary_words") else 2 if is_part else digits(metric)
