"""ROUGE-1, -2, -L and -Lsum as a metric. `text.rouge_scores` computes them."""

from collections.abc import Sequence

from orchestrator.components.metrics.metric import Column, Metric, Scored
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS
from orchestrator.data.example import Example


class Rouge(Metric):
    columns = {f"rouge{kind}": Column(f"ROUGE-{kind}") for kind in ("1", "2", "L", "Lsum")}
    warnings_by_count = {
        "unread_by_rouge": "a summary or reference with many letters outside a-z. ROUGE drops "
        "such letters, so it says little or nothing about these examples."
    }

    def signature(self, protocol: str) -> str:
        rule = ROUGE_PROTOCOLS[protocol]
        counting = f"measure:{rule.measure}|refs:{rule.references}|stem:{rule.stemmer}"
        return f"rouge:{protocol}|{counting}|bytes:{rule.byte_limit or 'all'}"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        from orchestrator.components.text.rouge_scores import mostly_unread, scoring_overlaps

        pairs = [
            (text, example.summaries) for text, example in zip(summaries, examples, strict=True)
        ]
        rule = ROUGE_PROTOCOLS[protocol]
        rows = [scoring_overlaps(text, references or [""], rule) for text, references in pairs]
        unread = sum(any(map(mostly_unread, [text, *references])) for text, references in pairs)
        values = {name: [100 * row[name].score(rule) for row in rows] for name in self.columns}
        sums = {
            f"{name}_{part}": 100.0 * sum(getattr(row[name], part) for row in rows)
            for name in self.columns
            for part in ("precision", "recall")
        }
        return Scored(values, {"unread_by_rouge": unread}, sums=sums)
