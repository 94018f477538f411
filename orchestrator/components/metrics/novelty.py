"""How abstractive a summary is: the share of its n-grams that its source lacks."""

import re
from collections.abc import Sequence

from orchestrator.components.metrics.metric import Column, Metric, Scored
from orchestrator.components.text.ngrams import ngrams
from orchestrator.data.example import Example

_WORD = re.compile(r"\w+")


class NovelNgrams(Metric):
    """Percentages of distinct n-grams. A summary too short to have any has none that is novel."""

    columns = {f"novel_{n}grams": Column(f"Novel {n}-grams", None) for n in (1, 2, 3, 4)}
    needs_references = False
    needs_sources = True

    def signature(self, protocol: str) -> str:
        return "novel:distinct"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        values: dict[str, list[float]] = {name: [] for name in self.columns}
        for summary, example in zip(summaries, examples, strict=True):
            words = _WORD.findall(summary.casefold())
            sources = [_WORD.findall(text.casefold()) for text in example.documents]
            for n, shares in enumerate(values.values(), start=1):
                written = set(ngrams(words, n))
                novel = written.difference(*(ngrams(source, n) for source in sources))
                shares.append(100 * len(novel) / max(len(written), 1))
        return Scored(values)
