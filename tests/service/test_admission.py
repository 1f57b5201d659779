import heapq
import itertools
from contextlib import ExitStack

import pytest

from dragoman import Settings, admission
from dragoman.admission import QueueFull, admissions
from dragoman.metrics import Metrics
from dragoman_models.hardware import Hardware

SENTENCE = 130
CPU, GPU = Hardware("cpu", 2), Hardware("cuda", 2)


class Simulation:
    """A server that translates so many characters a second, in order, on a clock of its own."""

    def __init__(self, monkeypatch, hardware, pace, traffic="interactive"):
        monkeypatch.setattr(admission, "monotonic", lambda: self.now)
        self.gate = admissions(Settings(), hardware, Metrics())[traffic]
        self.pace, self.now, self.busy_until = pace, 0.0, 0.0
        self.running, self.order = [], itertools.count()

    def offer(self, times, seconds, size=SENTENCE, cached_share=0):
        """The latencies of those let in, and the Retry-After of those refused."""
        latencies, waits, end = [], [], self.now + seconds
        while (arrival := self.now + size / self.pace / times) < end:
            while self.running and self.running[0][0] <= arrival:
                self.now, _, held = heapq.heappop(self.running)
                held.close()
            self.now, held, number = arrival, ExitStack(), next(self.order)
            try:
                held.enter_context(self.gate.holding(size))
            except QueueFull as refusal:
                waits.append(refusal.retry_after)
                continue
            if number % 10 < 10 * cached_share:
                heapq.heappush(self.running, (arrival + 0.001, number, held))
                continue
            self.busy_until = max(self.busy_until, arrival) + size / self.pace
            heapq.heappush(self.running, (self.busy_until, number, held))
            latencies.append(self.busy_until - arrival)
        return latencies, waits


@pytest.mark.parametrize(
    ("hardware", "pace", "size", "cached_share"),
    [(CPU, 2000, SENTENCE, 0), (CPU, 8000, SENTENCE, 0.7), (GPU, 150_000, 1500, 0)],
)
def test_overload_waits_five_seconds_at_any_pace(monkeypatch, hardware, pace, size, cached_share):
    server = Simulation(monkeypatch, hardware, pace)
    server.offer(5, 20, size, cached_share)
    latencies, waits = server.offer(5, 10, size, cached_share)
    assert 4.5 < min(latencies) <= max(latencies) < 5.5
    assert set(waits) <= {5, 6}


def test_a_slow_server_keeps_a_batch_for_each_worker_and_says_how_long_that_takes(monkeypatch):
    server = Simulation(monkeypatch, CPU, pace=400)
    server.offer(5, 100)
    latencies, waits = server.offer(5, 20)
    batches = CPU.workers * 2 * CPU.batch_pieces  # In characters.
    assert max(latencies) == pytest.approx(batches / 400, rel=0.05)
    assert min(waits) == pytest.approx(max(latencies), abs=1)


def test_the_bound_follows_a_change_of_pace(monkeypatch):
    server = Simulation(monkeypatch, CPU, pace=8000)
    server.offer(5, 20)
    server.pace = 2000
    server.offer(5, 60)
    assert max(server.offer(5, 10)[0]) < 5.5


def test_long_texts_wait_a_minute(monkeypatch):
    server = Simulation(monkeypatch, CPU, 4000, "bulk")
    server.offer(5, 400, size=4000)
    assert max(server.offer(5, 100, size=4000)[0]) == pytest.approx(60, rel=0.1)


def test_one_huge_text_leaves_room_for_others_but_memory_is_bounded():
    gate = admissions(Settings(), CPU, Metrics())["bulk"]
    with ExitStack() as held:
        for size in 1_000_000, 5000, 1_000_000, 1_000_000:
            held.enter_context(gate.holding(size))
        with pytest.raises(QueueFull):
            held.enter_context(gate.holding(1_000_000))
