"""`bassline score`: the metrics of any system's output, with no experiment and no Ray."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import AsJson, Protocol
from orchestrator.cli.outputs import SCORES, OutputFile
from orchestrator.cli.piped import as_files
from orchestrator.components.metrics import METRICS, Metric, find_metrics
from orchestrator.components.metrics.scorer import repeats, score_all, signature, warnings
from orchestrator.components.names import built_in
from orchestrator.components.text.rouge_protocols import BY_NAME as PROTOCOLS
from orchestrator.config.paths import anchored
from orchestrator.config.schema import EvaluateSettings
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import digits, metric_name, printable

if TYPE_CHECKING:
    from orchestrator.data.predictions import Paired
    from orchestrator.data.summaries import Summaries


def score(
    predictions: Annotated[
        str,
        typer.Argument(
            help="A system's summaries: lines, a table, JSON, a toolkit's log or a folder.",
            metavar="PREDICTIONS",
        ),
    ],
    references: Annotated[
        list[str] | None,
        typer.Argument(
            help="The same, or any corpus; several give several references, and with none they "
            "stand beside the predictions. After them, settings for reading, as in "
            "columns.summary=gold or predictions.column=output.",
            metavar="REFERENCE",
        ),
    ] = None,
    protocol: Protocol = "default",
    metric: Annotated[
        list[str] | None,
        typer.Option(
            help=f"A metric to compute beside ROUGE: {', '.join([*METRICS][1:])} or file.py:Name."
        ),
    ] = None,
    faithfulness_model: Annotated[
        str, typer.Option(help="The entailment model of --metric faithfulness.")
    ] = EvaluateSettings.faithfulness_model,
    scores: Annotated[
        Path | None,
        typer.Option(help="Also write each example's scores to this file, as JSON Lines."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a system's summaries against references."""
    metrics = find_metrics(["rouge", *(metric or [])], "--metric")
    built_in(PROTOCOLS, protocol, "--protocol", or_code=False)
    arguments = [predictions, *(references or [])]
    if output := scores and OutputFile(scores, "--scores", SCORES):
        output.check(arguments)
    paired = _paired(arguments, protocol, metrics)
    model = anchored(faithfulness_model, ("evaluate", "faithfulness_model"), None, None)
    settings = EvaluateSettings(faithfulness_model=model)
    metrics = tuple(own.configured(settings, download=True) for own in metrics)
    scored = score_all(metrics, paired.summaries, paired.examples, protocol)
    if output:
        columns = scored.values | scored.details
        rows = (
            {"id": paired.examples[n].id} | {name: own[n] for name, own in columns.items()}
            for n in paired.order
        )
        output.write("".join(f"{json.dumps(row)}\n" for row in rows))
    means = {name: fmean(values) for name, values in scored.values.items()}
    count = len(paired.examples)
    doubts = warnings(scored.counts, count, repeats(paired.summaries)) + paired.warnings()
    pairs = zip(paired.summaries, paired.examples, strict=True)
    if 2 * (copies := sum(summary in own.summaries for summary, own in pairs)) > count:
        doubts.append(f"{copies:,} of {count:,} examples have their reference as their summary.")
    if not any(example.documents for example in paired.examples):
        doubts += [
            f"{own.code.name} got no documents, for the references hold none."
            for own in metrics
            if own.code
        ]
    for doubt in doubts:
        print(f"warning: {doubt}", file=sys.stderr)

    facts: dict[str, Any] = {
        "examples": count,
        "signature": signature(metrics, protocol),
        "warnings": doubts,
        "predictions": _described(paired.predictions),
        "references": list(map(_described, paired.references)),
        "pairing": paired.pairing,
    }
    if as_json:
        print(json.dumps(means | facts, indent=2))
        return
    lines = [(metric_name(name), f"{mean:6.{digits(name)}f}") for name, mean in means.items()]
    lines += [("Examples", f"{count:6,}"), ("Signature", facts["signature"])]
    sides = [("Predictions", facts["predictions"])]
    sides += [("References", own) for own in facts["references"]]
    for side, own in sides:
        named = f", column {', '.join(own['columns'])}" * bool(own["columns"])
        lines += [(side, printable(own["path"] + named))]
        lines += [("", printable(note)) for note in own["notes"]]
    width = max(len(title) for title, _ in lines) + 1
    for title, text in [*lines, ("Paired", printable(paired.pairing))]:
        print(f"{title:<{width}}{text}")


def _paired(arguments: list[str], protocol: str, metrics: Sequence[Metric]) -> "Paired":
    from orchestrator.cli.data_arguments import PREDICTIONS, given_to_score
    from orchestrator.data.predictions import pair_with_references
    from orchestrator.data.summaries import read_references

    needs_sources = any(own.needs_sources for own in metrics)
    sourced = needs_sources or any(own.code for own in metrics)
    with as_files(arguments) as files:
        predictions, sources = given_to_score(files)
        references = [read_references(source, sources=sourced) for source in sources]
        limit = sources[0].limit
        paired = pair_with_references(predictions, references, protocol, PREDICTIONS, limit)
    first = paired.predictions.rows[0]
    if sources[0].path[0] not in files[1:] and first.choice is None and first in references[0].rows:
        raise InputError(
            f"{arguments[0]} holds one text for each example. Give the references too."
        )
    if needs_sources and not any(example.documents for example in paired.examples):
        raise InputError(
            "--metric needs the sources. Give the corpus as the references and, if its source "
            "could be in several columns, set data.columns.source."
        )
    return paired


def _described(read: "Summaries") -> dict[str, Any]:
    return {"path": read.name, "columns": read.columns, "notes": read.tally.told()}
