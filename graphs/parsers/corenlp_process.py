"""Run CoreNLP's command line in a child JVM, which answers over a pipe and opens no port."""

import json
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from graphs.parsers.interface import BlockError, ParserError

# The JVM's heap, without and with coreference. The models take under half of it. A block that is
# one long sentence takes most of the rest.
HEAP_MB = {False: 1300, True: 2500}
_NON_HEAP_MB = 200
START_SECONDS = 600
_JVM_OPTIONS = [
    "-XX:+IgnoreUnrecognizedVMOptions",  # Java 8 lacks some of these
    "-XX:+UseSerialGC",  # an actor has one core
    "-Xmn200m",  # leaves the rest of the heap to the models
    "-XX:+ExitOnOutOfMemoryError",
    # The JVM leaves no files, and standard output holds nothing but CoreNLP's answers.
    "-XX:-UsePerfData",
    "-XX:+ErrorFileToStderr",
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
]
# CoreNLP reads a document to the line's end. Its tokenizer alone takes a form feed for a line
# break, and ends a URL there, which it does not at U+2028.
_LINE_BREAK = "\f"


def jvm_bytes(*, coreference: bool) -> float:
    """Return the JVM's peak memory."""
    return (HEAP_MB[coreference] + _NON_HEAP_MB) * 2**20


def check_installed(folder: str, java: str) -> None:
    """Raise ParserError unless CoreNLP's jars and Java are both there."""
    if not folder or not any(Path(folder).glob("stanford-corenlp*.jar")):
        raise ParserError(
            f"There is no CoreNLP in {folder!r}. `bassline fetch corenlp` gets it, and prints its "
            "folder."
        )
    if not shutil.which(java):
        raise ParserError(
            "CoreNLP needs `java`. Install Java 8 or newer, or let `bassline fetch corenlp` get it."
        )


class CoreNlpProcess:
    """Annotates blocks in a JVM. If that fails on a block, the next block starts a new one."""

    def __init__(
        self, folder: str, properties: Mapping[str, str], timeout: float, java: str = "java"
    ) -> None:
        check_installed(folder, java)
        self._folder, self._timeout = folder, timeout
        self._command = [
            *[java, *_JVM_OPTIONS, f"-Xmx{HEAP_MB['coref' in properties['annotators']]}m"],
            *["-cp", str(Path(folder, "*")), "edu.stanford.nlp.pipeline.StanfordCoreNLP"],
            *(part for name, value in properties.items() for part in (f"-{name}", value)),
        ]
        self._jvm: _Jvm | None = self._start()

    def annotate(self, text: str) -> dict[str, Any]:
        jvm = self._jvm or self._start()
        self._jvm = None  # if `ask` fails, it has ended the JVM
        answer = jvm.ask(text, self._timeout)
        self._jvm = jvm
        return answer

    def close(self) -> None:
        if self._jvm:
            self._jvm.close()
        self._jvm = None

    def _start(self) -> "_Jvm":
        jvm = _Jvm(self._command)
        try:
            jvm.ask("It works.", START_SECONDS)
        except BlockError as error:
            raise ParserError(f"CoreNLP in {self._folder} does not start: {error}") from None
        return jvm


class _Jvm:
    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        with ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile())
            # A busy JVM does not notice that this process was killed. The shell does, when its
            # input closes, and then kills the process group that the two share.
            watchdog = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
            shell = resources.enter_context(subprocess.Popen(watchdog, stdin=pipe, process_group=0))
            group = shell.pid
            self._java = resources.enter_context(
                subprocess.Popen(
                    command, 0, stdin=pipe, stdout=pipe, stderr=self._log, process_group=group
                )
            )
            resources.callback(os.killpg, group, signal.SIGKILL)
            self.close = resources.pop_all().close

    def ask(self, text: str, timeout: float) -> dict[str, Any]:
        """Annotate a text that is not empty. Any failure, Ctrl-C included, ends the JVM."""
        logged = os.fstat(self._log.fileno()).st_size
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                answer = self._exchange(text.replace("\n", _LINE_BREAK).encode() + b"\n", timeout)
            except (EOFError, BrokenPipeError):
                raise BlockError(self._exit_reason(logged)) from None
            on_failure.pop_all()
        return answer

    def _exchange(self, line: bytes, timeout: float) -> dict[str, Any]:
        """Write a line and read one JSON object, after which no line break comes."""
        assert self._java.stdin and self._java.stdout
        stdin, stdout = self._java.stdin.fileno(), self._java.stdout.fileno()
        deadline, answer = time.monotonic() + timeout, bytearray()
        os.set_blocking(stdin, False)
        with selectors.DefaultSelector() as selector:
            selector.register(stdin, selectors.EVENT_WRITE)
            selector.register(stdout, selectors.EVENT_READ)
            while ready := selector.select(deadline - time.monotonic()):
                if ready[0][0].fd == stdin:
                    written = os.write(stdin, line)
                    line = line[written:]
                    if not line:
                        selector.unregister(stdin)
                elif chunk := os.read(stdout, 1 << 16):
                    answer += chunk
                    if answer.rstrip().endswith(b"}"):
                        with suppress(ValueError):  # only an inner object has ended
                            return json.loads(answer)
                else:
                    raise EOFError
        raise BlockError(f"java gave no answer in {timeout:g} seconds.")

    def _exit_reason(self, logged: int) -> str:
        """Describe how the JVM ended, with its log after the first `logged` bytes."""
        status = self._java.wait()
        ending = f"exited with status {status}"
        if status < 0:
            ending = f"was ended by {signal.Signals(-status).name}"
        if status == -signal.SIGKILL:
            ending += ", as happens when memory runs out"
        log = os.pread(self._log.fileno(), 1 << 16, logged).decode(errors="replace")
        # The frames of a stack trace are indented.
        lines = [line for line in log.splitlines() if line[:1].strip() and "SLF4J" not in line]
        return " ".join([f"java {ending}.", *lines[-5:]])[:1000]
