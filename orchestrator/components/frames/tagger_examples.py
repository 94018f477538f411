"""The frame tagger's features and training examples, as tables of integers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from graphs import Annotation
from graphs.frames import FrameNet
from graphs.frames.counts import count_text, without
from graphs.frames.dependents import Tree, read_trees
from graphs.frames.lexicon import Candidate, Lexicon, Predicate
from graphs.frames.release import Sentence, Split
from graphs.frames.valence import EVEN_RATES
from nets.data.tokenizer import Tokenizer
from nets.models.tagger.examples import SCALE, UNKNOWN, Tagged
from nets.models.tagger.settings import Inventory
from orchestrator.components.frames.framenet import documents, framenet
from orchestrator.components.frames.gold import (
    dependency_parses,
    gold_fillers,
    gold_predicate,
    words_in,
)
from orchestrator.store.fingerprints import fingerprint

MAX_SUBWORDS = 4  # of one word; the rest of a long name or address says little about frames
MIN_CHANCE = 0.002  # keeps the logarithms of probabilities finite

Columns = dict[str, list[int]]


def _numbered(names: Iterable[str]) -> dict[str, int]:
    """Number the names from 1, which leaves 0 for any other."""
    return {name: number for number, name in enumerate(names, 1)}


_TAGS = _numbered((
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "PUNCT", "SCONJ", "SYM", "VERB",
))  # fmt: skip
_RELATIONS = _numbered((
    "acl", "acl:relcl", "advcl", "advmod", "amod", "appos", "aux", "aux:pass", "case", "cc",
    "ccomp", "compound", "compound:prt", "conj", "cop", "csubj", "det", "expl", "fixed", "flat",
    "iobj", "mark", "nmod", "nmod:poss", "nmod:unmarked", "nsubj", "nsubj:pass", "nummod", "obj",
    "obl", "obl:agent", "obl:unmarked", "parataxis", "punct", "root", "xcomp",
))  # fmt: skip
_SLOTS = _numbered(sorted(EVEN_RATES))


def inventory(index: FrameNet) -> Inventory:
    """Give the sizes of the tagger's embeddings, and a fingerprint of what their rows mean."""
    names = {index.names[label] for label in index.element_labels}
    numbering = fingerprint(index.names, _TAGS, _RELATIONS, _SLOTS)
    return Inventory(len(index.names), index.frame_labels.stop, len(names), numbering)


class Tables:
    """Builds the tagger's features. Each method returns some of the columns of a `Tagged`."""

    def __init__(self, lexicon: Lexicon, tokenizer: Path) -> None:
        self.lexicon, self._tokenizer = lexicon, Tokenizer(tokenizer)
        index = lexicon.framenet
        names = sorted({index.names[label] for label in index.element_labels})
        self._names = {name: number for number, name in enumerate(names)}
        self._pieces = lru_cache(maxsize=2**16)(self._split)

    def words(self, tree: Tree) -> Columns:
        subwords = [] if self._tokenizer.opening is None else [self._tokenizer.opening]
        words: list[int] = []
        for word in tree.words:
            universal = word.relation.partition(":")[0]
            relation = _RELATIONS.get(word.relation) or _RELATIONS.get(universal, 0)
            head = word.head.index if word.head else -1
            words += len(subwords), _TAGS.get(word.tag, 0), relation, head
            subwords += self._pieces(word.form)
        return {"subwords": [*subwords, self._tokenizer.closing], "words": words}

    def targets(
        self, candidates: Sequence[Candidate], answers: Sequence[tuple[int, int | None]] = ()
    ) -> Columns:
        """Tabulate candidate targets. In training, `answers` has each one's label and frame."""
        rows: list[int] = []
        senses: list[int] = []
        for number, candidate in enumerate(candidates):
            is_target, frame = answers[number] if answers else (UNKNOWN, None)
            chance = min(max(candidate.chance, MIN_CHANCE), 1 - MIN_CHANCE)
            rows += (
                *_location(candidate),
                _scaled_log(chance / (1 - chance)),
                candidate.sightings,
                is_target,
            )
            for sense in candidate.senses:
                senses += (
                    number,
                    sense.frame,
                    _scaled_log(sense.chance + MIN_CHANCE),
                    int(sense.frame == frame),
                )
        return {"candidates": rows, "senses": senses}

    def arguments(
        self, predicates: Sequence[Predicate], answers: Sequence[Mapping[int, tuple[int, ...]]] = ()
    ) -> Columns:
        """Tabulate predicates, their frames' elements, and the phrases that may fill those.

        In training, `answers` maps each predicate's filled elements to their words. A filler that
        lies outside the sentence's tree has no words, and its label is unknown.
        """
        index, phrases = self.lexicon.framenet, 0
        columns: Columns = {"predicates": [], "roles": [], "phrases": [], "hints": []}
        for number, predicate in enumerate(predicates):
            columns["predicates"] += *_location(predicate), predicate.frame
            elements = index.elements(predicate.frame)
            rates = self.lexicon.valence.rates(predicate.unit, predicate.frame).values()
            for position, label in enumerate(elements):
                answer = _filler_label(answers[number].get(label) if answers else ())
                rate = sum(slot.get(label, 0) for slot in rates) + MIN_CHANCE
                role = label, self._names[index.names[label]], int(index.core[label])
                columns["roles"] += number, position, *role, _scaled_log(rate), *answer
            for dependent, chances in self.lexicon.fillers(predicate):
                slot = _SLOTS[dependent.slot.partition(":")[0] if dependent.direct else "indirect"]
                first, end = dependent.spans[0]
                columns["phrases"] += number, slot, dependent.head.index, first, end - 1
                for label, chance in chances.items():
                    columns["hints"] += (
                        phrases,
                        label - elements.start,
                        _scaled_log(1 + chance / MIN_CHANCE),
                    )
                phrases += 1
        return columns

    def _split(self, form: str) -> list[int]:
        pieces = self._tokenizer.target(f" {form}")[:MAX_SUBWORDS].tolist()
        return pieces or [self._tokenizer.unknown]


