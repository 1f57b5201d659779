"""The bound on the queues: a request is let in whole, or refused before any work is done."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dragoman_models.errors import Overloaded


class Admission:
    def __init__(self, characters: int) -> None:
        self._limit = characters
        self._admitted = 0
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, characters: int) -> Iterator[None]:
        with self._lock:
            if self._admitted and self._admitted + characters > self._limit:
                raise Overloaded("The translation queue is full. Try again in a moment.")
            self._admitted += characters
        try:
            yield
        finally:
            with self._lock:
                self._admitted -= characters
