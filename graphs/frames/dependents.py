"""Find the phrases around a target that may fill its frame elements.

Their syntactic slots have the same names as in `graphs.frames.slots`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from graphs.annotation import Annotation
from graphs.frames.interface import Spans
from graphs.lexicon import word_set
from graphs.markup import plain as without_markup
from graphs.tree import NOUN_TAGS, SUBJECTS, VERB_TAGS, Word, extents, link

# A longer sentence is read in pieces: the tagger scores every span for every target.
MAX_WORDS = 120

_SLOTS = {
    "obj": "object", "iobj": "object", "nmod:poss": "possessor", "compound": "compound",
    "amod": "adjective", "advmod": "adverb", "nummod": "number", "appos": "apposition",
    "flat": "apposition", "ccomp": "clause", "acl:relcl": "relative",
    "obl:unmarked": "noun phrase", "obl:tmod": "noun phrase", "obl:npmod": "noun phrase",
    "nmod:unmarked": "noun phrase", "nmod:tmod": "noun phrase", "nmod:npmod": "noun phrase",
}  # fmt: skip
_MODIFIERS = word_set("obl obl:agent nmod advcl acl xcomp")
_BEFORE_NOUN = word_set("amod compound nummod det det:predet nmod:poss nmod:desc")
_RELATIVES = word_set("who whom which that")
_LINKS = word_set("cc cc:preconj punct")
_OUTSIDE_CLAUSE = _LINKS | word_set("mark conj parataxis discourse")
_OUTSIDE_PREDICATE = SUBJECTS | _OUTSIDE_CLAUSE | word_set("cop aux aux:pass expl advcl")


class Dependent(NamedTuple):
    """A phrase that may fill a frame element, and its syntactic slot."""

    slot: str
    head: Word
    spans: Spans
    direct: bool = True  # False if it belongs to another verb, and only perhaps to the target


class Tree:
    """One sentence's words, indexed from 0. Word 0 is word `first` of the block."""

    def __init__(self, words: Sequence[Word], first: int) -> None:
        self.words, self.first = words, first
        self._first, self._last = extents(words)

    def in_block(self, spans: Spans) -> Spans:
        """Convert spans from the sentence's word indices to the block's."""
        return tuple((self.first + start, self.first + end) for start, end in spans)

    def head(self, target: Sequence[int]) -> Word:
        """Find the first of the target's words whose head lies outside the target."""
        words = [self.words[index] for index in target]
        return next((word for word in words if word.head not in words), words[0])

    def dependents(self, target: Sequence[int]) -> list[Dependent]:
        """List the phrases that may fill an element, starting with the target itself."""
        head = self.head(target)
        below = [
            Dependent(slot, word, self._phrase(word))
            for index in target
            for word in self.words[index].dependents
            if word.index not in target and (slot := _slot(word))
        ]
        candidates = [
            Dependent(slot, word, spans, direct)
            for slot, word, spans, direct in [*below, *self._subjects(head), *self._above(head)]
            if spans and not any(start <= i < end for start, end in spans for i in target)
        ]
        return [Dependent("itself", head, ((target[0], target[-1] + 1),)), *candidates]

    def with_pronoun(self, start: int, end: int, target: int) -> Spans:
        """Add to a span the relative pronoun that stands for it, as FrameNet labels both."""
        following = [word for word in self.words[end : min(end + 2, target)] if word.form != ","]
        if following and following[0].lower in _RELATIVES and following[0].tag == "PRON":
            return (start, end), (following[0].index, following[0].index + 1)
        return ((start, end),)

    def _subjects(self, target: Word) -> Iterator[Dependent]:
        """Find the target's subject, or that of the nearest clause which may share its own."""
        word, direct = target, True
        if target.relation in ("aux", "cop") and target.head:
            word = target.head
        elif target.tag in NOUN_TAGS and target.relation in ("obj", "obl") and target.head:
            word, direct = target.head, False
        slot = "passive subject" if _is_passive(target) else "subject"
        while True:
            subject, above = word.dependent(*SUBJECTS), word.head
            if word.relation == "acl:relcl" and above:
                pronoun = next((w for w in word.dependents if w.lower in _RELATIVES), None)
                both = self._antecedent(word) + (self._phrase(pronoun) if pronoun else ())
                if subject is None or subject is pronoun:
                    yield Dependent(slot, above, both, direct)
                    return
                if word is target and word.dependent("obj") in (None, pronoun):
                    yield Dependent("object", above, both)
            if subject:
                yield Dependent(slot, subject, self._phrase(subject), direct)
            elif above and word.relation == "acl":
                yield Dependent(slot, above, self._antecedent(word), direct)
            elif above and word.relation == "xcomp" and (object_ := above.dependent("iobj", "obj")):
                yield Dependent(slot, object_, self._phrase(object_), direct)
            elif above and word.relation in ("xcomp", "conj", "advcl"):
                word, direct = above, direct and word.tag not in NOUN_TAGS
                continue
            return

    def _above(self, target: Word) -> Iterator[Dependent]:
        """Find what a preposition, an auxiliary or a modifier is attached to."""
        if target.relation == "conj" and target.head and target.head.relation in _BEFORE_NOUN:
            target = target.head
        head = target.head
        if head is None:
            return
        after = [word for word in head.dependents if word.index > target.index]
        if target.relation in ("case", "mark"):
            yield Dependent("object", head, self._span(head, after))
            subject = head.dependent(*SUBJECTS) if head.dependent("cop") else None
            if subject:
                yield Dependent("subject", subject, self._phrase(subject))
            elif head.head:
                yield Dependent("subject", head.head, self._antecedent(head))
        elif target.relation in _BEFORE_NOUN and target.index < head.index:
            kept = [word for word in after if word.index < head.index or word.relation == "flat"]
            yield Dependent("head", head, self._span(head, kept))
        elif target.relation in ("aux", "cop", "advmod"):
            slot = "head" if target.relation == "advmod" else "verb"
            kept = [word for word in after if word.relation not in _OUTSIDE_CLAUSE]
            if target.index < head.index:
                yield Dependent(slot, head, self._span(head, kept))
            else:
                yield Dependent(slot, head, self._antecedent(target))

    def _phrase(self, word: Word) -> Spans:
        return self._span(word, word.dependents)

    def _antecedent(self, modifier: Word) -> Spans:
        """Find the part of the phrase above `modifier` that lies on the head's side of it."""
        head = modifier.head
        assert head is not None
        side = modifier.index > head.index
        outside = _OUTSIDE_CLAUSE if head.tag in VERB_TAGS else _OUTSIDE_PREDICATE | {"case"}
        kept = [
            word
            for word in head.dependents
            if word is not modifier
            and (word.index < modifier.index) == side
            and word.relation not in outside
        ]
        return self._span(head, kept)

    def _span(self, head: Word, dependents: Iterable[Word]) -> Spans:
        members = [word.index for word in dependents if word.relation not in _LINKS]
        first = min([head.index, *(self._first[index] for index in members)])
        last = max([head.index, *(self._last[index] for index in members)])
        while first < head.index and self.words[first].tag == "PUNCT":
            first += 1
        while (
            last > head.index and self.words[last].tag == "PUNCT" and self.words[last].form != ")"
        ):
            last -= 1
        return ((first, last + 1),)


