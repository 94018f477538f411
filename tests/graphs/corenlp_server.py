"""A loopback stand-in for CoreNLP's server, which answers in CoreNLP's protobuf format.

Every sentence is read as "subject verb object…", and "She" refers to the text's first word.
The words "stall", "late", "fault" and "crash" make it misbehave. Run as a script, it takes the
arguments of `java … StanfordCoreNLPServer`.
"""

import base64
import importlib.util
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf.proto import serialize_length_prefixed


def _messages():
    """Stanza's message classes, without the seconds that importing Stanza takes."""
    file = Path(importlib.util.find_spec("stanza").origin).parent / "protobuf" / "CoreNLP_pb2.py"
    spec = importlib.util.spec_from_file_location("CoreNLP_pb2", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def annotate(text, coreference):
    document = _messages().Document(text=text)
    for number, span in enumerate(re.finditer(r"[^.]+\.?", text)):
        sentence = document.sentence.add(tokenOffsetBegin=0, tokenOffsetEnd=0)
        for index, word in enumerate(re.compile(r"[^\s.]+|\.").finditer(text, *span.span()), 1):
            begin, end = (len(text[:at].encode("utf-16-le")) // 2 for at in word.span())
            tag, relation = {1: ("NNP", "nsubj"), 2: ("VBD", None)}.get(index, ("NNS", "obj"))
            if word[0] in (".", "She"):
                tag, relation = (".", "punct") if word[0] == "." else ("PRP", relation)
            entity = "ORGANIZATION" if word[0] == "Acme" else "O"
            sentence.token.add(
                word=word[0], lemma=word[0], pos=tag, ner=entity, beginChar=begin, endChar=end
            )
            if relation:
                sentence.basicDependencies.edge.add(source=2, target=index, dep=relation)
            if coreference and word[0] == "She":
                chain = document.corefChain.add(chainID=7, representative=0)
                chain.mention.add(sentenceIndex=0, beginIndex=0, endIndex=1)
                chain.mention.add(sentenceIndex=number, beginIndex=index - 1, endIndex=index)
    return document


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._head(200)
        self.wfile.write(b"pong\n")

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.server.login and self.headers["Authorization"] != f"Basic {self.server.login}":
            self._head(401)
        elif "stall" in text:
            self.server.closing.wait(30)
        elif "crash" in text:
            os._exit(1)
        elif "late" in text or "fault" in text:
            self._head(500)
            self.wfile.write(b"CoreNLP request timed out." if "late" in text else b"Exception")
        else:
            self._head(200)
            serialize_length_prefixed(annotate(text, "coref" in self.path), self.wfile)

    def _head(self, status):
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, port=0, login=""):
        super().__init__(("127.0.0.1", port), Handler)
        self.login = base64.b64encode(login.encode()).decode()
        self.closing = threading.Event()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


if __name__ == "__main__":
    options = dict(zip(sys.argv, sys.argv[1:], strict=False))
    with Path("started").open("a") as started:
        print(os.getpid(), file=started)
    Server(int(options["-port"]), f"{options['-username']}:{options['-password']}").serve_forever()
