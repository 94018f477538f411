"""LexRank on one source of `size` words."""

from pathlib import Path

from benchmarks.growth.prose import ABSTRACT_WORDS, sentences
from orchestrator.components.baselines.extractive import summarize
from orchestrator.data.example import Example


def prepare(folder: Path, size: int) -> None:
    (folder / "source.txt").write_text(" ".join(sentences(size)))


def work(folder: Path, size: int) -> None:
    summarize("lexrank", Example("1", [(folder / "source.txt").read_text()], []), ABSTRACT_WORDS)
