"""Gathers the sentences of all requests into batches, and runs them on the workers."""

import asyncio
import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dragoman.metrics import Metrics
from dragoman_models.engines import Hypothesis, Pieces, Prompt, Search
from dragoman_models.errors import ModelError, Overloaded
from dragoman_models.hardware import Hardware
from dragoman_models.model import Model, generation_cost, scoring_cost

Traffic = Literal["interactive", "bulk"]


class SentenceFailed(ModelError):
    """The engine's words may quote the sentence, so only the one who sent it gets them."""

    def __init__(self, model: str, cause: Exception) -> None:
        super().__init__(f"{model} failed on a sentence: {cause}")
        self.for_log = f"{model} failed on a sentence with a {type(cause).__name__}."


class _Work(NamedTuple):
    """What the sentences of one batch have in common."""

    model: Model
    search: Search | None
    """None for scoring."""

    def run(self, payloads: list[Any]) -> Sequence[Any]:
        if self.search is None:
            return self.model.score(payloads)
        return self.model.generate(payloads, self.search)


@dataclass(slots=True)
class _Order:
    """One caller's sentences. The future is done when all are, or when it has left."""

    size: int
    results: dict[int, Any] = field(default_factory=dict)
    future: Future[list[Any]] = field(default_factory=Future)
    arrival: float = field(default_factory=time.monotonic)

    def deliver(self, index: int, result: Any) -> None:
        self.results[index] = result
        if len(self.results) == self.size:
            with suppress(InvalidStateError):
                self.future.set_result([self.results[index] for index in range(self.size)])

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)


@dataclass(slots=True, eq=False)
class _Item:
    work: _Work
    payload: Any
    cost: int
    order: _Order
    index: int


class BatchQueue:
    """A `Runner` for one kind of traffic.

    There is no timer. A free worker takes the oldest sentence, and with it those nearest in
    length that wait for the same work, so batches grow only because the workers were busy.
    """

    def __init__(self, traffic: Traffic, hardware: Hardware, metrics: Metrics) -> None:
        self._traffic = traffic
        self._hardware = hardware
        self._metrics = metrics
        self._changed = threading.Condition()
        self._waiting: list[_Item] = []
        self._running = 0
        self._closed = False
        self._superior: BatchQueue | None = None
        self._inferior: BatchQueue | None = None
        metrics.queue_depth.labels(traffic).set_function(lambda: len(self._waiting))
        self._workers = [
            threading.Thread(target=self._serve, name=f"dragoman-{traffic}", daemon=True)
            for _ in range(hardware.workers)
        ]
        for worker in self._workers:
            worker.start()

    def yield_to(self, other: "BatchQueue") -> None:
        """Leaves `other` the cores that it uses, but keeps one worker so as never to starve.

        A running batch cannot be interrupted. Having workers of its own lets `other` start at
        once, beside it.
        """
        self._superior, other._inferior = other, self

    async def generate(
        self, model: Model, prompts: Sequence[Prompt], search: Search
    ) -> list[list[Hypothesis]]:
        costs = [generation_cost(prompt, search) for prompt in prompts]
        return await self._submit(_Work(model, search), prompts, costs)

    async def score(self, model: Model, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]:
        return await self._submit(_Work(model, None), pairs, [scoring_cost(p) for p in pairs])

    def close(self) -> None:
        """Lets running batches end, and fails what has not started."""
        with self._changed:
            self._closed = True
            for item in self._waiting:
                item.order.fail(_shutting_down())
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    async def _submit(self, work: _Work, payloads: Sequence[Any], costs: list[int]) -> list[Any]:
        if not payloads:
            return []
        order = _Order(len(payloads))
        # Longest first: its neighbours then all lie on one side, and the last batch is a quick one.
        by_cost = sorted(range(len(payloads)), key=costs.__getitem__, reverse=True)
        with self._changed:
            if self._closed:
                raise _shutting_down()
            self._waiting += (_Item(work, payloads[i], costs[i], order, i) for i in by_cost)
            self._changed.notify(len(payloads))
        return await asyncio.wrap_future(order.future)

    def _serve(self) -> None:
        while batch := self._next_batch():
            self._run(batch)
            del batch  # Or an idle worker would keep its last model in memory.
            with self._changed:
                self._running -= 1
            if self._inferior:
                with self._inferior._changed:
                    self._inferior._changed.notify()

    def _next_batch(self) -> list[_Item]:
        """Blocks until there is one, and is empty only once the queue is closed."""
        with self._changed:
            while not self._closed:
                self._waiting = [item for item in self._waiting if not item.order.future.done()]
                if self._waiting and (free := self._free_workers()) > 0:
                    self._running += 1
                    return self._take(free)
                self._changed.wait()
        return []

    def _free_workers(self) -> int:
        yielded = self._superior._running if self._superior else 0
        return max(1, self._hardware.workers - yielded) - self._running

    def _take(self, free_workers: int) -> list[_Item]:
        oldest = self._waiting[0]
        peers = [item for item in self._waiting if item.work == oldest.work]
        peers.sort(key=lambda item: abs(math.log(item.cost / oldest.cost)))
        # What all the free workers could start on now is shared out among them.
        share = sum(item.cost for item in self._waiting) / free_workers
        batch, widest, taken = [oldest], oldest.cost, oldest.cost
        for item in peers[1:]:
            padded = (len(batch) + 1) * max(widest, item.cost)
            if padded > self._hardware.batch_pieces or taken + item.cost > share:
                break
            batch.append(item)
            widest, taken = max(widest, item.cost), taken + item.cost
        chosen = set(batch)
        self._waiting = [item for item in self._waiting if item not in chosen]
        waited = time.monotonic() - oldest.order.arrival
        self._metrics.queue_seconds.labels(self._traffic).observe(waited)
        self._metrics.batch_fill.observe(taken / self._hardware.batch_pieces)
        return batch

    def _run(self, batch: list[_Item]) -> None:
        work = batch[0].work
        name = work.model.manifest.name
        timer = self._metrics.batch_seconds.labels(name, "generate" if work.search else "score")
        try:
            with timer.time():
                results = list(zip(batch, work.run([item.payload for item in batch]), strict=True))
        except Exception as error:
            if len(batch) == 1:
                batch[0].order.fail(SentenceFailed(name, error))
                return
            # Halving finds the sentence at fault, and mends a batch that ran out of memory.
            self._run(batch[: len(batch) // 2])
            self._run(batch[len(batch) // 2 :])
        else:
            for item, result in results:
                item.order.deliver(item.index, result)


def _shutting_down() -> Overloaded:
    return Overloaded("The translator is shutting down.")
