"""Run a periodic action in a background thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
