"""Run an action in a background thread, periodically or on request."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    """Call `action` at once, and then every `seconds` until the block ends.

    An OSError is ignored. Any other error stops the calls, and is raised when the block ends.
    """
    ended = Event()

    def repeat() -> None:
        while True:
            with suppress(OSError):  # storage that is out of reach now may be back next time
                action()
            if ended.wait(seconds):
                return

    with ThreadPoolExecutor(1) as thread:
        repeating = thread.submit(repeat)
        try:
            yield
        finally:
            ended.set()
    repeating.result()


@contextmanager
def in_background(action: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Yield a function that starts `action` in a thread, once its previous call has ended.

    An error is raised by the next request, or when the block ends, which waits for the last call.
    """
    last: Future[None] | None = None

    def request() -> None:
        nonlocal last
        if last:
            last.result()
        last = thread.submit(action)

    with ThreadPoolExecutor(1) as thread:
        yield request
    if last:
        last.result()
