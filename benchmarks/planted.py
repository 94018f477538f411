"""Tasks in which only an edge or an attribute gives the summary, so that the verdict is known."""

import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

VERBS = ["opened", "sold", "repaired", "closed", "bought", "painted"]
NOUNS = ["bridge", "mill", "library", "garden", "harbour", "storm"]
Edges = list[tuple[int, int]]  # between positions of words in the source
# From a source's words, draws its edges and the summary that they give.
Shape = Callable[[list[str], random.Random], tuple[Edges, str]]
_VERB_POSITIONS, _NOUN_POSITIONS = (1, 2, 3, 4), (6, 7, 8, 9)


def pairs(words: list[str], rng: random.Random) -> tuple[Edges, str]:
    """Join each verb to a noun of its own. The summary is the first verb and its noun."""
    nouns = rng.sample(_NOUN_POSITIONS, 4)
    return list(zip(_VERB_POSITIONS, nouns, strict=True)), f"It {words[1]} {words[nouns[0]]}"


def stars(words: list[str], rng: random.Random) -> tuple[Edges, str]:
    """Join three verbs and one noun to "It", and the rest to "the". The summary is the odd two."""
    verb, noun = rng.choice(_VERB_POSITIONS), rng.choice(_NOUN_POSITIONS)
    edges = [(5 if position == verb else 0, position) for position in _VERB_POSITIONS]
    edges += [(0 if position == noun else 5, position) for position in _NOUN_POSITIONS]
    return edges, f"It {words[verb]} {words[noun]}"


SHAPES: dict[str, Shape] = {"pairs": pairs, "stars": stars}


def write_planted(folder: Path, sizes: tuple[int, int, int], shape: str = "pairs") -> None:
    """Write sources of four verbs and four nouns.

    The column `graph` has the edges that give the summary, and `noise` others of the same shape.
    `shape` may also name the attribute that alone gives it.
    """
    rng = random.Random(0)
    folder.mkdir(parents=True)
    draw = (
        partial(planted_example, SHAPES[shape]) if shape in SHAPES else partial(_described, shape)
    )
    for split, size in zip(("train", "validation", "test"), sizes, strict=True):
        rows = (json.dumps(draw(rng)) + "\n" for _ in range(size))
        (folder / f"{split}.jsonl").write_text("".join(rows))


def planted_example(shape: Shape, rng: random.Random) -> dict[str, object]:
    words = ["It", *rng.sample(VERBS, 4), "the", *rng.sample(NOUNS, 4)]
    starts = [len(" ".join([*words[:n], ""])) for n in range(len(words))]
    (edges, summary), (noise, _) = shape(words, rng), shape(words, rng)
    positions = sorted({position for edge in edges for position in edge})
    nodes = [{"id": n, "spans": [[0, starts[n], starts[n] + len(words[n])]]} for n in positions]
    return {
        "text": " ".join(words),
        "summary": summary,
        "graph": {"nodes": nodes, "edges": edges},
        "noise": {"nodes": nodes, "edges": noise},
    }


def _described(attribute: str, rng: random.Random) -> dict[str, object]:
    """Join "It" to every verb and "the" to every noun. The summary is one verb and one noun.

    The types or the weights of their two edges mark them. With `node_labels`, they are any verb and
    noun, which are the labels of two further nodes that have no words.
    """
    words = ["It", *rng.sample(VERBS, 4), "the", *rng.sample(NOUNS, 4)]
    starts = [len(" ".join([*words[:n], ""])) for n in range(len(words))]
    nodes: list[dict[str, object]] = [
        {"spans": [[0, start, start + len(word)]]}
        for start, word in zip(starts, words, strict=True)
    ]
    chosen = rng.choice(_VERB_POSITIONS), rng.choice(_NOUN_POSITIONS)
    key, other, marked = (
        ("type", "passed", "chosen") if attribute == "edge_types" else ("weight", 1, 4)
    )
    edges: list[object] = [
        {"from": hub, "to": position, key: marked if position in chosen else other}
        for hub, positions in ((0, _VERB_POSITIONS), (5, _NOUN_POSITIONS))
        for position in positions
    ]
    answer = [words[position] for position in chosen]
    if attribute == "node_labels":
        answer, edges = [rng.choice(VERBS), rng.choice(NOUNS)], [[0, 10], [5, 11]]
        nodes += [{"label": word} for word in answer]
    graph = {"nodes": nodes, "edges": edges}
    return {"text": " ".join(words), "summary": " ".join(["It", *answer]), "graph": graph}
