"""Make copulas the heads of their clauses.

Universal Dependencies attaches "was" below "a physicist", but the graph needs it above, like any
other verb.
"""

from graphs.lexicon import word_set
from graphs.tree import SUBJECTS, VERB_TAGS, Word

_CLAUSE_RELATIONS = SUBJECTS | {
    "advcl", "advcl:relcl", "aux", "cc", "discourse", "dislocated", "expl", "mark", "parataxis",
    "vocative",
}  # fmt: skip
_CLAUSE_ADVERBS = word_set(
    """not n't never also still now then always often usually sometimes already actually probably
    perhaps therefore thus however currently generally certainly indeed here there"""
)


def raise_copulas(words: list[Word]) -> set[Word]:
    """Make each copula the head of its subject and its predicate, and return the predicates."""
    moves = [
        (
            word,
            word.head,
            [other for other in word.head.dependents if _belongs_to_clause(other, word)],
        )
        for word in words
        if word.relation == "cop" and word.head is not None
    ]
    for copula, predicate, dependents in moves:
        copula.replace(predicate, "xcomp", taking=(w for w in dependents if w.head is predicate))
    return {predicate for _, predicate, _ in moves}


def _belongs_to_clause(word: Word, copula: Word) -> bool:
    """Tell whether a dependent of the predicate belongs to the whole clause."""
    predicate = word.head
    assert predicate is not None
    if predicate.tag == "VERB":  # "the aim is to win": the predicate is a clause of its own
        return word.index < copula.index < predicate.index
    if word.relation in _CLAUSE_RELATIONS or word.index < copula.index < predicate.index:
        return True
    if word.relation == "conj":
        return word.tag in VERB_TAGS or word.dependent("cop") is not None
    if word.relation == "advmod":
        return predicate.tag not in ("ADJ", "ADV") or word.lower in _CLAUSE_ADVERBS
    return word.relation.startswith("obl") and predicate.tag != "ADJ"
