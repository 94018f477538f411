"""CoreNLP, the paper's own tool: a running server, or one started from a local folder."""

import secrets
import shutil
import socket
from collections.abc import Sequence
from pathlib import Path
from urllib.request import urlopen

from stanza.protobuf import Document, Sentence
from stanza.server import CoreNLPClient, StartServer
from stanza.server.client import AnnotationException, PermanentlyFailedException, TimeoutException

from graphs.annotation import Annotation
from graphs.parsers.cleaning import CleanText, clean
from graphs.parsers.interface import ParserError, ParserSettings
from graphs.parsers.penn import universal_tag
from graphs.tree import Word, link

_ANNOTATORS = "tokenize,ssplit,pos,lemma,ner,depparse"
_PROPERTIES = {
    "ssplit.newlineIsSentenceBreak": "two",
    "ner.applyFineGrained": "false",
    "ner.useSUTime": "false",
}
_ENTITIES = {"O": "", "ORGANIZATION": "ORG", "LOCATION": "LOC", "NUMBER": "CARDINAL"}
_REMEDY = (
    "Give a running server's URL, or a CoreNLP 4 folder: `stanza.install_corenlp()` fetches one."
)


class _Client(CoreNLPClient):
    def is_alive(self) -> bool:
        """Ping the server. Stanza's own check has no time limit, and keeps waiting if it dies."""
        if self.server is not None and self.server.poll() is not None and not self.is_active:
            raise PermanentlyFailedException(f"java exited with status {self.server.returncode}")
        try:
            urlopen(f"{self.endpoint}/ping", timeout=self.timeout / 1000).close()
        except OSError:
            return False
        return True


class CoreNlpParser:
    def __init__(self, settings: ParserSettings, timeout: float = 60) -> None:
        """Connect to a server, which may spend `timeout` seconds on one block."""
        self._model, self._timeout_ms = settings.model, int(timeout * 1000)
        self._annotators = _ANNOTATORS + ",coref" * settings.coreference
        self._is_remote = settings.model.startswith(("http://", "https://"))
        # CoreNLP cannot be told to listen on loopback alone, so our server asks for a password.
        login = {"username": "bassline", "password": secrets.token_hex()}
        self._login = {} if self._is_remote else login
        self._client = self._connect()

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        return [self._parse(clean(text)) for text in texts]

    def close(self) -> None:
        self._client.stop()

    def _connect(self) -> _Client:
        client = self._new_client()
        try:
            self._annotate(client, "It works.")
        except (AnnotationException, PermanentlyFailedException) as error:
            client.stop()
            raise ParserError(f"CoreNLP at {self._model} fails ({error}). {_REMEDY}") from error
        return client

    def _new_client(self) -> _Client:
        if self._is_remote:
            return _Client(StartServer.DONT_START, self._model.rstrip("/"), self._timeout_ms)
        if not self._model or not any(Path(self._model).glob("stanford-corenlp*.jar")):
            raise ParserError(f"No CoreNLP at {self._model!r}. {_REMEDY}")
        if not shutil.which("java"):
            raise ParserError("CoreNLP needs `java` on the PATH. Install Java 8 or newer.")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        return _Client(
            endpoint=f"http://localhost:{port}",
            timeout=self._timeout_ms,
            threads=1,
            annotators=self._annotators,
            properties=_PROPERTIES,
            classpath=str(Path(self._model, "*")),
            be_quiet=True,
            **self._login,
        )

    def _annotate(self, client: _Client, text: str) -> Document:
        return client.annotate(text, self._annotators, properties=_PROPERTIES, **self._login)

    def _parse(self, block: CleanText) -> Annotation | None:
        if not block.text:
            return Annotation.from_words([])
        try:
            return _annotation(self._annotate(self._client, block.text), block)
        except AnnotationException as error:
            # A request that timed out keeps its thread busy. Connecting again replaces our own
            # server, and raises if another's is gone: its silence is no fault of the block.
            timed_out = isinstance(error, TimeoutException) or "timed out" in str(error)
            if timed_out or not self._client.is_alive():
                self._client.stop()
                self._client = self._connect()
            return None


def _annotation(document: Document, block: CleanText) -> Annotation:
    # CoreNLP counts UTF-16 units, two for each character past U+FFFF.
    spans = [
        block.source_span(place, place + 1)
        for place, character in enumerate(block.text)
        for _ in range(2 if character > "\uffff" else 1)
    ]
    sentences = [_words(own, number, spans) for number, own in enumerate(document.sentence)]
    mentions = [
        (mention.sentenceIndex, mention.beginIndex, mention.endIndex, chain.chainID)
        for chain in document.corefChain
        for mention in chain.mention
    ]
    return block.annotation(sentences, mentions)


def _words(sentence: Sentence, number: int, spans: list[tuple[int, int]]) -> list[Word]:
    arcs = {
        edge.target - 1: (edge.source - 1, edge.dep) for edge in sentence.basicDependencies.edge
    }
    words, heads = [], []
    for index, token in enumerate(sentence.token):
        head, relation = arcs.get(index, (-1, "root"))
        tag, features = universal_tag(token.pos, relation)
        heads.append(head)
        words.append(
            Word(
                index=index,
                start=spans[token.beginChar][0],
                end=spans[token.endChar - 1][1],
                form=token.word,
                lemma=token.lemma,
                tag=tag,
                features=features,
                entity=_ENTITIES.get(token.ner, token.ner),
                relation=relation,
                sentence=number,
            )
        )
    link(words, heads)
    return words