def tagger_examples(split: Split, backbone_folder: Path) -> list[Tagged]:
    """Make an example of each sentence that has annotated elements.

    A training document's features come from lexicon counts that leave that document out. Otherwise
    the counts would leak its labels, and the tagger would trust them too much on new text.
    """
    lexicon = Lexicon(framenet())
    tables, examples = Tables(lexicon, backbone_folder), list[Tagged]()
    for sentences in documents(split):
        if split == "train":
            lexicon.use(without(framenet().counts, count_text(sentences, lexicon.matcher)))
        for sentence, parse in zip(sentences, dependency_parses(sentences), strict=True):
            examples += _examples(sentence, parse, tables)
    return examples


def _examples(sentence: Sentence, parse: Annotation, tables: Tables) -> Iterator[Tagged]:
    lexicon, trees = tables.lexicon, read_trees(sentence.text, parse)
    located = [
        (gold_predicate(annotated, trees, lexicon.framenet), annotated)
        for annotated in sentence.annotations
    ]
    for tree in trees:
        gold = {
            predicate: annotated
            for predicate, annotated in located
            if predicate and predicate.tree is tree
        }
        fillers = {
            predicate: {
                # Of a filler in several parts, the longest is learnt.
                label: max((words_in(tree, (span,)) for span in spans), key=len)
                for label, spans in gold_fillers(annotated, lexicon.framenet).items()
            }
            for predicate, annotated in gold.items()
            if annotated.finished
        }
        if fillers:
            yield Tagged.from_columns(
                tables.words(tree)
                | tables.targets(*_labelled_candidates(lexicon, tree, list(gold)))
                | tables.arguments(list(fillers), list(fillers.values()))
            )


def _labelled_candidates(
    lexicon: Lexicon, tree: Tree, gold: list[Predicate]
) -> tuple[list[Candidate], list[tuple[int, int | None]]]:
    """Label the candidates. A target that the lexicon misses still teaches its choice of frame."""
    frames = {predicate.words: predicate.frame for predicate in gold}
    candidates = lexicon.candidates(tree)
    answers = [
        (int(candidate.words in frames), frames.get(candidate.words)) for candidate in candidates
    ]
    offered = {
        (candidate.words, sense.frame) for candidate in candidates for sense in candidate.senses
    }
    for _, words, unit, frame in gold:
        if (words, frame) not in offered and (given := lexicon.given(tree, words, unit)).senses:
            candidates.append(given)
            answers.append((UNKNOWN, frame))
    return candidates, answers


def _filler_label(words: tuple[int, ...] | None) -> tuple[int, int, int]:
    """Return whether an element is filled, and its filler's first and last word."""
    if words is None:
        return 0, 0, 0
    return (1, words[0], words[-1]) if words else (UNKNOWN, 0, 0)


def _location(target: Candidate | Predicate) -> tuple[int, int, int]:
    """Return the indices of a target's first word, last word and head."""
    return target.words[0], target.words[-1], target.tree.head(target.words).index


def _scaled_log(value: float) -> int:
    return round(SCALE * math.log(value))
