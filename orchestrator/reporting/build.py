"""Build the report: one page with an experiment's verdict, tables, figures and samples."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from orchestrator.evaluation.labels import needs_control, quality_metrics
from orchestrator.evaluation.results.run_folder import Sampled
from orchestrator.evaluation.results.schema import Kind, Results
from orchestrator.evaluation.trial_groups import (
    further_test_sets,
    headline_metric,
    lead_metric,
    on_test_set,
)
from orchestrator.evaluation.wording.cautions import choices, failures, warnings
from orchestrator.evaluation.wording.verdict import headline
from orchestrator.reporting import (
    chart,
    curve_figures,
    doubling_figures,
    gain_figures,
    grid_figures,
    run_figures,
    run_tables,
    score_figures,
    score_tables,
    tuning_tables,
)
from orchestrator.reporting.chart import Chart
from orchestrator.reporting.samples import sample
from orchestrator.reporting.slice_tables import slice_tables
from orchestrator.reporting.table import Number, Table

Part = Table | Chart
_RIVALS: tuple[Kind, ...] = ("no-graph", "reference", "control", "positive")


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    parts: list[Part]
    verdict: str = ""
    sentences: Sequence[str] = ()


def build_report(
    results: Results, samples: Sequence[Sampled], settings: Table | None = None
) -> dict[str, bytes]:
    """Build the report's files by relative name. `settings` lists how compared systems differ."""
    with chart.style():
        sections = [
            replace(section, parts=[part for part in section.parts if part])
            for section in _contents(results, settings)
            if any(section.parts)  # a table without rows is false
        ]
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Table):
            part.experiment = results.name
    page = _template().render(
        results=results,
        verdict=headline(results).text,
        cautions=[caution.text for caution in results.cautions],
        warnings=warnings(results),
        failures=failures(results),
        sizes=_study_sizes(results),
        sections=sections,
        samples=[sample(sampled, results) for sampled in samples],
    )
    files = {
        f"{'tables' if isinstance(part, Table) else 'figures'}/{name}": content
        for section in sections
        for part in section.parts
        for name, content in part.files().items()
    }
    return {"report.html": page.encode(errors="replace"), **files}


def comparison_tables(results: Results) -> list[Table]:
    """Tabulate the intervals on the verdict's metric, and on any other that needs a control."""
    if not (metric := headline_metric(results)):
        return []
    return [
        *(score_tables.differences(results, kind, metric) for kind in _RIVALS),
        *(
            score_tables.against_controls(results, other)
            for other in quality_metrics(results)
            if needs_control(other) and other != metric
        ),
        score_tables.ablations(results),
        score_tables.differences(
            results, "baseline", lead_metric(results) if needs_control(metric) else metric
        ),
    ]


def _contents(results: Results, settings: Table | None) -> Iterator[Section]:
    """Yield the page's sections in order, with their tables and figures."""
    scores: list[Part] = [score_tables.scores(results)]
    comparisons: list[Part] = []
    if metric := headline_metric(results):
        scores += score_figures.scores(results, metric)
        # A sweep's table is long, and its figures say the same at a glance.
        scores[:0] = [
            *gain_figures.against_settings(results, metric),
            *grid_figures.against_settings(results, metric),
            *grid_figures.propagation_map(results, metric),
        ]
        comparisons = [*score_figures.differences(results, metric), *comparison_tables(results)]
    yield Section("results", "Results", scores)
    yield Section("settings", "Settings", [settings] if settings else [])
    yield Section("comparisons", "Comparisons", comparisons)
    yield Section("slices", "Where it helps", [*slice_tables(results)])
    for number, name in enumerate(further_test_sets(results), 1):
        yield _test_set(on_test_set(results, name), name, number)
    tuning: list[Part] = [tuning_tables.chosen(results), tuning_tables.candidates(results)]
    yield Section("tuning", "Tuning", tuning, sentences=choices(results))
    novelty = score_tables.novelty(results)
    yield Section("novelty", "Abstractiveness", [*score_figures.novelty(results), novelty])
    inputs = [
        run_tables.graph_sizes(results),
        run_tables.frame_coverage(results),
        run_tables.truncation(results),
        run_tables.unknown_tokens(results),
    ]
    yield Section("inputs", "Inputs", [*run_figures.graph_sizes(results), *inputs])
    training: list[Part] = [
        *doubling_figures.gain_figure(results),
        doubling_figures.gain_table(results),
        *curve_figures.validation(results),
        *run_figures.costs(results),
    ]
    yield Section(
        "training", "Training", [*training, run_tables.costs(results), run_tables.probes(results)]
    )


def _test_set(results: Results, name: str, number: int) -> Section:
    """Build the section for one of data.tests. Its tables' names end in the set's name."""
    tables = [score_tables.scores(results)]
    metric = headline_metric(results)
    if metric:
        tables += [score_tables.differences(results, kind, metric) for kind in _RIVALS]
    suffix = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else f"set.{number}"
    for table in tables:
        table.name, table.title = f"{table.name}-{suffix}", f"{table.title} on {name}"
    verdict = headline(results).text if results.comparisons or not metric else ""
    return Section(f"test-{suffix}", f"On {name}", [*tables], verdict)


def _study_sizes(results: Results) -> list[str]:
    """Describe the size of the study, for the line under its name."""
    examples = [trial.counts.get("test", {}).get("examples", 0) for trial in results.trials]
    examples += [c.examples for c in results.comparisons if not c.test_set]
    counts = {
        "trial" if results.trained else "file": len(results.trials),
        "variant": len({cell.variant for trial in results.trials for cell in trial.cells}),
        "seed": len({trial.seed for trial in results.trials}),
        "test example": max(examples, default=0),
    }
    sizes = [_counted(count, noun) for noun, count in counts.items() if count]
    return sizes if results.complete else [*sizes, f"{_counted(results.pending, 'trial')} pending"]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("orchestrator.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.tests["numeral"] = lambda value: isinstance(value, Number)
    return environment.get_template("report.html")
