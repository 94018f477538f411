"""`bassline rank`: a blind human evaluation, from empty sheets to a table of ratings."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, Results
from orchestrator.errors import InputError

app = typer.Typer(help="Have people rank summaries blind.", no_args_is_help=True)


@app.command()
def export(
    run: Results,
    system: Annotated[
        list[str] | None,
        typer.Option(help="A variant, trial or baseline; repeat it. By default, every variant."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A new folder for the sheets.")
    ] = Path("ranking"),
    examples: Annotated[int, typer.Option(min=1, help="Test examples to draw.")] = 100,
    annotators: Annotated[int, typer.Option(min=1, help="Each gets a sheet of their own.")] = 2,
    max_length_ratio: Annotated[
        float, typer.Option(min=1, help="Skip examples whose summaries differ in length by more.")
    ] = 2.0,
    seed: Annotated[int, typer.Option(help="Chooses the examples and their order.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Write shuffled ranking sheets that do not name the systems."""
    from orchestrator.evaluation.ranking import sheets
    from orchestrator.evaluation.ranking.sampling import choose_systems, draw_items
    from orchestrator.evaluation.results.run_folder import RunFolder

    folder = RunFolder.at(run)
    systems = choose_systems(folder.results(), system or [])
    summaries = {label: folder.summaries(name) for label, name in systems.items()}
    items = draw_items(folder.examples(), summaries, examples, max_length_ratio, seed)
    paths = sheets.write_sheets(output, items, annotators, seed)
    if len(items) < examples:
        print(f"warning: only {len(items)} test examples are fit to rank.", file=sys.stderr)
    if as_json:
        written = {"sheets": [*map(str, paths)], "key": str(output / sheets.KEY)}
        listed = [{"system": label, "summaries_by": name} for label, name in systems.items()]
        print(json.dumps(written | {"systems": listed, "examples": len(items)}, indent=2))
        return
    print(f"{len(items)} examples, with summaries by {', '.join(systems.values())}.")
    print(f"Give each annotator {output / sheets.INSTRUCTIONS} and one of:", *paths, sep="\n  ")
    print(f"Keep {output / sheets.KEY} from them. When they are done: bassline rank score {output}")


@app.command()
def score(
    folder: Annotated[
        Path, typer.Argument(help="The folder that `rank export` wrote.", metavar="FOLDER")
    ],
    filled: Annotated[
        list[Path] | None,
        typer.Argument(help="By default, every CSV file in the folder.", metavar="SHEET"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rate the systems from filled sheets."""
    from orchestrator.evaluation.ranking.ratings import rate
    from orchestrator.evaluation.ranking.sheets import read_sheets
    from orchestrator.reporting.ranking_table import ranking_table

    rankings, warnings = read_sheets(folder, filled or [])
    ratings = rate(rankings)
    table = ranking_table(ratings, len(rankings))
    files = {folder / "tables" / name: content for name, content in table.files().items()}
    if clash := {path.resolve() for path in files} & {path.resolve() for path in filled or []}:
        raise InputError(f"{min(clash)} is a sheet, and the ratings would replace it. Rename it.")
    (folder / "tables").mkdir(exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        summary = {"rankings": len(rankings), "warnings": warnings}
        print(json.dumps({"systems": [*map(asdict, ratings)], **summary}, indent=2))
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(table.markdown()))
    print(f"As Markdown, CSV and LaTeX: {folder / 'tables'}")
