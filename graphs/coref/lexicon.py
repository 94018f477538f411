"""The English words that the sieve knows."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PRONOUNS = word_set("i me my you your we us our he him his she her it its they them their")
DEMONSTRATIVES = frozenset({"this", "that", "these", "those"})
RELATIVE_PRONOUNS = frozenset({"who", "whom", "whose", "which", "that"})
