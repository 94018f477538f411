"""A proxy on loopback that makes a bucket's server slow, busy or faulty, and counts requests."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

_BUSY = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
_HOP_BY_HOP_HEADERS = ("connection", "expect", "transfer-encoding")


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # with the query
    headers: dict[str, str]  # by their names in lower case
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes  # if it is shorter than its `content-length`, the connection is dropped


class BucketProxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = upstream_port
        self.delay, self.busy_until = 0.0, 0.0  # in seconds, the second by `time.monotonic`
        self.answered: list[str] = []  # the method of each request
        self.refused = 0
        self.respond: Callable[[Request], Response] = self.forward  # replace it to add a fault

    def refuse_for(self, seconds: float) -> None:
        self.busy_until = time.monotonic() + seconds

    def forward(self, request: Request) -> Response:
        with closing(HTTPConnection("127.0.0.1", self.upstream_port)) as upstream:
            upstream.request(request.method, request.path, request.body, request.headers)
            answer = upstream.getresponse()
            return Response(answer.status, _forwarded(answer.getheaders()), answer.read())

    def answer(self, request: Request) -> Response:
        time.sleep(self.delay)
        if time.monotonic() < self.busy_until:
            self.refused += 1
            return Response(503, {}, _BUSY)
        self.answered.append(request.method)
        return self.respond(request)


@contextmanager
def bucket_proxy(upstream_port: int) -> Iterator[BucketProxy]:
    with BucketProxy(upstream_port) as proxy:
        Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: BucketProxy

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client hangs up once it has read enough
            super().handle()

    def do_GET(self) -> None:
        request = Request(self.command, self.path, _forwarded(self.headers.items()), self._body())
        response = self.server.answer(request)
        headers = {"content-length": str(len(response.body))} | response.headers
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)
            self.close_connection |= len(response.body) < int(headers["content-length"])

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def _body(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_: object) -> None:
        pass


def _forwarded(headers: list[tuple[str, str]]) -> dict[str, str]:
    return {
        name.lower(): value for name, value in headers if name.lower() not in _HOP_BY_HOP_HEADERS
    }
