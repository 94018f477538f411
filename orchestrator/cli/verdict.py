"""`bassline verdict`: whether a graph helps, from summaries made anywhere. It needs no Ray."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import AsJson, Protocol, check_margin
from orchestrator.cli.outputs import VERDICT_PAGE, OutputFile
from orchestrator.cli.piped import as_files
from orchestrator.components.lookup import built_in
from orchestrator.components.metrics import METRICS, Metric, find_metrics, user_directions
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS as PROTOCOLS
from orchestrator.config.schema import EvaluateSettings
from orchestrator.config.sweep import AUTO_SEED_COUNTS
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.data.example import Example
    from orchestrator.evaluation.external_summaries import Output

Files = dict[str, list[str]]  # by variant, one for each seed


def _files(system: str) -> Any:
    return typer.Option(help=f"Summaries of {system}. Repeat it for each seed.", metavar="FILE")


def verdict(
    test: Annotated[
        list[str],
        typer.Argument(
            help="The test set: any corpus, or a file of references. After it, settings for "
            "reading, as in columns.group=meeting or predictions.column=output.",
            metavar="TEST",
        ),
    ],
    graph: Annotated[list[str], _files("the model with the graph")],
    no_graph: Annotated[list[str], _files("the same model without it")],
    control: Annotated[list[str] | None, _files("it with a meaningless graph")] = None,
    positive: Annotated[list[str] | None, _files("it with nodes that hold the answer")] = None,
    positive_edges: Annotated[list[str] | None, _files("it with edges that do")] = None,
    metric: Annotated[
        str, typer.Option(help="The metric of the verdict: a ROUGE, another, or file.py:Name.")
    ] = EvaluateSettings.primary_metric,
    margin: Annotated[
        float | None,
        typer.Option(help=f"The smallest gain that matters. By default {EvaluateSettings.margin}."),
    ] = None,
    protocol: Protocol = "default",
    auto_seeds: Annotated[
        bool,
        typer.Option("--auto-seeds", help="Allow for looks at 3, 6 and 12 seeds, as a run does."),
    ] = False,
    html: Annotated[Path | None, typer.Option(help="Also write the report to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge whether a graph helps, from the summaries of systems that were trained anywhere."""
    from orchestrator.cli.summaries import show_scores, show_verdict
    from orchestrator.evaluation.external_summaries import VARIANTS, judge_outputs
    from orchestrator.evaluation.results.schema import Results

    built_in(PROTOCOLS, protocol, "--protocol", or_code=False)
    given = zip(VARIANTS, (graph, no_graph, control, positive, positive_edges), strict=True)
    files = {variant: paths for variant, paths in given if paths}
    _check_seeds(files)
    metrics, primary = _metrics(metric, margin)
    if page := html and OutputFile(html, "--html", VERDICT_PAGE):
        page.check([*test, *(path for paths in files.values() for path in paths)])
    examples, outputs, notes = _read(test, files, protocol, metrics)
    metrics = tuple(scorer.configured(EvaluateSettings(), download=True) for scorer in metrics)
    study = Results(f"Verdict on {Path(test[0]).name}", [], {}, warnings=notes)
    study.primary_metric, study.margin = primary, margin or EvaluateSettings.margin
    study.user_metrics = user_directions(metrics)
    study.looks = list(AUTO_SEED_COUNTS) if auto_seeds else []
    results, samples = judge_outputs(study, examples, outputs, metrics, protocol)
    if page:
        from orchestrator.reporting.build import build_report

        page.write(build_report(results, samples)["report.html"])
    if as_json:
        print(json.dumps(results.to_json(), indent=2))
    else:
        show_scores(results)
        show_verdict(results)


def _check_seeds(files: Files) -> None:
    """Refuse files that would overstate the seeds, or hide the loss of some."""
    seeds = len(files["graph"])
    for variant, paths in files.items():
        if len(paths) > seeds or (variant == "no-graph" and len(paths) < seeds):
            raise InputError(
                f"--graph has {seeds} and --{variant} {len(paths)} files. Give both one for each "
                "seed, in the same order. Seeds that survived are no fair sample of an arm that "
                "lost others."
            )
        path, count = Counter(Path(path).resolve() for path in paths).most_common(1)[0]
        if count > 1:
            raise InputError(f"--{variant} names {path.name} twice. Give each seed's own file.")


def _metrics(name: str, margin: float | None) -> tuple[tuple[Metric, ...], str]:
    """Find the metrics to compute, and the name of the column that is judged."""
    check_margin(margin)
    if ":" in name:
        if margin is None:
            raise InputError(f"{name} has a scale of its own. Give --margin too.")
        metrics = find_metrics(["rouge", name], "--metric")
        return metrics, next(iter(metrics[-1].columns))
    owners = {
        column: owner
        for owner, metric in METRICS.items()
        for column, about in metric.columns.items()
        if about.better and not about.needs_control
    }
    if not (primary := next((column for column in owners if column.lower() == name.lower()), None)):
        raise InputError(f"--metric must be one of {', '.join(owners)} or file.py:Name.")
    return find_metrics(["rouge", owners[primary]], "--metric"), primary


def _read(
    test: list[str], files: Files, protocol: str, metrics: Sequence[Metric]
) -> tuple[list["Example"], dict[str, list["Output"]], list[str]]:
    """Read each file as `score` would, and put all in the order of the test set."""
    from orchestrator.cli.data_arguments import PREDICTIONS, parse_verdict_arguments
    from orchestrator.data.predictions import pair_with_references
    from orchestrator.data.predictions.summary_files import read_references
    from orchestrator.evaluation.external_summaries import Output

    named = [(variant, path) for variant, paths in files.items() for path in paths]
    outputs: dict[str, list[Output]] = {variant: [] for variant in files}
    examples: list[Example] = []
    with as_files([*(path for _, path in named), *test]) as copies:
        settings, (source, *others) = parse_verdict_arguments(copies[len(named) :])
        if others:  # as from `--graph seed*.txt`, whose later files would pass for references
            raise InputError(
                f"{others[0].path[0]} stands after no flag, and the test set is one path. Repeat "
                "the flag before each seed's file, as in: --graph 1.txt --graph 2.txt"
            )
        references = read_references(source, sources=True)
        for (variant, path), copy in zip(named, copies, strict=False):
            of_file = replace(settings, path=copy)
            paired = pair_with_references(
                of_file, [references], protocol, PREDICTIONS, source.limit
            )
            examples = examples or paired.examples
            if paired.examples != examples:
                raise InputError(
                    f"{path} has summaries of {len(paired.examples):,} examples, and "
                    f"{named[0][1]} of {len(examples):,} others. Give all files the same examples."
                )
            notes = paired.predictions.tally.all_notes() + paired.warnings()
            outputs[variant].append(Output(path, paired.summaries, notes))
    if any(metric.needs_sources for metric in metrics) and not any(e.documents for e in examples):
        raise InputError("--metric needs the sources. Give the corpus as the test set.")
    return examples, outputs, references.tally.all_notes()
