"""The sieve pass that links "I", "we" and "you", whose referents change with the speaker."""

from dataclasses import dataclass

from graphs import lexicon
from graphs.coref.candidates import Candidate, Form, by_head
from graphs.coref.entities import Entities, Links
from graphs.lexicon import Kind
from graphs.markup import ROLE
from graphs.tree import Word

LONGEST_QUOTATION = 150  # words; a longer one has lost its closing mark
LONGEST_LABEL = 3
ATTRIBUTION_WINDOW = 8  # words on each side of a quotation in which "she said" is sought


@dataclass(slots=True, eq=False)
class Quotation:
    opening: Word
    closing: Word


def speaker(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link the pronouns of one speaker: the writer, a quoted person or a transcript's speaker."""
    mentions = by_head(candidates)
    quotations, labels = _quotations(words), _turn_labels(words)
    latest: dict[tuple[int, str, object], Candidate] = {}
    for pronoun in candidates:
        word, person = pronoun.head, pronoun.core[0]
        if pronoun.form is not Form.PRONOUN or person not in ("i", "we", "you"):
            continue
        voice: object = labels.get(word.sentence) if person == "i" else None
        if quotation := quotations.get(word):
            source = mentions.get(_source(quotation, words, quotations))
            voice = entities.of(source) if source else quotation
            if source and person == "i" and source.kind & Kind.PERSON:
                yield source, pronoun
        key = word.document, person, voice
        if key in latest:
            yield latest[key], pronoun
        latest[key] = pronoun


def _quotations(words: list[Word]) -> dict[Word, Quotation]:
    """Map each quoted word to the quotation in which it stands."""
    inside: dict[Word, Quotation] = {}
    opening = None
    for word in words:
        if word.form not in ('"', "“", "”", "``", "''"):
            continue
        if (
            opening is not None
            and word.form not in ("“", "``")
            and word.document == opening.document
            and word.index - opening.index <= LONGEST_QUOTATION
        ):
            inside |= dict.fromkeys(words[opening.index : word.index], Quotation(opening, word))
            opening = None
        else:
            opening = None if word.form in ("”", "''") else word
    return inside


def _source(quotation: Quotation, words: list[Word], quoted: dict[Word, Quotation]) -> Word | None:
    """Find the subject of a verb of speech beside the quotation."""
    first, last = quotation.opening, quotation.closing
    after = words[last.index : last.index + ATTRIBUTION_WINDOW]
    before = words[max(0, first.index - ATTRIBUTION_WINDOW) : first.index]
    for verb in (*after, *reversed(before)):
        is_beside = first.sentence - 1 <= verb.sentence <= last.sentence
        is_outside = verb not in quoted and verb.document == first.document
        if verb.lemma in lexicon.SPEECH_VERBS and is_beside and is_outside:
            return verb.dependent("nsubj")
    return None


def _turn_labels(words: list[Word]) -> dict[int, str]:
    """Find each sentence's speaker, in a transcript whose turns open like "Project Manager:"."""
    labels: dict[int, str] = {}
    label, document = "", 0
    for word in words:
        if word.sentence in labels:
            continue
        if word.document != document:
            label, document = "", word.document
        opening = [other.form for other in words[word.index : word.index + LONGEST_LABEL + 1]]
        if ":" in opening[1:]:
            name = opening[: opening.index(":", 1)]
            if all(part[:1].isupper() for part in name) or ROLE.fullmatch(" ".join(name)):
                label = " ".join(name)
        labels[word.sentence] = label
    return labels
