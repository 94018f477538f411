"""Run an extractive baseline by name."""

from orchestrator.components.text.sentences import split_sentences
from orchestrator.data.example import Example
from orchestrator.errors import InputError

BASELINES = ("lead", "lexrank", "oracle")
# Raise this whenever a baseline's summary can change: it is part of their cache keys.
VERSION = 1


def summarize(name: str, example: Example, words: int) -> str:
    """Run a baseline. Each takes `words` words, or the oracle fewer if that scores better."""
    match name:
        case "lead":
            return " ".join(" ".join(example.documents).split(maxsplit=words)[:words])
        case "lexrank":
            from orchestrator.components.baselines.lexrank import lexrank

            return lexrank(split_sentences(example.documents), words)
        case "oracle":
            from orchestrator.components.baselines.greedy_oracle import oracle

            return oracle(split_sentences(example.documents), example.summaries, words)
    raise InputError(f"Unknown baseline {name!r}. Use one of: {', '.join(BASELINES)}.")
