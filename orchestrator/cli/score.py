"""`bassline score`: score any system's summaries, without an experiment or Ray."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import AsJson, Protocol
from orchestrator.cli.outputs import SCORES, OutputFile
from orchestrator.cli.piped import as_files
from orchestrator.components.lookup import built_in
from orchestrator.components.metrics import METRICS, Metric, Scored, find_metrics
from orchestrator.components.metrics.scorer import repeats, score_all, signature, warnings
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS as PROTOCOLS
from orchestrator.config.paths import absolute_path
from orchestrator.config.schema import EvaluateSettings
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import digits, metric_name, printable

if TYPE_CHECKING:
    from orchestrator.data.predictions import Paired
    from orchestrator.data.predictions.summary_files import Summaries


@dataclass(frozen=True)
class _InputFile:
    """How the predictions, or one set of references, were read."""

    path: str
    columns: list[str]
    notes: list[str]


@dataclass(frozen=True)
class _Metadata:
    """What is printed after the scores. These fields are keys of the JSON output."""

    examples: int
    signature: str
    warnings: list[str]
    predictions: _InputFile
    references: list[_InputFile]
    pairing: str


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
    output = OutputFile(scores, "--scores", SCORES) if scores else None
    if output:
        output.check(arguments)
    paired = _read_pairs(arguments, protocol, metrics)
    model = absolute_path(faithfulness_model, ("evaluate", "faithfulness_model"), None, None)
    settings = EvaluateSettings(faithfulness_model=model)
    metrics = tuple(unconfigured.configured(settings, download=True) for unconfigured in metrics)
    scored = score_all(metrics, paired.summaries, paired.examples, protocol)
    if output:
        output.write("".join(_score_lines(scored, paired)).encode())

    means = {name: fmean(values) for name, values in scored.values.items()}
    metadata = _Metadata(
        examples=len(paired.examples),
        signature=signature(metrics, protocol),
        warnings=_collect_warnings(scored, paired, metrics),
        predictions=_describe(paired.predictions),
        references=[_describe(summaries) for summaries in paired.references],
        pairing=paired.pairing,
    )
    for warning in metadata.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(means | asdict(metadata), indent=2))
    else:
        _print_table(means, metadata)


def _read_pairs(arguments: list[str], protocol: str, metrics: Sequence[Metric]) -> "Paired":
    from orchestrator.cli.data_arguments import PREDICTIONS, parse_score_arguments
    from orchestrator.data.predictions import pair_with_references
    from orchestrator.data.predictions.summary_files import read_references

    needs_sources = any(metric.needs_sources for metric in metrics)
    with_sources = needs_sources or any(metric.code for metric in metrics)
    with as_files(arguments) as files:
        predictions, sources = parse_score_arguments(files)
        references = [read_references(source, sources=with_sources) for source in sources]
        limit = sources[0].limit
        paired = pair_with_references(predictions, references, protocol, PREDICTIONS, limit)
    first = paired.predictions.rows[0]
    is_lone_file = sources[0].path[0] not in files[1:]
    if is_lone_file and first.choice is None and first in references[0].rows:
        raise InputError(
            f"{arguments[0]} holds one text for each example. Give the references too."
        )
    if needs_sources and not any(example.documents for example in paired.examples):
        raise InputError(
            "--metric needs the sources. Give the corpus as the references and, if its source "
            "could be in several columns, set data.columns.source."
        )
    return paired


def _score_lines(scored: Scored, paired: "Paired") -> Iterator[str]:
    """Yield each example's scores as a line of JSON."""
    columns = scored.values | scored.details
    for index in paired.order:
        scores = {name: values[index] for name, values in columns.items()}
        yield json.dumps({"id": paired.examples[index].id} | scores) + "\n"


def _collect_warnings(scored: Scored, paired: "Paired", metrics: Sequence[Metric]) -> list[str]:
    count = len(paired.examples)
    messages = warnings(scored.counts, count, repeats(paired.summaries)) + paired.warnings()
    pairs = zip(paired.summaries, paired.examples, strict=True)
    copies = sum(summary in example.summaries for summary, example in pairs)
    if 2 * copies > count:
        messages.append(f"{copies:,} of {count:,} examples have their reference as their summary.")
    if not any(example.documents for example in paired.examples):
        messages += [
            f"{metric.code.name} got no documents, for the references hold none."
            for metric in metrics
            if metric.code
        ]
    return messages


def _describe(summaries: "Summaries") -> _InputFile:
    return _InputFile(summaries.name, summaries.columns, summaries.tally.all_notes())


def _print_table(means: dict[str, float], metadata: _Metadata) -> None:
    rows = [(metric_name(name), f"{mean:6.{digits(name)}f}") for name, mean in means.items()]
    rows += [("Examples", f"{metadata.examples:6,}"), ("Signature", metadata.signature)]
    inputs = [("Predictions", metadata.predictions)]
    inputs += [("References", file) for file in metadata.references]
    for title, file in inputs:
        columns = f", column {', '.join(file.columns)}" if file.columns else ""
        rows.append((title, printable(file.path + columns)))
        rows += [("", printable(note)) for note in file.notes]
    rows.append(("Paired", printable(metadata.pairing)))
    width = max(len(title) for title, _ in rows) + 1
    for title, text in rows:
        print(f"{title:<{width}}{text}")
