"""Coreference resolution: find the mentions that refer to the same thing."""

from graphs.cluster import Cluster
from graphs.coref.mention import Chain, Mention
from graphs.coref.sieve import resolve
from graphs.lexicon import RELATIVE_PRONOUNS
from graphs.tree import Word, top_down


def find_chains(cluster: Cluster, coref: str) -> list[Chain]:
    """Find coreference chains by the method that `coref` names: sieve, parser or none."""
    match coref:
        case "sieve":
            return resolve(cluster.words)
        case "parser":
            return _parser_chains(cluster)
        case "none":
            return []
    raise ValueError(f"Unknown coreference {coref!r}: use sieve, parser or none.")


def relative_pronouns(words: list[Word]) -> list[list[Word]]:
    """Pair each noun with its "who", "which" or "that". Syntax decides these, not a resolver."""
    pairs = []
    for clause in words:
        noun = clause.head
        if clause.relation != "acl:relcl" or noun is None:
            continue
        grandchildren = [word for child in clause.dependents for word in child.dependents]
        for word in (clause, *clause.dependents, *grandchildren):
            is_relative = word.lower in RELATIVE_PRONOUNS and word.tag == "PRON"
            if is_relative and noun.index < word.index <= clause.index:
                pairs.append([noun, word])
                break
    return pairs


def _parser_chains(cluster: Cluster) -> list[Chain]:
    """Group the parser's mentions into chains. A mention's head is its highest word."""
    depths: dict[Word | None, int] = {None: 0}
    for word in top_down(cluster.words):
        depths[word] = depths[word.head] + 1
    chains: dict[str, Chain] = {}
    for start, end, label in cluster.spans:
        head = min(cluster.words[start:end], key=lambda w: (w.tag == "PUNCT", depths[w]))
        chains.setdefault(label, []).append(Mention(head, start, end))
    return [chain for chain in chains.values() if len(chain) > 1]
