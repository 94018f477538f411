"""Summaries side by side, with the words that their source lacks picked out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.analysis.groups import cells
from orchestrator.analysis.names import baseline_name
from orchestrator.corpora.example import Example
from orchestrator.results.schema import Results

SOURCE_CHARACTERS = 6000  # of each source: a report stays small enough to mail
MOST_IN_VIEW = 8

Pieces = list[tuple[str, bool]]  # a text in pieces, and whether each is a novel word


@dataclass(frozen=True)
class Sample:
    id: str
    documents: list[str]
    references: list[Pieces]
    in_view: list[tuple[str, Pieces]]
    folded: list[tuple[str, Pieces]]


def sample(example: Example, summaries: Mapping[str, str], results: Results) -> Sample:
    known = set(re.findall(r"\w+", " ".join(example.documents).casefold()))

    def pieces(text: str) -> Pieces:
        parts = enumerate(re.split(r"(\w+)", text))
        return [(part, n % 2 == 1 and part.casefold() not in known) for n, part in parts if part]

    positive = {trial.name for trial in results.trials if trial.role == "positive"}
    summaries = {name: text for name, text in summaries.items() if name not in positive}
    # A large sweep shows one trial of each variant, and folds the rest away.
    firsts = {group.variant: group.trials[0].name for group in reversed(cells(results))}
    typical = {*firsts.values(), *results.baselines}
    chosen = [name for name in summaries if name in typical or len(summaries) <= MOST_IN_VIEW]
    chosen = (chosen or list(summaries))[:MOST_IN_VIEW]
    share = SOURCE_CHARACTERS // max(len(example.documents), 1)
    return Sample(
        example.id,
        [text if len(text) <= share else f"{text[:share]} […]" for text in example.documents],
        [pieces(reference) for reference in example.summaries],
        [(baseline_name(name), pieces(summaries[name])) for name in chosen],
        [(name, pieces(text)) for name, text in summaries.items() if name not in chosen],
    )
