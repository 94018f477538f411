"""Outlasting a bucket's bad minutes."""

import random
import re
import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
PATIENCE_SECONDS, LONGEST_PAUSE = 300.0, 8.0
# As pyarrow words them. An address that does not answer is left out, for it is usually mistyped.
_PASSING = re.compile(
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT"
    r"|\w+ \(HTTP status (429|5\d\d)\))|curlCode: (18|52|55|56)\b"
)


def patient(request: Callable[P, T]) -> Callable[P, T]:
    """Repeat a request that S3 is too busy for. pyarrow's own three tries end within seconds."""

    @wraps(request)
    def repeated(*arguments: P.args, **keywords: P.kwargs) -> T:
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.5
        while True:
            try:
                return request(*arguments, **keywords)
            except OSError as error:
                if not _PASSING.search(str(error)) or time.monotonic() > deadline:
                    raise
            time.sleep(pause * (0.5 + random.SystemRandom().random() / 2))
            pause = min(2 * pause, LONGEST_PAUSE)

    return repeated
