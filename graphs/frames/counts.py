"""Count FrameNet's annotations. The frame parsers estimate their probabilities from the counts.

Counts can be added and subtracted. Each context, on the left, maps to counts of its outcomes:

word LEMMA.PART        how often the words are `seen` in running text, and as a `target`
unit UNIT FRAME        how often the unit occurs in running `text`, and as an `exemplar`
valence UNIT FRAME     "SLOT=ELEMENT" for each filler, and ANNOTATIONS
valence PART FRAME     the same over a frame's verbs, nouns and so on
valence PART           the same over all frames
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from graphs.frames.matching import Matcher, Token, lemma_of, part_of, plain
from graphs.frames.release import Sentence, held_out_keys, read_documents, read_exemplars
from graphs.frames.slots import slot_of

Counts = dict[str, dict[str, int]]
Lemmas = dict[str, list[str]]

ANNOTATIONS = ""
# Exemplars are chosen to show every pattern, so running text says more about which are common.
TEXT_WEIGHT = 4

_PARTS = {
    "V": "v", "MD": "v", "NP": "name", "NNP": "name", "N": "n", "JJ": "a", "AJ": "a",
    "RB": "adv", "AV": "adv", "WRB": "adv", "RP": "prep", "IN": "prep", "TO": "prep",
    "PRP": "other", "PR": "prep", "CD": "num", "CRD": "num",
}  # fmt: skip


def count_release(release: Path, units: Iterable[str]) -> tuple[Counts, Lemmas]:
    """Count over the training documents, and the exemplars that repeat no full-text sentence."""
    texts = [sentence for document in read_documents(release, "train") for sentence in document]
    repeated = held_out_keys(release) | {sentence.key for sentence in texts}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    forms: Counter[tuple[str, str]] = Counter()
    for sentence in read_exemplars(release):
        if sentence.annotations and sentence.key not in repeated:
            _count_annotations(counts, sentence, "exemplar")
            forms.update(_forms(sentence))
    forms.update(form for sentence in texts for form in _forms(sentence))
    lemmas: Lemmas = {}
    for form, lemma in sorted(forms):
        lemmas.setdefault(form, []).append(lemma)
    for context, outcomes in count_text(texts, Matcher(units, lemmas)).items():
        counts[context].update(outcomes)
    return dict(counts), lemmas


def count_text(sentences: Iterable[Sentence], matcher: Matcher) -> Counts:
    """Count the annotations of running text, and how often each matching word is a target."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        if not sentence.annotations:
            continue
        _count_annotations(counts, sentence, "text")
        targets = {
            (annotated.target[0][0], annotated.target[-1][1]) for annotated in sentence.annotations
        }
        tokens = [Token(sentence.text[a:b], "", _part(tag)) for a, b, tag in sentence.tokens]
        for match in matcher.matches(tokens):
            span = sentence.tokens[match.words[0]][0], sentence.tokens[match.words[-1]][1]
            for key in (match.key, match.kind):
                counts[f"word {key}"].update(seen=1, target=int(span in targets))
    return dict(counts)


def without(counts: Counts, part: Counts) -> Counts:
    """Subtract `part` from `counts`."""
    return counts | {
        context: Counter(counts.get(context)) - Counter(outcomes)
        for context, outcomes in part.items()
    }


def _count_annotations(
    counts: defaultdict[str, Counter[str]], sentence: Sentence, source: str
) -> None:
    weight = TEXT_WEIGHT if source == "text" else 1
    for annotated in sentence.annotations:
        unit, frame, part = annotated.unit, annotated.frame, part_of(annotated.unit)
        counts[f"unit {unit} {frame}"][source] += 1
        if not annotated.finished:
            continue
        outcomes = {
            f"{slot}={filler.element}": None
            for filler in annotated.fillers
            if (slot := slot_of(filler, annotated, sentence))
        }
        for context in (f"{unit} {frame}", f"{part} {frame}", part):
            valence = counts[f"valence {context}"]
            for outcome in (ANNOTATIONS, *outcomes):
                valence[outcome] += weight


def _forms(sentence: Sentence) -> list[tuple[str, str]]:
    """List the inflected words of the targets, each with its lemma."""
    pairs: list[tuple[str, str]] = []
    for annotated in sentence.annotations:
        forms = plain(" ".join(sentence.text[a:b] for a, b in annotated.target)).split()
        lemmas = lemma_of(annotated.unit).split()
        if len(forms) == len(lemmas) == 1 and forms != lemmas:
            pairs += zip(forms, lemmas, strict=True)
    return pairs


def _part(tag: str) -> str:
    return next((part for opening, part in _PARTS.items() if tag.startswith(opening)), "other")
