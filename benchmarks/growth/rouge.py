"""The extractive oracle and ROUGE, on a source and a reference that are one sentence each."""

from pathlib import Path

from benchmarks.growth.prose import words
from orchestrator.components.baselines.extractive import summarize
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS
from orchestrator.components.text.rouge_scores import rouge
from orchestrator.data.example import Example

FILES = ("source.txt", "reference.txt")


def prepare(folder: Path, size: int) -> None:
    for seed, name in enumerate(FILES):
        (folder / name).write_text(" ".join(words(size, seed)))


def work(folder: Path, size: int) -> None:
    source, reference = ((folder / name).read_text() for name in FILES)
    summary = summarize("oracle", Example("1", [source], [reference]), size)
    rouge(summary, [reference], ROUGE_PROTOCOLS["default"])
