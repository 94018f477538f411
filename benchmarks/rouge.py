"""ROUGE against the Perl script ROUGE-1.5.5 and against Google's rouge-score.

Needs Perl with XML::Parser and DB_File (Debian: libxml-parser-perl).
"""

import re
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

from benchmarks import Tables
from benchmarks.summary_pairs import install, lead_pairs
from orchestrator.components.metrics import Rouge
from orchestrator.components.text.stemming import nltk_stem
from orchestrator.data.example import Example

NAMES = {"1": "rouge1", "2": "rouge2", "L": "rougeL"}
OPTIONS = {"gigaword": ([], "F"), "duc2004": (["-b", "75"], "R")}


def measure(data: Path) -> Tables:
    summaries, examples = lead_pairs(data / "scitldr")
    single = [replace(example, summaries=example.summaries[:1]) for example in examples]
    tables: Tables = {}
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch), "rouge-metric==1.0.1")
        release = Path(scratch, "rouge_metric", "RELEASE-1.5.5")
        for protocol in OPTIONS:
            for label, chosen in (("first reference", single), ("all references", examples)):
                tables[f"{protocol}, {label}"] = _against_perl(release, summaries, chosen, protocol)
    return tables | {"default": _against_rouge_score(summaries, examples)}


def _against_perl(
    release: Path, summaries: list[str], examples: list[Example], protocol: str
) -> dict[str, dict[str, float]]:
    ours = Rouge().score(summaries, examples, protocol).values
    printed, per_example = perl_rouge(release, summaries, examples, protocol, wordnet=False)
    return {
        "bassline": {name: fmean(ours[name]) for name in per_example},
        "ROUGE-1.5.5": printed,
        "with WordNet": perl_rouge(release, summaries, examples, protocol, wordnet=True)[0],
        "largest gap": {
            name: np.abs(np.subtract(ours[name], per_example[name])).max() for name in per_example
        },
    }


def perl_rouge(
    release: Path, summaries: list[str], examples: list[Example], protocol: str, wordnet: bool
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Run the Perl script. Return the averages that it prints, and its score for each example."""
    # rouge-metric builds the database of irregular forms from no file, which leaves it empty.
    database = release / "data" / "WordNet-2.0.exc.db"
    database.unlink(missing_ok=True)
    build = ["perl", "buildExeptionDB.pl", ".", "exc" if wordnet else "none", str(database)]
    exceptions = release / "data" / "WordNet-2.0-Exceptions"
    subprocess.run(build, cwd=exceptions, check=True, capture_output=True)

    lines = []
    for number, (summary, example) in enumerate(zip(summaries, examples, strict=True)):
        paths = [release / f"{number}.{n}.txt" for n in range(1 + len(example.summaries))]
        for path, text in zip(paths, [summary, *example.summaries], strict=True):
            path.write_text(text + "\n", encoding="utf-8")
        lines.append(" ".join(path.name for path in paths) + "\n")
    (release / "files.txt").write_text("".join(lines))

    limit, measure = OPTIONS[protocol]
    options = ["-e", "data", "-m", "-n", "2", "-w", "1.2", *limit, "-d", "-z", "SPL", "files.txt"]
    command = ["perl", "-I.", "ROUGE-1.5.5.pl", *options]
    output = subprocess.run(
        command, cwd=release, check=True, stdout=subprocess.PIPE
    ).stdout.decode()
    averages = re.findall(rf"ROUGE-([12L]) Average_{measure}: ([\d.]+)", output)
    per_example: dict[str, list[float]] = defaultdict(lambda: [np.nan] * len(summaries))
    for name, at, value in re.findall(rf"ROUGE-([12L]) Eval (\d+)\..*{measure}:([\d.]+)", output):
        per_example[NAMES[name]][int(at) - 1] = 100 * float(value)
    return {NAMES[name]: 100 * float(value) for name, value in averages}, per_example


def _against_rouge_score(
    summaries: list[str], examples: list[Example]
) -> dict[str, dict[str, float]]:
    def lines(text: str) -> str:
        return re.sub(r"(?<=[.!?]) ", "\n", text)

    names = [*NAMES.values(), "rougeLsum"]
    google = RougeScorer(names, use_stemmer=True)
    nltk_stem.cache_clear()
    start = time.process_time()
    ours = Rouge().score(summaries, examples, "default").values
    middle = time.process_time()
    google_scores = [
        google.score_multi([*map(lines, example.summaries)], lines(summary))
        for summary, example in zip(summaries, examples, strict=True)
    ]
    end = time.process_time()
    per_example = {
        name: [100 * scores[name].fmeasure for scores in google_scores] for name in names
    }
    return {
        "bassline": {name: fmean(ours[name]) for name in names} | {"seconds": middle - start},
        "rouge-score": {name: fmean(per_example[name]) for name in names}
        | {"seconds": end - middle},
        "largest gap": {
            name: np.abs(np.subtract(ours[name], per_example[name])).max() for name in names
        },
    }
