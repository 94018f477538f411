"""A parser in a process of its own, so that text that crashes or stalls it costs one block."""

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
from orchestrator.machine.processes import block_torch_import, reduce_gc

BATCH_BLOCKS = 32
Failure = Literal["refused", "crashed", "timed out"]


class GuardedParser:
    """A batch that fails is parsed again block by block, and only what fails alone is given up."""

    def __init__(
        self, choice: ParserSpec, timeout: float, environment: Mapping[str, str] | None = None
    ) -> None:
        self.choice, self.timeout, self.environment = choice, timeout, environment or {}
        # CoreNLP gains nothing from a batch, and one would take most of the timeout.
        self.batch = 1 if choice.name == "corenlp" else BATCH_BLOCKS
        self.pid: int | None = None
        self._pipe: Connection | None = None

    def parse(self, texts: Sequence[str]) -> list[Annotation | Failure]:
        parses: list[Annotation | Failure] = []
        while batch := texts[len(parses) : len(parses) + self.batch]:
            answer = self._ask(batch)
            if isinstance(answer, str):
                singly = [self.parse_one(text) for text in batch]
                if answer == "timed out" and "timed out" not in singly:  # slow, and not stuck
                    self.batch = max(self.batch // 2, 1)
                answer = singly
            parses += answer
        return parses

    def parse_one(self, text: str) -> Annotation | Failure:
        answer = self._ask([text])
        return answer if isinstance(answer, str) else answer[0]

    def close(self) -> None:
        """Let the parser's process end."""
        if self._pipe:
            self._pipe.close()
        self._pipe = None

    def _ask(self, texts: Sequence[str]) -> list[Annotation | Failure] | Failure:
        pipe = self._pipe = self._pipe or self._start()
        asked = time.monotonic()
        try:
            pipe.send(texts)
            return ["refused" if parse is None else parse for parse in pipe.recv()]
        except (EOFError, ConnectionError):
            self._pipe = None
            return "timed out" if time.monotonic() - asked >= self.timeout else "crashed"

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            arguments = (theirs, self.choice, self.timeout, self.environment)
            (process := context.Process(target=_serve, args=arguments, daemon=True)).start()
        self.pid = process.pid
        try:
            error = ours.recv()
        except EOFError:
            error = StageError(f"the {self.choice.name} parser died as it started. See the log.")
        if error:
            raise error
        return ours


guarded = cache(GuardedParser)


def _serve(
    pipe: Connection, choice: ParserSpec, timeout: float, environment: Mapping[str, str]
) -> None:
    os.environ.update(environment)
    reduce_gc()
    if choice.name == "spacy" and choice.model in SPACY_MODELS:
        block_torch_import()
    try:
        parser = choice.load()
    except (InputError, StageError) as error:
        return pipe.send(error)
    pipe.send(None)
    with closing(parser), suppress(EOFError, ConnectionError):  # its owner has gone
        while True:
            texts = pipe.recv()
            # This watchdog needs no interpreter lock, so it also ends a loop in compiled code.
            faulthandler.dump_traceback_later(timeout, exit=True)
            parses = parser.parse(texts)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(parses)
