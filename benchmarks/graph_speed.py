"""Coreference, graph building and alignment beside spaCy's and CoreNLP's parse, in CPU time."""

from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import process_time

import psutil

from benchmarks import Row, Tables
from benchmarks.inputs import (
    Source,
    corenlp_parser,
    first_subwords,
    gum_documents,
    spacy_parser,
    subwords,
)
from graphs import align, build_graph, parse_documents

REPEATS = 7
LENGTHS = (300, 3000, 30000)


def measure(data: Path) -> Tables:
    texts = [document.text for document in gum_documents(data)]
    words = sum(len(text.split()) for text in texts)
    parser = spacy_parser()
    started = process_time()
    documents = parse_documents(parser, texts)
    parsing = process_time() - started
    sources = [first_subwords([document], len(subwords(document.text))) for document in documents]
    building = median(_seconds(sources) for _ in range(REPEATS))
    return {
        "rate": {
            "spaCy's parse": {"words_per_second": round(words / parsing)},
            "graph": {"words_per_second": round(words / building), "speedup": parsing / building},
        },
        "CoreNLP": {
            "its parse": _corenlp(texts, words, coreference=False),
            "with its coreference": _corenlp(texts, words, coreference=True),
        },
        "subwords in one document": _growth("\n\n".join(texts * 2)),
    }


def _corenlp(texts: list[str], words: int, *, coreference: bool) -> Row:
    """Time CoreNLP by the CPU time of the JVM and this process. Its start is reported apart."""
    with closing(corenlp_parser(coreference=coreference)) as parser:
        [jvm] = [child for child in psutil.Process().children() if child.name() == "java"]
        start_seconds, started = sum(jvm.cpu_times()[:2]), process_time()
        parse_documents(parser, texts)
        parsing = sum(jvm.cpu_times()[:2]) - start_seconds + process_time() - started
        return {
            "words_per_second": round(words / parsing),
            "start_seconds": start_seconds,
            "memory_gb": jvm.memory_info().rss / 1e9,
        }


def _growth(text: str) -> dict[str, dict[str, float]]:
    """Time the same text in pieces of each length, so that only the length differs."""
    ends = subwords(text)[:, 1]
    sources = {}
    for length in LENGTHS:
        bounds = [0, *ends[length - 1 : LENGTHS[-1] : length]]
        pieces = [text[start:end] for start, end in pairwise(bounds)]
        documents = parse_documents(spacy_parser(), pieces)
        sources[length] = [first_subwords([document], length) for document in documents]
    rounds = [[_seconds(s) / len(s) for s in sources.values()] for _ in range(REPEATS)]
    seconds = [median(column) for column in zip(*rounds, strict=True)]
    rows = {str(n): {"milliseconds": 1000 * s} for n, s in zip(LENGTHS, seconds, strict=True)}
    for length, time, shorter in zip(LENGTHS[1:], seconds[1:], seconds, strict=False):
        rows[str(length)]["times_a_tenth"] = time / shorter
    return rows


def _seconds(sources: list[Source]) -> float:
    started = process_time()
    for documents, offsets, starts in sources:
        align(build_graph(documents), offsets, starts)
    return process_time() - started
