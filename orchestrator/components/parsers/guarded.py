"""Run a parser in a subprocess, so that text that crashes or stalls it costs only one block."""

import faulthandler
import multiprocessing
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Literal

from graphs import Annotation
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.data.downloads import SPACY_MODELS
from orchestrator.errors import InputError, StageError
from orchestrator.machine.openmp import share_cores
from orchestrator.machine.processes import block_torch_import, reduce_gc

BATCH_BLOCKS = 32
Failure = Literal["refused", "crashed", "timed out"]


class GuardedParser:
    """A parser in a subprocess, which is restarted after a crash or a timeout.

    A batch that fails is retried block by block. Only a block that fails alone is given up.
    """

    def __init__(
        self, spec: ParserSpec, timeout: float, environment: Mapping[str, str] | None = None
    ) -> None:
        self.spec, self.timeout, self.environment = spec, timeout, environment or {}
        # CoreNLP gains nothing from a batch, and one would take most of the timeout.
        self.batch_size = 1 if spec.name == "corenlp" else BATCH_BLOCKS
        self.pid: int | None = None
        self._pipe: Connection | None = None

    def parse(self, texts: Sequence[str]) -> list[Annotation | Failure]:
        """Return each text's parse, or the reason why it has none."""
        parses: list[Annotation | Failure] = []
        while len(parses) < len(texts):
            batch = texts[len(parses) : len(parses) + self.batch_size]
            reply = self._request(batch)
            if isinstance(reply, str):
                retried = [self.parse_one(text) for text in batch]
                if reply == "timed out" and "timed out" not in retried:  # slow, and not stuck
                    self.batch_size = max(self.batch_size // 2, 1)
                reply = retried
            parses += reply
        return parses

    def parse_one(self, text: str) -> Annotation | Failure:
        reply = self._request([text])
        return reply if isinstance(reply, str) else reply[0]

    def close(self) -> None:
        """Close the pipe, which ends the subprocess."""
        if self._pipe:
            self._pipe.close()
        self._pipe = None

    def _request(self, texts: Sequence[str]) -> list[Annotation | Failure] | Failure:
        """Send a batch to the subprocess. If that dies, return one failure for the batch."""
        pipe = self._pipe = self._pipe or self._start()
        started = time.monotonic()
        try:
            pipe.send(texts)
            return ["refused" if parse is None else parse for parse in pipe.recv()]
        except (EOFError, ConnectionError):
            self._pipe = None
            return "timed out" if time.monotonic() - started >= self.timeout else "crashed"

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        parent_end, child_end = context.Pipe()
        with child_end:
            arguments = (child_end, self.spec, self.timeout, self.environment)
            process = context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
        self.pid = process.pid
        try:
            error = parent_end.recv()
        except EOFError:
            error = StageError(f"the {self.spec.name} parser died as it started. See the log.")
        if error:
            raise error
        return parent_end


guarded = cache(GuardedParser)  # one subprocess for each parser and timeout, shared by all shards


def _serve(
    pipe: Connection, spec: ParserSpec, timeout: float, environment: Mapping[str, str]
) -> None:
    """Run the subprocess: load the parser, send None or its error, then answer each batch."""
    os.environ.update(environment)
    reduce_gc()
    if spec.name == "spacy" and spec.model in SPACY_MODELS:
        block_torch_import()
    else:
        share_cores()
    try:
        parser = spec.load()
    except (InputError, StageError) as error:
        return pipe.send(error)
    pipe.send(None)
    with closing(parser), suppress(EOFError, ConnectionError):  # the parent closed the pipe
        while True:
            texts = pipe.recv()
            # This watchdog needs no interpreter lock, so it also ends a loop in compiled code.
            faulthandler.dump_traceback_later(timeout, exit=True)
            parses = parser.parse(texts)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(parses)
