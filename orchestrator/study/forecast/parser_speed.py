"""Estimate a parser's speed, by timing it on a sample of the corpus or from typical figures."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import psutil

from graphs import split_blocks
from orchestrator.components.parsers.guarded import GuardedParser
from orchestrator.components.parsers.spec import DEFAULT_SPACY_MODEL
from orchestrator.config.secrets import redacted
from orchestrator.data.survey import Lengths
from orchestrator.errors import InputError, StageError
from orchestrator.stages.annotate import Annotate
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint, recall, remember
from orchestrator.study.forecast.workload import CHARACTERS_PER_TOKEN, first_examples

TIMED_TOKENS = 100_000  # with fewer to parse, a sample would be much of the work
WARM_UP_SECONDS, SAMPLE_SECONDS = 5, 10
_BATCH_SECONDS = 2  # a sample's batches grow until one takes this long


@dataclass(frozen=True)
class ParserSpeed:
    tokens_per_second: float  # of one core, GPU or connection to a server
    start_seconds: float
    memory: float  # of its processes
    basis: str = ""  # tells the user where these figures come from


# By name and coreference, on an x86 core. Stanza's are assumptions.
_TYPICAL = {
    ("spacy", False): ParserSpeed(7500, 0, 0.45e9),
    ("corenlp", False): ParserSpeed(800, 12, 1.1e9),
    ("corenlp", True): ParserSpeed(300, 25, 2.3e9),
    ("stanza", False): ParserSpeed(375, 15, 2e9),
    ("stanza", True): ParserSpeed(60, 30, 5e9),
}
_GPU_SPEEDUP = 20  # an assumption


def parser_speed(
    stage: Annotate, store: Store, tokens: float, *, gpu: bool, may_time: bool
) -> ParserSpeed:
    """Find the speed of a stage's parser, which has `tokens` to parse in all."""
    parser = stage.parser
    if parser.name == "conllu" or (parser.name, parser.model) == ("spacy", DEFAULT_SPACY_MODEL):
        return _TYPICAL["spacy", False]
    key = fingerprint("parser speed", parser.key, stage.read.key, platform.node(), gpu)
    reason = "there is little to parse"
    try:
        timed = recall(key)
        if not timed and may_time and tokens >= TIMED_TOKENS:
            timed = _time_sample(stage, store, gpu=gpu)
            remember(key, timed)
    except (InputError, StageError) as error:
        reason = f"it cannot be timed here ({redacted(str(error)).rstrip('.')})"
    if timed:
        rate = timed["tokens_per_second"]
        unit = "connection" if parser.is_remote else "GPU" if gpu else "core"
        basis = f"{parser.name} at {rate:,.0f} tokens a second on each {unit}, timed on a sample"
        return ParserSpeed(**timed, basis=basis)
    typical = _TYPICAL[parser.name, parser.coreference]
    rate = typical.tokens_per_second * (_GPU_SPEEDUP if gpu and stage.neural else 1)
    basis = f"{parser.name} at an assumed {rate:,.0f} tokens a second, as {reason}"
    if parser.is_remote:
        return ParserSpeed(rate, 0, 0, basis)
    return ParserSpeed(rate, typical.start_seconds, typical.memory, basis)


def _time_sample(stage: Annotate, store: Store, *, gpu: bool) -> dict[str, float]:
    """Run the parser as an actor does, but on one thread and without any download."""
    parser = stage.parser
    parser.check_needs()
    if parser.needs_download() or (stage.read.corpus.size is None and not stage.read.done(store)):
        raise StageError("its model or the corpus is not downloaded yet")
    environment = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    if not gpu or not os.environ.get("CUDA_VISIBLE_DEVICES"):
        environment["CUDA_VISIBLE_DEVICES"] = "0" if gpu else ""
    blocks = _blocks(stage, store)
    with closing(GuardedParser(parser, stage.timeout, environment)) as guarded:
        started = time.monotonic()
        guarded.parse_one("It works.")
        start_seconds = min(time.monotonic() - started, _cpu_seconds(guarded))
        warm_up = _parse_for(WARM_UP_SECONDS, guarded, blocks, on_cpu=not gpu)
        rate = _parse_for(SAMPLE_SECONDS, guarded, blocks, on_cpu=not gpu) or warm_up
        memory = sum(process.memory_info().rss for process in _processes(guarded))
    if not rate:
        raise StageError("it parsed none of the sample")
    return {"tokens_per_second": rate, "start_seconds": start_seconds, "memory": memory}


def _blocks(stage: Annotate, store: Store) -> Iterator[str]:
    """Yield the first examples' blocks, up to about where the stage truncates them."""
    for example in first_examples(stage.read, store):
        characters_left = CHARACTERS_PER_TOKEN * stage.truncation.length
        for text in example.documents:
            yield from (
                text[start:end] for start, end in split_blocks(text) if start < characters_left
            )
            characters_left -= len(text)


def _parse_for(
    seconds: float, parser: GuardedParser, blocks: Iterator[str], *, on_cpu: bool
) -> float:
    """Parse blocks for about `seconds`, and return the tokens parsed each second."""
    began, cpu_before = time.monotonic(), _cpu_seconds(parser)
    size, parsed = 1, Lengths()
    while time.monotonic() - began < seconds and (batch := list(islice(blocks, size))):
        batch_began = time.monotonic()
        parses = parser.parse(batch)
        if failure := next((p for p in parses if p in ("crashed", "timed out")), None):
            raise StageError(f"it {failure} on the sample")
        parsed.add([text for text, parse in zip(batch, parses, strict=True) if parse != "refused"])
        if time.monotonic() - batch_began < _BATCH_SECONDS:
            size = min(2 * size, parser.batch_size)
    taken = time.monotonic() - began
    if on_cpu and not parser.spec.is_remote:  # a busy machine would lengthen it
        taken = min(taken, max(_cpu_seconds(parser) - cpu_before, 0.01))
    return sum(parsed.tokens) / taken if sum(parsed.words) else 0


def _cpu_seconds(parser: GuardedParser) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in _processes(parser))


def _processes(parser: GuardedParser) -> list[psutil.Process]:
    try:
        process = psutil.Process(parser.pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        raise StageError("it crashed on the sample") from None
