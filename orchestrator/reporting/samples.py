"""Sample summaries side by side, with the words and sentences that their source lacks marked."""

import re
from dataclasses import dataclass

from orchestrator.components.metrics import SUPPORT
from orchestrator.evaluation.labels import baseline_name, direction
from orchestrator.evaluation.results.run_folder import Sampled
from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.statistics.slices import paired_trials, sliced_comparison
from orchestrator.evaluation.trial_groups import cells

SOURCE_CHARACTERS = 6000  # of each source: a report stays small enough to mail
MOST_IN_VIEW = 8
WEAK = 50  # the support below which a sentence is marked

Pieces = list[tuple[str, bool]]  # a text in pieces, and whether each is a novel word
Parts = list[tuple[Pieces, float | None]]  # with the support of a sentence that is marked


@dataclass(frozen=True)
class Sample:
    id: str
    extreme: str
    documents: list[str]
    references: list[Parts]
    in_view: list[tuple[str, Parts]]
    folded: list[tuple[str, Parts]]


def sample(sampled: Sampled, results: Results) -> Sample:
    """Choose which summaries of one test example are in view, and mark their novel words."""
    example, summaries = sampled.example, sampled.summaries
    source_words = set(re.findall(r"\w+", " ".join(example.documents).casefold()))

    def pieces(text: str) -> Pieces:
        parts = enumerate(re.split(r"(\w+)", text))
        return [
            (part, n % 2 == 1 and part.casefold() not in source_words) for n, part in parts if part
        ]

    def parts(name: str) -> Parts:
        sentences = sampled.scores.get(name, {}).get(SUPPORT)
        if not sentences:
            return [(pieces(summaries[name]), None)] if summaries[name] else []
        marked: Parts = []
        for index, sentence in enumerate(sentences):
            text = f" {sentence['text']}" if index else sentence["text"]
            support = sentence["support"]
            marked.append((pieces(text), support if support < WEAK else None))
        return marked

    main = sliced_comparison(results) if sampled.extreme else None
    positive = {trial.name for trial in results.trials if trial.role == "positive"}
    summaries = {name: text for name, text in summaries.items() if name not in positive}
    # A large sweep shows one trial of each variant, and folds the rest away.
    firsts = {group.variant: group.trials[0].name for group in reversed(cells(results))}
    typical = {*firsts.values(), *results.baselines}
    chosen = [name for name in summaries if name in typical or len(summaries) <= MOST_IN_VIEW]
    if main:
        chosen = _compared(sampled, main, results)
    chosen = (chosen or list(summaries))[:MOST_IN_VIEW]
    share = SOURCE_CHARACTERS // max(len(example.documents), 1)
    return Sample(
        example.id,
        _title(sampled, main) if main else "",
        [text if len(text) <= share else f"{text[:share]} […]" for text in example.documents],
        [[(pieces(reference), None)] for reference in example.summaries],
        [(baseline_name(name), parts(name)) for name in chosen],
        [(name, parts(name)) for name in summaries if name not in chosen],
    )


def _title(sampled: Sampled, main: Comparison) -> str:
    mean = f", over {main.seeds} seeds" if main.seeds > 1 else ""
    return f"Where {main.label} {sampled.extreme} most against {main.against_label}{mean}"


def _compared(sampled: Sampled, main: Comparison, results: Results) -> list[str]:
    """Name the trials behind an extreme, seed by seed, from the seed where it is greatest."""
    sign = direction(results, main.metric) * (1 if sampled.extreme == "lost" else -1)

    def order(pair: tuple[str, str]) -> float:
        score, against_score = (sampled.scores.get(name, {}).get(main.metric, 0) for name in pair)
        return sign * (score - against_score)

    pairs = sorted(paired_trials(main, results).values(), key=order)
    return [name for pair in pairs for name in pair if name in sampled.summaries]
