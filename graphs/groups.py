"""Disjoint sets, for merging mentions into chains and phrases into nodes."""


class Groups:
    """Union-find over the integers below `size`. A group's leader is its smallest member."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def leader(self, member: int) -> int:
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]  # path halving
            member = parents[member]
        return member

    def join(self, one: int, other: int) -> None:
        one, other = self.leader(one), self.leader(other)
        self._parents[max(one, other)] = min(one, other)

    def all(self) -> list[list[int]]:
        groups: dict[int, list[int]] = {}
        for member in range(len(self._parents)):
            groups.setdefault(self.leader(member), []).append(member)
        return list(groups.values())
