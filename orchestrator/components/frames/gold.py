"""Align FrameNet's gold annotations, which count characters, with the words of a parse."""

from collections.abc import Sequence

from graphs import Annotation
from graphs.frames import FrameNet
from graphs.frames.dependents import Tree
from graphs.frames.interface import Spans
from graphs.frames.lexicon import Predicate
from graphs.frames.release import Annotated, Sentence
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.errors import StageError


def dependency_parses(sentences: Sequence[Sentence]) -> list[Annotation]:
    """Parse the sentences' raw text with the default parser."""
    parser = parser_spec("spacy", None, coreference=False).load()
    parses = parser.parse([sentence.text for sentence in sentences])
    if None in parses:
        raise StageError(f"spaCy gave no parse for: {sentences[parses.index(None)].text}")
    return [parse for parse in parses if parse is not None]


def words_in(tree: Tree, spans: Spans) -> tuple[int, ...]:
    """Return the indices of the words that overlap these spans of characters."""
    return tuple(
        word.index
        for word in tree.words
        if any(start < word.end and word.start < end for start, end in spans)
    )


def gold_predicate(annotated: Annotated, trees: list[Tree], framenet: FrameNet) -> Predicate | None:
    """Locate a target in its tree. Return None if it covers no word, or its frame is unknown."""
    for tree in trees:
        if (words := words_in(tree, annotated.target)) and annotated.frame in framenet.frames:
            return Predicate(tree, words, annotated.unit, framenet.frames[annotated.frame])
    return None


def gold_fillers(annotated: Annotated, framenet: FrameNet) -> dict[int, Spans]:
    """Collect each element's spans of characters, by label."""
    elements = framenet.elements(framenet.frames[annotated.frame])
    labels = {framenet.names[label]: label for label in elements}
    fillers: dict[int, Spans] = {}
    for name, start, end, _, _ in annotated.fillers:
        if name in labels:
            fillers[labels[name]] = (*fillers.get(labels[name], ()), (start, end))
    return fillers
