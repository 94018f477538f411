"""Words and their dependency trees, which the parsers produce and the rules read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

NOUN_TAGS = frozenset({"NOUN", "PROPN", "PRON"})
VERB_TAGS = frozenset({"VERB", "AUX"})
SUBJECTS = frozenset({"nsubj", "nsubj:pass", "nsubj:outer", "csubj", "csubj:pass", "csubj:outer"})


@dataclass(slots=True, eq=False)
class Word:
    """A syntactic word of Universal Dependencies v2."""

    index: int
    start: int
    end: int
    form: str
    lemma: str
    tag: str
    features: str
    entity: str  # the type of the named entity that holds the word, or ""
    relation: str
    sentence: int
    document: int = 0
    head: "Word | None" = field(default=None, repr=False)
    dependents: list["Word"] = field(default_factory=list, repr=False)  # in text order
    lower: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.lower = self.form.lower().replace("’", "'")

    def dependent(self, *relations: str) -> "Word | None":
        """Find the first dependent that has one of the relations."""
        for word in self.dependents:
            if word.relation in relations:
                return word
        return None

    def attach(self, head: "Word | None", relation: str | None = None) -> None:
        """Make this word a dependent of `head`. It keeps its relation unless one is given."""
        if self.head is not None:
            self.head.dependents.remove(self)
        self.head, self.relation = head, relation or self.relation
        if head is not None:
            head.dependents.append(self)
            head.dependents.sort(key=attrgetter("index"))

    def replace(self, ancestor: "Word", relation: str, *, taking: Iterable["Word"] = ()) -> None:
        """Take the ancestor's position in the tree.

        The ancestor becomes a dependent of this word, by `relation`, and so do the words in
        `taking`.
        """
        taken = [word for word in taking if word is not self]
        self.attach(ancestor.head, ancestor.relation)
        ancestor.attach(self, relation)
        for word in taken:
            word.attach(self)


def link(words: list[Word], heads: Iterable[int]) -> None:
    """Join loose words into trees. A head is a position in `words`, or -1 for a root."""
    for word, head in zip(words, heads, strict=True):
        if head >= 0:
            word.head = words[head]
            words[head].dependents.append(word)


def top_down(words: Iterable[Word]) -> list[Word]:
    """Order the words with every head before its dependents, however deep the trees."""
    order: list[Word] = []
    for word in words:
        if word.head is None:
            tree = [word]
            for member in tree:
                tree.extend(member.dependents)
            order.extend(tree)
    return order


def extents(words: Sequence[Word], ignored: str | None = None) -> tuple[list[int], list[int]]:
    """Find the first and last word of each word's subtree, leaving out the `ignored` relation."""
    firsts, lasts = list(range(len(words))), list(range(len(words)))
    for word in reversed(top_down(words)):
        if word.head is not None and word.relation != ignored:
            head = word.head.index
            firsts[head] = min(firsts[head], firsts[word.index])
            lasts[head] = max(lasts[head], lasts[word.index])
    return firsts, lasts
