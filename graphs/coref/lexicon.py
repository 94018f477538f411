"""The English words that the sieve knows."""

PRONOUNS = frozenset("i me my you your we us our he him his she her it its they them their".split())
DEMONSTRATIVES = frozenset({"this", "that", "these", "those"})
RELATIVE_PRONOUNS = frozenset({"who", "whom", "whose", "which", "that"})
