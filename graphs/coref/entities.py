"""The coreference chains that the sieve's passes have built so far."""

from collections.abc import Iterator

from graphs.coref.candidates import Candidate, Form
from graphs.coref.mention import Chain
from graphs.groups import Groups

Links = Iterator[tuple[Candidate, Candidate]]  # antecedents with their anaphors


class Entities:
    """A partition of the candidates into chains, with the kind and size of each chain."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self._candidates = candidates
        self._groups = Groups(len(candidates))
        self._kinds = [candidate.kind for candidate in candidates]
        self._sizes = [1] * len(candidates)
        self._named = [candidate.form is Form.NAME for candidate in candidates]

    def of(self, candidate: Candidate) -> int:
        """Return the number of the first mention in the candidate's chain."""
        return self._groups.leader(candidate.number)

    def is_first(self, candidate: Candidate) -> bool:
        return self.of(candidate) == candidate.number

    def kind(self, candidate: Candidate) -> int:
        """Return the kinds that every mention in the chain allows.

        Once "she" has joined Dr Smith's chain, "he" cannot.
        """
        return self._kinds[self.of(candidate)]

    def size(self, candidate: Candidate) -> int:
        return self._sizes[self.of(candidate)]

    def are_compatible(self, one: Candidate, other: Candidate) -> bool:
        """Tell whether the two chains agree in kind, and at most one of them has a name."""
        first, second = self.of(one), self.of(other)
        agree = bool(self._kinds[first] & self._kinds[second])
        return agree and not (self._named[first] and self._named[second])

    def join(self, one: Candidate, other: Candidate) -> None:
        """Merge two chains unless they disagree in kind.

        A chain of one mention is merged even then, because its kind may be a bad guess.
        """
        first, second = sorted((self.of(one), self.of(other)))
        kinds = self._kinds[first], self._kinds[second]
        is_lone = 1 in (self._sizes[first], self._sizes[second])
        if first != second and (is_lone or kinds[0] & kinds[1]):
            common = kinds[0] & kinds[1]
            self._kinds[first] = common if common else kinds[0] | kinds[1]
            self._sizes[first] += self._sizes[second]
            self._named[first] |= self._named[second]
            self._groups.join(first, second)

    def chains(self) -> list[Chain]:
        groups = (group for group in self._groups.all() if len(group) > 1)
        return [[self._candidates[number].mention for number in group] for group in groups]
