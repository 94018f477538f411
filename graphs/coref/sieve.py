"""Coreference by rules."""

from graphs.coref.mention import Chain, Mention
from graphs.tree import Word


def resolve(words: list[Word]) -> list[Chain]:
    """Each "he" or "she" joins the last person named as a subject."""
    chains: list[Chain] = []
    for word in words:
        mention = Mention(word, word.index, word.index + 1)
        if word.entity == "PERSON" and word.relation.startswith("nsubj"):
            chains.append([mention])
        elif chains and word.lower in ("he", "him", "his", "she", "her"):
            chains[-1].append(mention)
    return [chain for chain in chains if len(chain) > 1]
