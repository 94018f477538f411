"""Doing something now and then, while the main thread waits for other work."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    ended = Event()

    def repeat() -> None:
        action()
        while not ended.wait(seconds):
            action()

    with ThreadPoolExecutor(1) as thread:
        repeating = thread.submit(repeat)
        try:
            yield
        finally:
            ended.set()
    repeating.result()
