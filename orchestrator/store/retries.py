"""Retry transient errors of S3 and GCS, with backoff.

pyarrow's own retries cannot do this. They treat a mistyped address like a busy service, so a limit
that outlasts an outage also makes a typo hang for minutes. Its errors are plain `OSError`s with no
status field, which leaves their text as the only way to tell the two apart.
"""

import random
import re
import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
RETRY_SECONDS = 300.0
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 8.0
# libcurl's codes for a partial file, an empty reply, a failed send and a failed receive.
_DROPPED = "(18|52|55|56)"
_TRANSIENT_MESSAGES = (
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT)",
    r"AWS Error \w+ \(HTTP status (408|429|5\d\d)\)",
    rf"curlCode: {_DROPPED}\b",
    r"Operation too slow",
    # GCS also calls an unreachable address UNAVAILABLE, so exclude libcurl's other errors.
    r"google::cloud::Status\((UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL|RESOURCE_EXHAUSTED)"
    rf"(?!.*CURL error \[(?!{_DROPPED}))",
)
_TRANSIENT = re.compile("|".join(_TRANSIENT_MESSAGES), re.DOTALL)


class TransientError(OSError):
    """A request had no effect, although pyarrow raised no error."""


def retry_transient(request: Callable[P, T]) -> Callable[P, T]:
    """Wrap a request so that it is retried while the bucket is busy or drops the connection."""

    @wraps(request)
    def with_retries(*arguments: P.args, **keywords: P.kwargs) -> T:
        deadline, pause = time.monotonic() + RETRY_SECONDS, FIRST_PAUSE
        while True:
            try:
                return request(*arguments, **keywords)
            except OSError as error:
                is_transient = isinstance(error, TransientError) or _TRANSIENT.search(str(error))
                if not is_transient or time.monotonic() > deadline:
                    raise
            # The jitter leaves the global generator alone, and differs among seeded workers.
            time.sleep(random.SystemRandom().uniform(pause / 2, pause))
            pause = min(2 * pause, LONGEST_PAUSE)

    return with_retries
