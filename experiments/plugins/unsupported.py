"""The share of a summary's words that its source lacks."""


def unsupported_words(summary: str, references: list[str], documents: list[str]) -> float:
    source_words, words = set(" ".join(documents).lower().split()), summary.lower().split()
    return sum(word not in source_words for word in words) / max(len(words), 1)


unsupported_words.higher_is_better = False
