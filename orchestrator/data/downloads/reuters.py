"""Read Reuters-21578 as a headline corpus: each first paragraph with its title in lower case."""

import html
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from orchestrator.data.downloads.nltk_data import nltk_corpus
from orchestrator.data.example import Example
from orchestrator.errors import InputError

SCHEME = "reuters://"
_SPLITS = ["train", "validation", "test"]

_TICKER = re.compile(r"\s*<[^<>a-z\s]{1,12}>")
_PARAGRAPH = re.compile(r"\n {3,}")
# Earnings and dividend tables set this period against the last: "Shr 27 cts vs 20 cts".
_TABLE = re.compile(r"\bvs\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!][\"')]?$")


def splits(paths: list[str]) -> list[str]:
    """List the splits that a path names: one, or all for the scheme alone."""
    name = paths[0].removeprefix(SCHEME)
    if len(paths) > 1 or name not in ("", *_SPLITS):
        choices = ", ".join(SCHEME + split for split in _SPLITS)
        raise InputError(f"{', '.join(paths)} does not exist. Give one of {choices}.")
    return [name] if name else _SPLITS


def read(split: str) -> Iterator[Example]:
    return stories(nltk_corpus("reuters"), split)


def stories(folder: Path, split: str) -> Iterator[Example]:
    """Read in a fixed shuffled order, so that a limit takes a fair sample, not one day's news.

    The test set is the corpus's own; one in twenty of its training stories is for validation.
    """
    paragraphs, headlines = set(), set()
    drawn: list[tuple[int, Example]] = []
    for part in ("test", "training"):
        for file in sorted((folder / part).iterdir(), key=lambda file: int(file.name)):
            if not (story := cleaned(file.read_text(encoding="latin-1"))):
                continue
            paragraph, headline = story
            # The wire repeats stories, and a repeat in another split would leak its headline.
            if paragraph in paragraphs or headline in headlines:
                continue
            paragraphs.add(paragraph)
            headlines.add(headline)
            draw = zlib.crc32(file.name.encode())
            if _split_of(part, draw) == split:
                drawn.append((draw, Example(f"{part}/{file.name}", [paragraph], [headline])))
    return (example for _, example in sorted(drawn, key=lambda pair: pair[0]))


def _split_of(part: str, draw: int) -> str:
    if part == "test":
        return "test"
    return "validation" if draw % 20 == 0 else "train"


def cleaned(raw: str) -> tuple[str, str] | None:
    """Extract the first paragraph and the headline. None for a table, or if either is missing."""
    title, _, body = html.unescape(raw).partition("\n")
    headline, paragraph = (
        _without_tickers(title),
        _without_tickers(_PARAGRAPH.split(body.strip(), maxsplit=1)[0]),
    )
    is_prose = len(paragraph.split()) >= 12 and _SENTENCE_END.search(paragraph)
    if not is_prose or _TABLE.search(paragraph) or not headline.isupper():
        return None
    return paragraph, headline.lower()


def _without_tickers(text: str) -> str:
    """Remove tickers. A company's whole name in the same brackets stays, without them."""
    return " ".join(re.sub(r"[<>]", "", _TICKER.sub("", text)).split())
