"""Group words into phrases: runs of consecutive words, each under one head word."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from graphs.coref import Chain, Mention
from graphs.lexicon import NEGATIONS
from graphs.tree import VERB_TAGS, Word, top_down

_ANY_HEAD_TAKES = frozenset({"fixed", "flat", "flat:name", "goeswith", "compound", "advmod"})
_VERB_TAKES = _ANY_HEAD_TAKES | {"aux", "aux:pass", "compound:prt", "expl"}
_NOUN_TAKES = _ANY_HEAD_TAKES | {"amod", "det", "det:predet", "nummod", "nmod:desc"}
_LINKING_WORDS = frozenset({"case", "cc", "cc:preconj", "mark"})
_CLAUSES = frozenset({"acl", "acl:relcl", "advcl", "advcl:relcl", "ccomp", "parataxis"})
_BRACKETS = frozenset({"-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"})
_FENCES = _BRACKETS | {*'()[]{}"“”:;', "``", "''"}  # no mention grows across one
LONGEST_GAP = 6  # words between a noun and a modifier that it takes in
LONGEST_ADDITION = 4  # words that a mention may add to its head's own phrase


@dataclass(slots=True, eq=False)
class Run:
    """A phrase while it grows: the words `first` to `last`, less any punctuation."""

    head: Word
    first: int
    last: int


def find_phrases(words: list[Word], chains: list[Chain]) -> list[Run | None]:
    """Find each word's phrase. Punctuation and left-over linking words have none."""
    content = [word for word in words if not _is_punctuation(word)]
    runs = _grow_phrases(words, content)
    _widen_to_mentions(words, runs, chains)
    return [None if run and _only_links(run.head) else run for run in runs]


def attach_negations(words: list[Word]) -> None:
    """Hang "not" on the auxiliary before it, so that "didn't" stays whole in "didn't she go"."""
    for auxiliary, word in pairwise(words):
        is_sibling = word.head is not None and word.head is auxiliary.head
        if is_sibling and word.lower in NEGATIONS and auxiliary.tag == "AUX":
            word.attach(auxiliary, "advmod")


def _only_links(word: Word) -> bool:
    """Detect a linking word. A stranded one ("talked about") has its lost complement's relation."""
    is_stranded = word.tag == "ADP" and word.relation in ("obl", "nmod") and not word.dependents
    return is_stranded or word.relation in _LINKING_WORDS


def _is_punctuation(word: Word) -> bool:
    if word.form.isalnum():
        return False
    if word.tag == "PUNCT" or word.relation == "punct" or word.lower in _BRACKETS:
        return True
    # Taggers make nouns of bullets and rules. Currency signs and the like have a numeral.
    return not any(map(str.isalnum, word.form)) and word.dependent("nummod") is None


def _grow_phrases(words: list[Word], content: list[Word]) -> list[Run | None]:
    """Grow a phrase around each word, from the leaves up.

    A word that lies in several phrases goes to the one whose head is highest in the tree.
    """
    position = {word: index for index, word in enumerate(content)}
    order = [word for word in top_down(words) if word in position]
    reach: dict[Word, tuple[int, int]] = {}
    for head in reversed(order):
        low = high = position[head]
        is_verb = head.tag in VERB_TAGS
        takes = _VERB_TAKES if is_verb else _NOUN_TAKES
        modifiers = [
            word
            for word in head.dependents
            if word in position and (word.relation in takes or _is_part_of_date(word, head))
        ]
        for word in modifiers:
            start, end = reach[word]
            if start == high + 1 and (
                word.relation != "advmod" or content[start].index == content[high].index + 1
            ):
                high = end
        for word in reversed(modifiers):
            start, end = reach[word]
            if end == low - 1 or (
                not is_verb
                and word.relation != "advmod"
                and 0 < low - end - 1 <= LONGEST_GAP
                and _is_enclosed(content[end + 1 : low], content[start], content[high])
            ):
                low = start
        reach[head] = low, high

    runs: list[Run | None] = [None] * len(words)
    for head in order:
        if runs[head.index] is None:
            low, high = reach[head]
            run = Run(head, content[low].index, content[high].index)
            for word in content[low : high + 1]:
                runs[word.index] = run
    return runs


def _is_part_of_date(word: Word, head: Word) -> bool:
    return word.relation == "nmod:unmarked" and "NUM" in (word.tag, head.tag)


def _is_enclosed(gap: list[Word], first: Word, last: Word) -> bool:
    """Tell whether the gap only elaborates the words around it: "a black [and white] film"."""
    return all(
        word.head is not None
        and first.index <= word.head.index <= last.index
        and word.relation not in ("nmod:poss", "cop")
        for word in gap
    )


def _widen_to_mentions(words: list[Word], runs: list[Run | None], chains: list[Chain]) -> None:
    """Widen a phrase to its whole mention, if that adds few words and absorbs no real node."""
    mentions = sorted((m for chain in chains for m in chain), key=lambda m: (m.start, -m.end))
    # Of "Ada" and "Ada and Bob", only one can be a phrase. The narrower keeps the two apart.
    in_chains = {mention.head: mention for mention in mentions}
    for mention in in_chains.values():
        run = runs[mention.head.index]
        if run is None or run.head is not mention.head:
            continue
        first, last = min(run.first, mention.start), max(run.last, mention.end - 1)
        if not 0 < (run.first - first) + (last - run.last) <= LONGEST_ADDITION:
            continue
        added = (*words[first : run.first], *words[run.last + 1 : last + 1])
        if any(word.lower in _FENCES for word in added):
            continue
        others = [other for other in runs[first : last + 1] if other and other is not run]
        if all(
            first <= other.first and other.last <= last and _may_absorb(mention, other, in_chains)
            for other in others
        ):
            for other in others:
                run.first, run.last = min(run.first, other.first), max(run.last, other.last)
            runs[run.first : run.last + 1] = [run] * (run.last + 1 - run.first)


def _may_absorb(mention: Mention, other: Run, in_chains: Container[Word]) -> bool:
    """Tell whether a mention may absorb a phrase, which then gets no node of its own."""
    word = other.head
    if word.head is None or not mention.start <= word.head.index < mention.end:
        return False
    if word.relation in _CLAUSES or word.tag in VERB_TAGS or word.tag == "PRON":
        return False
    part_of_name = word.relation == "nmod" and word.tag == mention.head.tag == "PROPN"
    return part_of_name or word not in in_chains
