"""`faithfulness` against the crowd's labels in QAGS (Wang, Cho and Lewis, 2020).

The method was chosen on the even rows of each set. This scores the odd ones.
"""

from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import Row, Tables
from benchmarks.inputs import records
from orchestrator.components.metrics import Faithfulness, Metric
from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example

SOURCE = [
    "The harbour board met on Tuesday. Its chair, Maria Okafor, said that two ferries would be "
    "sold to a firm in Bergen. Tom Lindqvist, who leads the dockers, opposed the sale.",
    "The sale is expected to bring 14 million pounds. About 60 jobs will be lost.",
]
# A true sentence, a word of it, and what stands for that in a false one.
SWAPS = [
    ("Maria Okafor said that the ferries will be sold.", "Maria Okafor", "Tom Lindqvist"),
    ("Tom Lindqvist is against selling the ferries.", "Tom Lindqvist", "Maria Okafor"),
    ("A company in Bergen is buying ferries.", "Bergen", "Lisbon"),
    ("Selling the ferries should raise 14 million pounds.", "14", "60"),
    ("The board is selling two ferries.", "two", "five"),
    ("Some 60 people will lose their jobs.", "60", "600"),
]


def measure(data: Path) -> Tables:
    metric = Faithfulness().configured(EvaluateSettings(), download=True)
    rows = {name: _held_out(metric, data, name) for name in ("cnndm", "xsum")}
    rows["mean"] = {key: fmean(row[key] for row in rows.values()) for key in ("auc", "copied_auc")}
    swapped = {}
    for true, word, other in SWAPS:
        summaries = [true, true.replace(word, other)]
        scored = metric.score(summaries, [Example("", SOURCE, [])] * 2, "default")
        swapped[f"{word} to {other}"] = dict(
            zip(("true", "swapped"), scored.values["faithfulness"], strict=True)
        )
    return {"QAGS, held-out halves": rows, "a swapped name or number": swapped}


def _held_out(metric: Metric, data: Path, name: str) -> Row:
    rows = list(records(data, "qags", name))[1::2]
    examples = [Example(row["id"], row["documents"], []) for row in rows]
    values = metric.score([row["prediction"] for row in rows], examples, "default").values
    supported = np.array([row["supported"] == 1 for row in rows])
    return {
        "summaries": len(rows),
        "auc": _auc(np.array(values["faithfulness"]), supported),
        "copied_auc": _auc(np.array(values["copied"]), supported),
    }


def _auc(scores: np.ndarray, supported: np.ndarray) -> float:
    """Find how often a wholly supported summary outscores another. A tie counts half."""
    return float((1 + np.sign(scores[supported, None] - scores[~supported]).mean()) / 2)
