"""Faithfulness: how far the most relevant sentences of a source entail each one of its summary."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from orchestrator.components.metrics.metric import Column, Metric, Scored
from orchestrator.components.text.ngrams import ngrams
from orchestrator.components.text.sentences import split_sentences
from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from nets.models.entailment import Entailment
    from orchestrator.components.hub_models import Pretrained

SUPPORT = "sentence_support"  # in `Scored.details`: each sentence's `text` and `support`
PREMISE_SENTENCES = (1, 3)  # a claim is checked against one premise of each of these sizes
LONGEST_CLAIM = 150  # words
LONGEST_SENTENCE = 80  # words; a text without stops is taken in parts of this many
COVERED = 0.3  # scales a word's weight once a chosen sentence has that word
COPIED_RUN = 4  # words
_WORD = re.compile(r"\w+")


class Faithfulness(Metric):
    """The mean support of a summary's sentences, from 0 to 100, and 0 if it has none."""

    columns = {
        "faithfulness": Column("Faithfulness"),
        "copied": Column("Copied", None, beside_scores=True),
    }
    warnings_by_count = {
        "cut_by_faithfulness": "a sentence too long for faithfulness to read whole."
    }
    needs_references = False
    needs_sources = True
    neural = True
    operations = 6e9

    model: "Pretrained"  # set by `configured`

    def configured(self, settings: EvaluateSettings, *, download: bool) -> Metric:
        from orchestrator.components.hub_models import Pretrained

        metric = Faithfulness()
        metric.model = Pretrained.find(
            settings.faithfulness_model, download=download, check=_entailment_label
        )
        if metric.model.version:
            _entailment_label(metric.model.folder)
        return metric

    def signature(self, protocol: str) -> str:
        name = "folder" if Path(self.model.name).is_absolute() else Path(self.model.name).name
        sizes = "+".join(map(str, PREMISE_SENTENCES))
        return f"faithfulness:{name}_{self.model.version[:12]}_top{sizes}"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        claims = [split_sentences(summary.splitlines()) for summary in summaries]
        supports = self._supports(claims, examples)
        values = {
            "faithfulness": [fmean(scores) if scores else 0.0 for scores in supports],
            "copied": [
                100 * copied_share(summary, example.documents)
                for summary, example in zip(summaries, examples, strict=True)
            ],
        }
        details = [
            [{"text": text, "support": score} for text, score in zip(texts, scores, strict=True)]
            for texts, scores in zip(claims, supports, strict=True)
        ]
        truncated = sum(
            any(len(text.split()) > LONGEST_CLAIM for text in texts) for texts in claims
        )
        return Scored(values, {"cut_by_faithfulness": truncated}, {SUPPORT: details})

    def _supports(self, claims: list[list[str]], examples: Sequence[Example]) -> list[list[float]]:
        """Score each sentence of each summary by the premise that entails it best."""
        pairs_by_summary = []  # for each of its sentences, the pairs of premise and hypothesis
        for sentences, example in zip(claims, examples, strict=True):
            evidence = Evidence(example.documents)
            pairs_by_summary.append(
                [
                    [(premise, claim) for premise in evidence.premises(claim, PREMISE_SENTENCES)]
                    for claim in sentences
                ]
            )
        distinct = list(
            dict.fromkeys(
                pair for summary in pairs_by_summary for pairs in summary for pair in pairs
            )
        )
        entailed = dict(zip(distinct, 100 * self._entailment(distinct), strict=True))
        return [
            [float(max(entailed[pair] for pair in pairs)) for pairs in summary]
            for summary in pairs_by_summary
        ]

    @cached_property
    def _entailment(self) -> "Entailment":
        from nets.models.entailment import Entailment

        with self.model.reading() as folder:
            return Entailment(folder, _entailment_label(folder))


def _entailment_label(folder: Path) -> int:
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


class Evidence:
    """A source's sentences, indexed to retrieve those that are relevant to a claim."""

    def __init__(self, documents: Sequence[str]) -> None:
        split = (sentence.split() for sentence in split_sentences(documents))
        self.sentences = [
            " ".join(words[start : start + LONGEST_SENTENCE])
            for words in split
            for start in range(0, len(words), LONGEST_SENTENCE)
        ]
        self.stems = list(map(_stems, self.sentences))
        self.counts = Counter(chain.from_iterable(self.stems))

    def premises(self, claim: str, sizes: Sequence[int]) -> list[str]:
        """Build a premise of each size, from the sentences that best cover the claim's words."""
        claim_stems = _stems(claim)
        weights = {
            stem: math.log(1 + len(self.sentences) / self.counts[stem])
            for stem in claim_stems & self.counts.keys()
        }
        shared = {index: stems & claim_stems for index, stems in enumerate(self.stems)}
        chosen: list[int] = []
        while shared and len(chosen) < max(sizes):
            best = max(shared, key=lambda index: math.fsum(map(weights.__getitem__, shared[index])))
            chosen.append(best)
            for stem in shared.pop(best):
                weights[stem] *= COVERED
        return [" ".join(self.sentences[n] for n in sorted(chosen[:size])) for size in sizes]


def copied_share(summary: str, documents: Sequence[str]) -> float:
    """Find the share of a summary's words that lie in a run of words that its source has too."""
    words, *sources = (_WORD.findall(text.casefold()) for text in (summary, *documents))
    run = min(COPIED_RUN, len(words))
    source_runs = set(chain.from_iterable(ngrams(source, run) for source in sources))
    starts = (start for start, ngram in enumerate(ngrams(words, run)) if ngram in source_runs)
    return len({start + n for start in starts for n in range(run)}) / max(len(words), 1)


def _stems(text: str) -> set[str]:
    from orchestrator.components.text.stemming import nltk_stem  # NLTK is slow to import

    return set(map(nltk_stem, _WORD.findall(text.casefold())))
