"""Real summaries to score, and other people's scorers to score them with."""

import subprocess
import sys
from pathlib import Path

from benchmarks.inputs import records
from orchestrator.components.baselines.extractive import summarize
from orchestrator.data.example import Example


def lead_pairs(corpus: Path) -> tuple[list[str], list[Example]]:
    """Return a corpus's lead summaries, as long as the references, and its test examples."""
    examples = [
        Example(row["id"], row["documents"], [" ".join(text.split()) for text in row["summaries"]])
        for row in records(corpus.parent, corpus.name, "test")
    ]
    words = sum(len(example.summaries[0].split()) for example in examples) // len(examples)
    return [summarize("lead", example, words) for example in examples], examples


def install(folder: Path, *requirements: str) -> None:
    """Install packages into a separate folder, because they clash with bassline's."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(folder)]
    subprocess.run([*pip, *requirements], check=True)
