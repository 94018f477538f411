"""Lists of English words for the phrase and coreference rules."""

from enum import IntFlag


class Kind(IntFlag):
    """What a mention may refer to. Two mentions agree when they have a kind in common."""

    MAN = 1
    WOMAN = 2
    THING = 4
    PEOPLE = 8
    THINGS = 16
    PERSON = MAN | WOMAN
    PLURAL = PEOPLE | THINGS
    COLLECTIVE = THING | PEOPLE


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSONAL_PRONOUNS = {
    "i me my mine myself": Kind.PERSON,
    "we us our ours ourselves": Kind.PEOPLE,
    "you your yours yourself yourselves": Kind.PERSON | Kind.PEOPLE,
    "he him his himself": Kind.MAN,
    "she her hers herself": Kind.WOMAN,
    "it its itself": Kind.THING,
    "they them their theirs themselves 'em": Kind.PLURAL,
}
# Each form of a personal pronoun, and the form that it has as a subject.
PRONOUNS = {form: forms.split()[0] for forms in _PERSONAL_PRONOUNS for form in forms.split()}
PRONOUN_KINDS = {forms.split()[0]: kind for forms, kind in _PERSONAL_PRONOUNS.items()}
DEMONSTRATIVES = word_set("this that these those")
RELATIVE_PRONOUNS = word_set("who whom whose which that")
INDEFINITES = word_set("a an another any some no each every many several few other either neither")

MEN = word_set(
    """mr mr. sir lord king prince duke emperor pope man boy guy gentleman father dad daddy son
    brother husband uncle nephew grandfather grandson boyfriend businessman chairman congressman
    spokesman policeman monk priest bishop"""
)
WOMEN = word_set(
    """mrs mrs. ms ms. miss madam dame lady queen princess duchess empress woman girl mother mom
    mum mama daughter sister wife aunt niece grandmother grandma granddaughter girlfriend widow
    actress businesswoman chairwoman congresswoman spokeswoman nun"""
)
PEOPLE = word_set(
    """person people child kid baby adult parent friend neighbor neighbour partner colleague cousin
    student teacher professor doctor nurse patient author writer editor reader reporter artist actor
    singer dancer player coach athlete captain leader president minister senator governor mayor
    secretary director manager officer official chief executive judge justice lawyer attorney
    defendant plaintiff witness victim suspect prisoner soldier general pilot driver worker employee
    employer owner founder member candidate voter citizen resident visitor guest customer client
    user developer engineer researcher scholar expert analyst speaker spokesperson participant
    individual human folk farmer poet painter composer philosopher stranger passenger agent god
    someone somebody anyone anybody everyone everybody"""
)
TITLES = word_set(
    """mr mr. mister mrs mrs. ms ms. miss sir madam dame lord lady dr dr. prof. professor president
    senator sen. rep. governor gov. mayor secretary minister chairman judge justice king queen
    prince princess pope captain gen. uncle aunt"""
)
PERSON_ENDINGS = ("ist", "ician", "arian", "man")
COLLECTIVES = word_set(
    """army audience band board committee company congress council couple court crew family firm
    government group jury organization organisation party police public staff team"""
)
TIMES = word_set(
    """time moment second minute hour day night morning afternoon evening week month year decade
    century"""
)
# Nouns that measure or sort what follows, or live in idioms, and so seldom refer.
LIGHT_NOUNS = word_set(
    """lot bit kind sort type part number couple example instance course fact way thing stuff one
    order addition case end rest front top side percent % term matter"""
)
NAME_SUFFIXES = word_set("inc inc. corp corp. co co. ltd ltd. plc llc jr jr. sr sr.")
COMPANIES = word_set("company corporation firm")

SPEECH_VERBS = word_set(
    """say tell ask add reply answer explain state write note shout whisper cry continue declare
    recall insist argue claim report warn announce admit suggest think"""
)
# "It seems that…", "it rains": verbs whose "it" refers to nothing.
RAISING_VERBS = word_set(
    "seem appear become turn happen look sound feel take cost matter help follow"
)
# "It is able to fly": adjectives whose "it" is the subject of the infinitive, and so refers.
CONTROL_ADJECTIVES = word_set("able unable ready willing likely unlikely due about free bound")
NEGATIONS = word_set("not n't never")
WEATHER_AND_TIME = word_set("rain snow hail drizzle thunder sunny cloudy windy rainy time o'clock")
