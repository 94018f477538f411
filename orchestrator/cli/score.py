"""`bassline score`: the metrics of any system's output, with no experiment and no Ray."""

import json
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from orchestrator.analysis.names import QUALITY
from orchestrator.cli.options import AsJson
from orchestrator.corpora.example import Example
from orchestrator.errors import InputError
from orchestrator.scoring.metrics import PROTOCOLS, Scorer, signature, warnings


def score(
    predictions: Annotated[
        Path, typer.Argument(help="One summary per line, or JSON Lines.", metavar="PREDICTIONS")
    ],
    references: Annotated[
        list[Path],
        typer.Argument(
            help="The same; several files give several references.", metavar="REFERENCE"
        ),
    ],
    protocol: Annotated[
        str, typer.Option(help=f"How ROUGE is computed: {', '.join(PROTOCOLS)}.")
    ] = "default",
    metric: Annotated[
        list[str] | None, typer.Option(help="A metric to compute beside ROUGE: bertscore.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a file of summaries against references."""
    from orchestrator.scoring.files import read_pairs

    metrics = ["rouge", *(metric or [])]
    if "novel_ngrams" in metrics:
        raise InputError(
            "novel_ngrams needs the sources, which `score` does not read. "
            "Ask for it under evaluate.metrics in an experiment file."
        )
    scorer = Scorer(metrics, protocol)
    pairs = read_pairs(predictions, references)
    summaries = [summary for summary, _ in pairs]
    scored = scorer.score(summaries, [Example("", [], texts) for _, texts in pairs])
    means = {name: fmean(values) for name, values in scored.values.items()}
    doubts = warnings(scored.counts, len(pairs), max(Counter(summaries).values()))
    for doubt in doubts:
        print(f"warning: {doubt}", file=sys.stderr)

    settings = signature(metrics, protocol)
    if as_json:
        facts = {"examples": len(pairs), "signature": settings, "warnings": doubts}
        print(json.dumps(means | facts, indent=2))
        return
    for name, mean in means.items():
        print(f"{QUALITY.get(name, 'Words'):<12}{mean:6.2f}")
    print(f"{'Examples':<12}{len(pairs):6,}\n{'Signature':<12}{settings}")
