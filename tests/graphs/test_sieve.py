"""The sieve on spaCy's parses of raw text."""

import pytest

from tests.graphs.treebanks import chains

LINKED = {
    "surname": ("Albert Einstein spoke. Later Einstein left.", "Albert Einstein", "Einstein"),
    "suffix": ("Intel Corp. grew. Investors like Intel.", "Intel Corp.", "Intel"),
    "short name": ("The Supreme Court met. We trust the Court.", "The Supreme Court", "the Court"),
    "acronym": ("The United Nations met. We trust the U.N. now.", "The United Nations", "the U.N."),
    "apposition": ("Marie Curie, a chemist, won.", "Marie Curie", "a chemist"),
    "predicate": ("Mary Smith is a doctor. We trust the doctor.", "Mary Smith", "the doctor"),
    "head": ("She built a bold theory. Nobody read the theory.", "a bold theory", "the theory"),
    "company": ("Microsoft raised prices. The company grew.", "Microsoft", "The company"),
    "gender": ("The king met the queen. She smiled.", "the queen", "She"),
    "title": ("Mrs. Brown met Mr. Jones. He smiled.", "Mr. Jones", "He"),
    "number": ("The teacher saw the students. They ran.", "the students", "They"),
    "animacy": ("The doctor bought a car. It broke.", "a car", "It"),
    "control": ("We bought a drone. It is able to fly.", "a drone", "It"),
    "distance": ("A man came in. Rain fell. Days passed. A boy ran. He fell.", "A boy", "He"),
    "coordination": ("John and Mary arrived. They sat.", "John and Mary", "They"),
    "reflexive": ("The boy ran. The king hurt himself.", "The king", "himself"),
    "not the subject": ("The boy ran. The king saw him.", "The boy", "him"),
    "quotation": ('"I won," said the queen.', "I", "the queen"),
}
APART = {
    "weather": ("We bought a car. It rained.", "a car", "It"),
    "extraposition": ("We bought a car. It is hard to say why.", "a car", "It"),
    "raising": ("We bought a car. It seems that we paid.", "a car", "It"),
    "duration": ("We bought a car. It takes practice to drive.", "a car", "It"),
    "object": ("We bought a car. Rain made it hard to see.", "a car", "it"),
    "modifiers": ("We saw the red car. We took the blue car.", "the red car", "the blue car"),
    "owners": ("He called his mother. She called her mother.", "his mother", "her mother"),
    "couple": ("Mr. Smith sang. Mrs. Smith left.", "Mr. Smith", "Mrs. Smith"),
    "family": (
        "Barack Obama sang. Obama left. Michelle Obama spoke. Obama sat.",
        "Barack Obama",
        "Michelle Obama",
    ),
    "colleagues": ("John Smith is a doctor. Paul Jones is a doctor.", "John Smith", "Paul Jones"),
    "denial": ("John Smith is not a doctor.", "John Smith", "a doctor"),
    "places": ("We saw South Africa. We love Africa.", "South Africa", "Africa"),
    "quoted I": ('I listened. "My side won," said the queen.', "I", "My"),
    "turns": ("Project Manager: I agree.\nMarketing: My idea is better.", "I", "My"),
}


def share_a_chain(resolved, one, other):
    return any(one in chain and other in chain for chain in resolved)


@pytest.mark.parametrize("case", LINKED)
def test_links(parse, case):
    text, one, other = LINKED[case]
    assert share_a_chain(chains(*parse(text)), one, other)


@pytest.mark.parametrize("case", APART)
def test_keeps_apart(parse, case):
    text, one, other = APART[case]
    assert one in text and other in text
    assert not share_a_chain(chains(*parse(text)), one, other)


def test_names_join_chains_across_documents(parse):
    documents = parse("Albert Einstein spoke. He smiled.", "", "Later Einstein packed his bag.")
    assert chains(*documents) == [["Albert Einstein", "He", "Einstein", "his"]]


def test_pronouns_and_common_nouns_stay_in_their_document(parse):
    assert chains(*parse("I saw a king and a red car.", "He told me about the car.")) == []
