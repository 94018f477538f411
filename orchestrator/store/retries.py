"""Retry transient errors of S3 and GCS, with backoff."""

import random
import re
import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
RETRY_SECONDS, LONGEST_PAUSE = 300.0, 8.0
# pyarrow's errors have no field for the status, and its clients' own retries cannot tell a busy
# service from a mistyped address or from missing credentials, which should fail at once.
_TRANSIENT = re.compile(
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT"
    r"|\w+ \(HTTP status (408|429|5\d\d)\))|curlCode: (18|52|55|56)\b|Operation too slow"
    r"|google::cloud::Status\((UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL|RESOURCE_EXHAUSTED)"
    r"(?!.*CURL error \[(?!18|52|55|56))",
    re.DOTALL,
)


class TransientError(OSError):
    """A request has had no effect, though pyarrow reported none of its faults."""


def retry_transient(request: Callable[P, T]) -> Callable[P, T]:
    """Repeat a request that a bucket is too busy for, or whose connection is dropped."""

    @wraps(request)
    def repeated(*arguments: P.args, **keywords: P.kwargs) -> T:
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.5
        while True:
            try:
                return request(*arguments, **keywords)
            except OSError as error:
                is_transient = isinstance(error, TransientError) or _TRANSIENT.search(str(error))
                if not is_transient or time.monotonic() > deadline:
                    raise
            time.sleep(pause * (0.5 + random.SystemRandom().random() / 2))
            pause = min(2 * pause, LONGEST_PAUSE)

    return repeated
