"""Doing something now and then, while the main thread waits for other work."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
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
