"""`bassline compare`."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson
from orchestrator.cli.outputs import COMPARISON, OutputFile


def compare(
    folders: Annotated[
        list[str],
        typer.Argument(help="Folders of results, the latest or in history.", metavar="DIR"),
    ],
    reference: Annotated[
        str | None,
        typer.Option(help="The variant that the others are compared with. By default the first's."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="The metric of the verdict. By default the first's.")
    ] = None,
    html: Annotated[Path, typer.Option(help="Where to write the report.")] = Path(
        "comparison.html"
    ),
    as_json: AsJson = False,
) -> None:
    """Set the variants of several experiments on one test set side by side."""
    from orchestrator.evaluation.across_experiments.merging import merged
    from orchestrator.evaluation.results.points import value_text
    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.reporting import score_tables
    from orchestrator.reporting.build import build_report
    from orchestrator.reporting.table import Table

    (page := OutputFile(html, "--html", COMPARISON)).check(folders)
    comparison = merged([RunFolder.at(folder) for folder in folders], reference, metric)
    results = comparison.results
    rows = [
        {"System": variant, "Seeds": ", ".join(map(str, comparison.seeds.get(variant, []))) or None}
        | {
            key: None if (value := by_variant.get(variant)) is None else value_text(value)
            for key, by_variant in comparison.differing.items()
        }
        for variant in dict.fromkeys(chain(comparison.seeds, *comparison.differing.values()))
    ]
    settings = Table("settings", "Settings that differ", rows)
    page.write(build_report(results, comparison.samples, settings)["report.html"])
    if as_json:
        extra = {
            "seeds": comparison.seeds,
            "settings": comparison.differing,
            "report": str(html.absolute()),
        }
        print(json.dumps(results.to_json() | extra, indent=2))
        return
    against = score_tables.differences(results, "reference", results.primary_metric)
    for table in filter(None, (score_tables.scores(results), against, settings)):
        print(table.markdown())
    cautions = (caution.text for caution in results.cautions)
    print(*results.warnings, *cautions, results.verdict and results.verdict.text, sep="\n")
