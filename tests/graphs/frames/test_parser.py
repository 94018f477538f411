import pytest

from graphs.frames import Frames, build_frame_graph
from graphs.frames.dependents import MAX_WORDS, read_trees
from graphs.frames.matching import Matcher, Token
from graphs.frames.parser import LexiconParser, Proposal, best_fillers


@pytest.fixture
def frames_of(framenet):
    """A function from a document to the words of each frame and element."""

    def nodes(document):
        [(_, parse)] = document.blocks
        frames = LexiconParser(framenet).parse([document.text], [parse])
        graph = build_frame_graph([document], [frames], framenet)
        return {n.name: " | ".join(p.text for p in n.phrases) for n in graph.nodes if n.phrases}

    return nodes


def test_dependents_fill_the_elements_that_valence_patterns_give_them(parse, frames_of):
    assert frames_of(*parse("Hello there. My aunt sold the harbour wall in June.")) == {
        "Selling": "sold",
        "Seller": "My aunt",
        "Goods": "the harbour wall",
        "Time": "in June",
        "Structure": "harbour wall",
        "Building": "harbour wall",
    }


def test_a_particle_away_from_its_verb_is_part_of_the_target(gold, frames_of):
    tree = "They/PRON/2/nsubj shut/VERB/0/root it/PRON/2/obj down/ADP/2/compound:prt"
    assert frames_of(gold(tree)) == {"Closing": "shut | down", "Agent": "They", "Venue": "it"}


def test_frequency_and_part_of_speech_weigh_a_words_frames(gold, framenet):
    def chances(tree):
        [(_, parse)] = (document := gold(tree)).blocks
        reading = LexiconParser(framenet).read(document.text, parse)
        [candidate] = reading.lexicon.candidates(reading.trees[0])
        return {framenet.names[sense.frame]: sense.chance for sense in candidate.senses}

    assert chances("painted/VERB/0/root")["Mending"] > 0.9
    assert chances("close/ADJ/0/root")["Nearness"] > 100 * chances("close/VERB/0/root")["Nearness"]


@pytest.mark.parametrize(
    ("text", "target", "slot", "words"),
    [
        ("The old mill was sold by the council.", "sold", "passive subject", "The old mill"),
        ("The old mill was sold by the council.", "sold", "marked:by", "by the council"),
        ("We met the man who sold the mill.", "sold", "subject", "the man | who"),
        ("We saw the mill that he sold.", "sold", "object", "the mill | that"),
        ("She asked the council to sell it.", "sell", "subject", "the council"),
        ("She wanted to repair it and sell it.", "sell", "subject", "She"),
        ("She wanted to sell the mill.", "wanted", "infinitive", "to sell the mill"),
        ("We saw a big stone bridge in Rome.", "big", "head", "stone bridge"),
        ("We saw a bridge near the old mill.", "near", "object", "the old mill"),
        ("The city's purchase of land failed.", "purchase", "possessor", "The city's"),
    ],
)
def test_constructions_give_their_slots(parse, text, target, slot, words):
    [tree] = read_trees(text, parse(text)[0].blocks[0][1])
    [index] = [word.index for word in tree.words if word.form == target]
    [dependent] = [d for d in tree.dependents([index]) if d.slot == slot]
    phrases = [text[tree.words[a].start : tree.words[b - 1].end] for a, b in dependent.spans]
    assert " | ".join(phrases) == words


@pytest.mark.parametrize("text", ["Long-term", "long - term", "long term"])
def test_a_unit_matches_however_a_parser_treats_its_hyphen(text):
    tokens = [Token(form, form, "a") for form in text.split()]
    [match] = Matcher(["(the) long-term [time].a"], {}).matches(tokens)
    assert match.words == tuple(range(len(tokens)))


def test_no_word_fills_two_elements_and_no_element_is_filled_twice():
    spans = [(0.9, 1, 2, 5), (0.8, 2, 4, 6), (0.7, 1, 7, 8), (0.6, 2, 0, 2)]
    proposals = [Proposal(chance, element, ((a, b),)) for chance, element, a, b in spans]
    assert best_fillers(proposals) == {2: ((0, 2),), 1: ((2, 5),)}


def test_an_endless_sentence_is_read_in_pieces_and_an_empty_one_has_no_frames(gold, framenet):
    size = 2 * MAX_WORDS + 1
    document = gold(" ".join(["sold/VERB/0/root", *["sold/VERB/1/conj"] * (size - 1)]))
    [(_, parse)] = document.blocks
    parser = LexiconParser(framenet)
    long, empty = parser.parse([document.text, ""], [parse, parse.from_words([])])
    assert [e.target for e in long.evocations] == [((i, i + 1),) for i in range(size)]
    assert empty == Frames([])
