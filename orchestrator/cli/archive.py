"""`bassline archive` and `bassline recompute`: scores to publish, and the intervals from them."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, Results, check_margin
from orchestrator.cli.outputs import ARCHIVE, VERDICT_PAGE, OutputFile
from orchestrator.errors import InputError


def archive(
    folder: Results,
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file to write.")],
) -> None:
    """Pack a study's results and per-example scores, without any text, for others to check."""
    from orchestrator.evaluation.archive.packing import archive_of
    from orchestrator.evaluation.results.run_folder import RunFolder

    (file := OutputFile(output, "--output", ARCHIVE)).check([folder])
    file.write(archive_of(RunFolder.at(folder)))


def recompute(
    archives: Annotated[
        list[Path],
        typer.Argument(help="Files that `bassline archive` wrote.", metavar="ZIP", exists=True),
    ],
    margin: Annotated[
        float | None, typer.Option(help="Judge by this margin, and not by the study's own.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Also write the report to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compute every interval and verdict again from archived scores, and check the stored ones."""
    from orchestrator.evaluation.archive.checking import discrepancies, intervals, recomputed
    from orchestrator.evaluation.archive.reading import Archive
    from orchestrator.evaluation.labels import listing
    from orchestrator.evaluation.wording.verdict import headline
    from orchestrator.reporting.build import build_report, comparison_tables
    from orchestrator.reporting.slice_tables import slice_tables

    check_margin(margin)
    if (html or as_json) and archives[1:]:
        raise InputError("--html and --json take one archive.")
    if page := html and OutputFile(html, "--html", VERDICT_PAGE):
        page.check(archives)
    is_confirmed = True
    for path in archives:
        packed = Archive.read(path)
        at_own_margin = recomputed(packed)
        results = recomputed(packed, margin) if margin else at_own_margin
        if as_json:
            print(json.dumps(results.to_json(), indent=2))
        else:
            trends = [table for table in slice_tables(results) if table.name == "trends"]
            tables = (table.markdown() for table in comparison_tables(results) + trends if table)
            verdict = headline(results)
            print(f"# {results.name}\n", *tables, f"{verdict.outcome}: {verdict.text}\n", sep="\n")
        if wrong := discrepancies(packed, at_own_margin):
            print(f"{path}: its scores do not give {listing(wrong)}.", file=sys.stderr)
        else:
            count = len(intervals(packed.results))
            print(f"{path}: its means, {count} intervals and verdict agree.", file=sys.stderr)
        is_confirmed &= not wrong
        if page:
            results.name = f"Verdict on {results.name}"
            page.write(build_report(results, [])["report.html"])
    if not is_confirmed:
        raise typer.Exit(1)
