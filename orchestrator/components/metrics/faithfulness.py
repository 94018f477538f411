"""How far a source supports a summary: each sentence's entailment by the parts that bear on it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from orchestrator.components.metrics.protocol import Column, Metric, Scored
from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from nets.models.entailment import Entailment
    from orchestrator.components.hub_models import Pretrained

SUPPORT = "sentence_support"  # its detail: each sentence's `text` and `support`
PREMISE_SENTENCES = (1, 3)
LONGEST_CLAIM = 150  # words


class Faithfulness(Metric):
    """The mean support of a summary's sentences, from 0 to 100, and 0 if it has none."""

    columns = {
        "faithfulness": Column("Faithfulness"),
        "copied": Column("Copied", None, beside_scores=True),
    }
    troubles = {"cut_by_faithfulness": "a sentence too long for faithfulness to read whole."}
    needs_references, needs_sources, neural, operations = False, True, True, 6e9

    model: "Pretrained"  # once it is configured

    def configured(self, settings: EvaluateSettings, *, download: bool) -> Metric:
        from orchestrator.components.hub_models import Pretrained

        own = Faithfulness()
        own.model = Pretrained.find(settings.faithfulness_model, download=download, check=_label)
        if own.model.version:
            _label(own.model.folder)
        return own

    def signature(self, protocol: str) -> str:
        name = "folder" if Path(self.model.name).is_absolute() else Path(self.model.name).name
        sizes = "+".join(map(str, PREMISE_SENTENCES))
        return f"faithfulness:{name}_{self.model.version[:12]}_top{sizes}"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        from orchestrator.components.text.claim_support import Evidence, copied_share
        from orchestrator.components.text.sentences import split_sentences

        claims = [split_sentences(summary.splitlines()) for summary in summaries]
        asked = []  # for each sentence of each summary, its pairs of premise and hypothesis
        for own, example in zip(claims, examples, strict=True):
            evidence = Evidence(example.documents)
            asked.append([[(p, c) for p in evidence.premises(c, PREMISE_SENTENCES)] for c in own])
        pairs = list(dict.fromkeys(pair for own in asked for sentence in own for pair in sentence))
        entailed = dict(zip(pairs, 100 * self._entailment(pairs), strict=True))
        support = [[float(max(map(entailed.__getitem__, each))) for each in own] for own in asked]
        values = {
            "faithfulness": [fmean(own or [0.0]) for own in support],
            "copied": [
                100 * copied_share(summary, example.documents)
                for summary, example in zip(summaries, examples, strict=True)
            ],
        }
        details = [
            [{"text": text, "support": value} for text, value in zip(*own, strict=True)]
            for own in zip(claims, support, strict=True)
        ]
        cut = sum(any(len(text.split()) > LONGEST_CLAIM for text in own) for own in claims)
        return Scored(values, {"cut_by_faithfulness": cut}, {SUPPORT: details})

    @cached_property
    def _entailment(self) -> "Entailment":
        from nets.models.entailment import Entailment

        with self.model.reading() as folder:
            return Entailment(folder, _label(folder))


def _label(folder: Path) -> int:
    """Find which of a classifier's outputs means entailment."""
    from orchestrator.components.hub_models import read_json

    config = read_json(file) if (file := folder / "config.json").exists() else {}
    labels = config.get("id2label", {})
    for number, name in labels.items():
        if name.lower().startswith(("entail", "support")):
            return int(number)
    raise InputError(
        f"faithfulness_model must be a classifier with a label such as entailment, and this has "
        f"{', '.join(labels.values()) or 'none'}. Use one that was trained on MNLI or the like."
    )
