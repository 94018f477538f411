"""Convert the tags and relations that various toolkits write into CoNLL-U to UD v2."""

from collections import Counter

from graphs.annotation import Annotation
from graphs.lexicon import word_set
from graphs.parsers import clear_to_ud
from graphs.parsers.penn import PENN_TAGS, universal_tag
from graphs.tree import VERB_TAGS, Word

MAX_FOREIGN_SHARE = 0.02  # of words whose tag, or relation, is in no known label set
UD_TAGS = word_set(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X SPACE"
)
UD_RELATIONS = word_set(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
    dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis
    punct reparandum root ROOT vocative xcomp"""
)
_ONLY_IN_UD = word_set("cop discourse fixed flat iobj mwe name obj obl")
_ONLY_IN_SPACY = word_set(
    """ROOT acomp agent attr dative intj meta npadvmod oprd pcomp pobj poss preconj predet prep prt
    quantmod relcl"""
)
_FROM_UD_V1 = {
    "auxpass": "aux:pass", "csubjpass": "csubj:pass", "dobj": "obj", "foreign": "flat",
    "mwe": "fixed", "name": "flat", "neg": "advmod", "nsubjpass": "nsubj:pass", "remnant": "orphan",
}  # fmt: skip


class LabelCounts:
    """Counts the labels that are left after conversion."""

    def __init__(self) -> None:
        self._tags, self._relations = Counter[str](), Counter[str]()

    def add(self, annotation: Annotation) -> "LabelCounts":
        self._tags.update(annotation.tags)
        self._relations.update(name.partition(":")[0] for name in annotation.relations)
        return self

    def problem(self) -> str | None:
        """Describe the labels that are not UD's, if they are more than stray errors."""
        for counts, valid, kind in (
            (self._tags, UD_TAGS, "tags that are neither UD's nor the Penn Treebank's"),
            (self._relations, UD_RELATIONS, "relations that are neither UD's nor spaCy's"),
        ):
            foreign = Counter({label: n for label, n in counts.items() if label not in valid})
            if foreign.total() > MAX_FOREIGN_SHARE * counts.total():
                examples = ", ".join(repr(label) for label, _ in foreign.most_common(5))
                return f"{foreign.total():,} of {counts.total():,} words have {kind}: {examples}"
        return None


def to_universal(words: list[Word], xpos: list[str]) -> bool:
    """Convert a document's words in place, and tell whether they were not in UD v2 already."""
    before = [(word.tag, word.relation) for word in words]
    for word, penn in zip(words, xpos, strict=True):
        _convert_tag(word, penn)
    relations = {word.relation for word in words}
    if relations & _ONLY_IN_SPACY and not any(map(_is_only_in_ud, words)):
        clear_to_ud.convert(words)
    elif relations & _FROM_UD_V1.keys():
        _convert_ud_v1(words)
    return before != [(word.tag, word.relation) for word in words]


def _convert_tag(word: Word, xpos: str) -> None:
    """Use the Penn tag where UPOS is empty. Files that began as CoNLL-X have it under UPOS."""
    penn = xpos if word.tag == "_" else word.tag
    if word.tag == "CONJ":
        word.tag = "CCONJ"
    elif word.tag not in UD_TAGS and penn in PENN_TAGS:
        word.tag, features = universal_tag(penn, _FROM_UD_V1.get(word.relation, word.relation))
        word.features = word.features or features


def _is_only_in_ud(word: Word) -> bool:
    is_preposition = word.relation == "case" and word.tag == "ADP"
    return word.relation in _ONLY_IN_UD or ":" in word.relation or is_preposition


def _convert_ud_v1(words: list[Word]) -> None:
    is_mixed = any(word.relation in ("obj", "obl") for word in words)
    for word in words:
        word.relation = _FROM_UD_V1.get(word.relation, word.relation)
        modifies_predicate = word.head and word.head.tag in (*VERB_TAGS, "ADJ", "ADV")
        if word.relation.startswith("nmod") and modifies_predicate and not is_mixed:
            word.relation = word.relation.replace("nmod", "obl")
