"""An S3 server on loopback that can be made slow, or too busy to answer."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from orchestrator.storage.store import Store

_BUSY = "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


class SlowS3:
    def __init__(self) -> None:
        self.delay, self.busy_until = 0.0, 0.0  # in seconds, the second by `time.monotonic`
        self.answered, self.refused = 0, 0
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self, threaded=True)

    def uri(self, folder: str) -> str:
        options = f"scheme=http&endpoint_override=127.0.0.1:{self.server.port}&region=us-east-1"
        return f"s3://key:secret@slow/{folder}?{options}"

    def refuse_for(self, seconds: float) -> None:
        self.busy_until = time.monotonic() + seconds

    def __call__(self, environ: dict[str, Any], start: Any) -> Iterable[bytes]:
        time.sleep(self.delay)
        if time.monotonic() < self.busy_until:
            self.refused += 1
            Request(environ).get_data()
            return Response(_BUSY, 503, mimetype="application/xml")(environ, start)
        self.answered += 1
        return self.moto(environ, start)


@contextmanager
def slow_s3() -> Iterator[SlowS3]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    s3 = SlowS3()
    Thread(target=s3.server.serve_forever, daemon=True).start()
    try:
        Store(f"{s3.uri('')}&allow_bucket_creation=true").system.create_dir("slow")
        yield s3
    finally:
        s3.server.shutdown()
