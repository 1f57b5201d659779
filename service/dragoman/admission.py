"""The bound on the queues: a request is let in whole, or refused before any work is done.

The bound is a time, because the same text is a moment's work for a GPU and minutes for a small
CPU. By Little's law, a request's latency over the text that it found waiting gives the pace.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

from dragoman.metrics import Metrics
from dragoman.queues import Traffic
from dragoman.settings import Settings
from dragoman_models.errors import Overloaded
from dragoman_models.hardware import Hardware

# A piece is about four characters, and a batch counts it once for each of two beams.
_CHARACTERS_PER_BATCH_PIECE = 2
# The two windows that a long text has in the queue at once.
_BATCHES_PER_TURN = 8
_LONG_TEXT_PATIENCE = 12
_LONG_TEXTS_WAITING = 4
_LEARNING_RATE = 0.1


class QueueFull(Overloaded):
    def __init__(self, retry_after: int) -> None:
        super().__init__(f"The translation queue is full. Try again in {retry_after} s.")
        self.retry_after = retry_after


@dataclass(frozen=True)
class Bound:
    seconds: float
    """The longest that a request should take."""
    assured: int
    """Characters that are let in however slow the pace, since smaller batches would be slower."""
    most: int
    """Characters that are never exceeded however quick the pace, since they take memory."""
    turn: int
    """The most of one request that holds others up. Longer ones take turns."""


class Admission:
    def __init__(self, traffic: Traffic, bound: Bound, metrics: Metrics) -> None:
        self._bound = bound
        self._held = self._queued = 0
        self._seconds_per_character = bound.seconds / (2 * bound.assured)
        self._lock = threading.Lock()
        self._refusals = metrics.refusals.labels(traffic)
        metrics.backlog_seconds.labels(traffic).set_function(self._backlog_seconds)

    def _backlog_seconds(self) -> float:
        return self._queued * self._seconds_per_character

    @contextmanager
    def holding(self, characters: int) -> Iterator[None]:
        turn, started = min(characters, self._bound.turn), monotonic()
        with self._lock:
            if self._held and not self._fits(self._held + characters, self._queued + turn):
                self._refusals.inc()
                raise QueueFull(max(1, math.ceil(self._backlog_seconds())))
            self._held += characters
            self._queued = queued = self._queued + turn
        try:
            yield
            # A queue that is nearly empty runs small batches, and tells nothing of a full one.
            if 2 * queued >= self._bound.assured and turn:
                self._learn((monotonic() - started) * turn / characters, queued)
        finally:
            with self._lock:
                self._held -= characters
                self._queued -= turn

    def _fits(self, held: int, queued: int) -> bool:
        room = max(self._bound.assured, self._bound.seconds / self._seconds_per_character)
        return held <= self._bound.most and queued <= room

    def _learn(self, seconds: float, queued: int) -> None:
        # Weighed by its time, an answer from the cache, which passed the queue by, counts for none.
        weight = _LEARNING_RATE * min(1, seconds / self._bound.seconds)
        with self._lock:
            surprise = seconds / queued / self._seconds_per_character
            self._seconds_per_character *= surprise**weight


def admissions(
    settings: Settings, hardware: Hardware, metrics: Metrics
) -> dict[Traffic, Admission]:
    batch = _CHARACTERS_PER_BATCH_PIECE * hardware.batch_pieces
    turn = _BATCHES_PER_TURN * batch
    short = Bound(settings.queue_seconds, hardware.workers * batch, settings.queue_characters, turn)
    long = Bound(
        seconds=_LONG_TEXT_PATIENCE * short.seconds,
        assured=max(2 * turn, short.assured),
        most=_LONG_TEXTS_WAITING * settings.max_characters,
        turn=turn,
    )
    return {
        "interactive": Admission("interactive", short, metrics),
        "bulk": Admission("bulk", long, metrics),
    }
