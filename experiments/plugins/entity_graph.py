"""A node for each named entity, and an edge between two that occur near each other."""

from itertools import combinations, groupby

from graphs import Document, words_of


def entities(documents: list[Document], window: int = 1) -> dict:
    """Join the entities that are fewer than `window` sentences apart."""
    mentions: dict[str, list] = {}
    runs = groupby(words_of(documents), lambda word: (word.sentence, word.entity))
    for (sentence, entity), run in runs:
        if entity and (words := list(run)):
            name = " ".join(word.lower for word in words)
            span = [words[0].document, words[0].start, words[-1].end]
            mentions.setdefault(name, []).append((sentence, span))
    edges = [
        [i, j]
        for (i, one), (j, other) in combinations(enumerate(mentions.values()), 2)
        if any(abs(a - b) < window for a, _ in one for b, _ in other)
    ]
    nodes = [{"spans": [span for _, span in occurrences]} for occurrences in mentions.values()]
    return {"nodes": nodes, "edges": edges}