def read_trees(text: str, parse: Annotation) -> list[Tree]:
    """Build a tree for each sentence of a block, or for each MAX_WORDS of a longer one."""
    trees = []
    for _, sentence in groupby(range(len(parse.starts)), parse.sentences.__getitem__):
        indices = list(sentence)
        for first in indices[::MAX_WORDS]:
            last = min(first + MAX_WORDS - 1, indices[-1])
            words = [
                Word(
                    i - first,
                    parse.starts[i],
                    parse.ends[i],
                    without_markup(text[parse.starts[i] : parse.ends[i]]),
                    parse.lemmas[i],
                    parse.tags[i],
                    parse.features[i],
                    parse.entities[i],
                    parse.relations[i],
                    parse.sentences[i],
                )
                for i in range(first, last + 1)
            ]
            heads = parse.heads[first : last + 1]
            link(words, (head - first if first <= head <= last else -1 for head in heads))
            trees.append(Tree(words, first))
    return trees


def _slot(word: Word) -> str | None:
    """Name the slot that a word fills for its head, if any."""
    head, relation = word.head, word.relation
    assert head is not None
    if head.relation == "acl:relcl" and word.lower in _RELATIVES:
        return None
    if relation == "obj" and head.dependent("iobj"):
        return "noun phrase"
    if relation not in _MODIFIERS:
        return _SLOTS.get(relation)
    marker = word.dependent("mark") or word.dependent("case")
    if marker and marker.relation == "mark" and marker.lower in ("to", "in", "for"):
        return "infinitive" if "VerbForm=Inf" in word.features else f"marked:{marker.lower}"
    if marker and marker.lower != "that":
        return f"marked:{marker.lower}"
    if word.dependent(*SUBJECTS):
        return "clause"
    if word.tag in VERB_TAGS:
        return "verb" if "VerbForm=Inf" in word.features else "participle"
    return "adjective" if word.tag == "ADJ" else "noun phrase"


def _is_passive(word: Word) -> bool:
    if word.tag != "VERB" or "VerbForm=Part" not in word.features:
        return False
    if word.relation == "conj" and word.head and not word.dependent("aux", "aux:pass"):
        word = word.head
    return word.dependent("aux:pass") is not None or (
        "Tense=Past" in word.features and not word.dependent("aux", "obj")
    )
