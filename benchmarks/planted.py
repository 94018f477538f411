"""A task in which only an edge says what the summary is, so that the right verdict is known."""

import json
import random
from pathlib import Path

VERBS = ["opened", "sold", "repaired", "closed", "bought", "painted"]
NOUNS = ["bridge", "mill", "library", "garden", "harbour", "storm"]


def write_planted(folder: Path, sizes: tuple[int, int, int]) -> None:
    """Write sources of four verbs and four nouns, summed up by the first verb and its noun.

    In the column `graph` an edge joins each verb to its noun, and in `noise` to any.
    """
    rng = random.Random(0)
    folder.mkdir(parents=True)
    for split, size in zip(("train", "validation", "test"), sizes, strict=True):
        rows = (json.dumps(_example(rng)) + "\n" for _ in range(size))
        (folder / f"{split}.jsonl").write_text("".join(rows))


def _example(rng: random.Random) -> dict[str, object]:
    words = ["It", *rng.sample(VERBS, 4), "the", *rng.sample(NOUNS, 4)]
    starts = [len(" ".join([*words[:n], ""])) for n in range(len(words))]
    nodes = [
        {"spans": [[0, starts[n], starts[n] + len(words[n])]]} for n in (1, 2, 3, 4, 6, 7, 8, 9)
    ]
    true, other = (rng.sample(range(4, 8), 4) for _ in range(2))
    return {
        "text": " ".join(words),
        "summary": f"It {words[1]} {words[true[0] + 2]}",
        "graph": {"nodes": nodes, "edges": list(enumerate(true))},
        "noise": {"nodes": nodes, "edges": list(enumerate(other))},
    }
