import pytest

from orchestrator.data.downloads import reuters

LEAD = (
    "Harbour Mills Inc &lt;HMI> said it will buy\n  &lt;Quay Ferries Ltd> for 12 mln dlrs in cash."
)
CLEAN = "Harbour Mills Inc said it will buy Quay Ferries Ltd for 12 mln dlrs in cash."


def test_a_story_becomes_its_first_paragraph_and_a_lower_case_headline():
    raw = f"HARBOUR MILLS &lt;HMI> TO BUY FERRIES\n  {LEAD}\n      It gave no date.\n"
    assert reuters.cleaned(raw) == (CLEAN, "harbour mills to buy ferries")


@pytest.mark.parametrize(
    "raw",
    [
        "MILLS 4TH QTR NET\n  Shr 27 cts vs 20 cts, and the net was 1,200,000 dlrs for the year.",
        "MILLS TO BUY FERRIES\n",
        "MILLS TO BUY FERRIES\n  Too short to summarise.",
        f"MILLS TO BUY FERRIES\n  {LEAD[:-1]} and",
        f"The first line is no headline\n  {LEAD}",
    ],
)
def test_tables_and_fragments_are_left_out(raw):
    assert reuters.cleaned(raw) is None


def test_a_repeated_story_stays_in_the_test_set_alone(write, reads, monkeypatch, here):
    for part, numbers in {"test": range(5), "training": range(3, 100)}.items():
        for n in numbers:
            story = f"DEAL {n}\n  {LEAD.replace('12', str(n))}"
            write(f"nltk/corpora/reuters/{part}/{n + 1000 * (part == 'test')}", story)
    monkeypatch.setenv("NLTK_DATA", str(here / "nltk"))
    headlines = {
        name: [example.summaries[0] for example in read.corpus.examples()]
        for name, read in reads("{root: 'reuters://'}").items()
    }
    assert sorted(headlines["test"]) == [f"deal {n}" for n in range(5)]
    assert sorted(headlines["train"] + headlines["validation"]) == sorted(
        f"deal {n}" for n in range(5, 100)
    )
    assert headlines["train"] != sorted(headlines["train"], key=lambda headline: int(headline[5:]))
