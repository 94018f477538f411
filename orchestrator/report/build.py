"""Puts the verdict, tables, figures and samples of an experiment into one page."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.analysis.cautions import cautions
from orchestrator.analysis.groups import headline_metric
from orchestrator.analysis.names import listing
from orchestrator.analysis.verdict import verdict
from orchestrator.corpora.example import Example
from orchestrator.report import chart, run_figures, run_tables, score_figures, score_tables
from orchestrator.report.chart import Chart
from orchestrator.report.samples import sample
from orchestrator.report.table import Number, Table
from orchestrator.results import Results

Part = Table | Chart


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    parts: list[Part]


def build_report(
    results: Results, samples: Sequence[tuple[Example, dict[str, str]]]
) -> dict[str, bytes]:
    """The report's files by relative name. `samples` pairs examples with each system's summary."""
    with chart.style():
        sections = [
            Section(anchor, title, shown)
            for anchor, title, parts in _contents(results)
            if (shown := [part for part in parts if part])
        ]
    page = (
        _template_environment()
        .get_template("report.html")
        .render(
            results=results,
            verdict=verdict(results),
            cautions=cautions(results),
            warnings=[*results.warnings, *_trial_warnings(results)],
            failures=[trial for trial in results.trials if trial.error],
            facts=_facts(results),
            sections=sections,
            samples=[sample(example, summaries, results) for example, summaries in samples],
        )
    )
    files = {
        f"{'tables' if isinstance(part, Table) else 'figures'}/{name}": content
        for section in sections
        for part in section.parts
        for name, content in part.files().items()
    }
    return {"report.html": page.encode(errors="replace"), **files}


def _contents(results: Results) -> Iterator[tuple[str, str, Sequence[Part]]]:
    tests = [None, *score_tables.further_test_sets(results)]
    scores: list[Part] = [score_tables.scores(results, name) for name in tests]
    comparisons: list[Part] = []
    if metric := headline_metric(results):
        scores += score_figures.scores(results, metric)
        scores += score_figures.against_settings(results, metric)
        scores += score_figures.propagation_map(results, metric)
        comparisons = [
            *score_figures.differences(results, metric),
            score_tables.differences(results, "reference", metric),
            score_tables.differences(results, "control", metric),
            score_tables.ablations(results),
            score_tables.differences(results, "baseline", metric),
        ]
    yield "results", "Results", scores
    yield "comparisons", "Comparisons", comparisons
    yield (
        "novelty",
        "Abstractiveness",
        [*score_figures.novelty(results), score_tables.novelty(results)],
    )
    inputs = [run_tables.graph_sizes(results), run_tables.losses_of_text(results)]
    yield "inputs", "Inputs", [*run_figures.graph_sizes(results), *inputs]
    training = [*run_figures.validation(results), *run_figures.costs(results)]
    yield "training", "Training", [*training, run_tables.costs(results)]


def _facts(results: Results) -> list[str]:
    """The size of the study, for the line under its name."""
    counts = {
        "trial": len(results.trials),
        "variant": len({cell.variant for trial in results.trials for cell in trial.cells}),
        "seed": len({trial.seed for trial in results.trials}),
        "test example": max(
            (trial.counts.get("test", {}).get("examples", 0) for trial in results.trials), default=0
        ),
    }
    return [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]


def _trial_warnings(results: Results) -> list[str]:
    """A warning that several trials share is given once."""
    names: dict[str, list[str]] = defaultdict(list)
    for trial in results.trials:
        for warning in trial.warnings:
            names[warning].append(trial.name)
    return [f"{listing(trials, most=3)}: {warning}" for warning, trials in names.items()]


def _template_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("orchestrator.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.tests["numeral"] = lambda value: isinstance(value, Number)
    return environment
