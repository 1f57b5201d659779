"""The order of the training data. Batch n is a pure function of the seed and n.

So a resumed run needs only its step, and each process picks out its own batches without a word
to the others.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from dragoman_models.networks.packing import Packed
from dragoman_training.corpus.shards import Sequences
from dragoman_training.trainer.config import BatchSettings

Lines = NDArray[np.int64]


@dataclass(frozen=True)
class Side:
    """One language of a shard, as a network meets it."""

    sequences: Sequences
    opening: tuple[int, ...]
    closing: tuple[int, ...]

    def __getitem__(self, line: int) -> NDArray[np.int64]:
        return np.array([*self.opening, *self.sequences[line].tolist(), *self.closing])

    def lengths(self, lines: Lines | slice) -> NDArray[np.int32]:
        return self.sequences.lengths[lines] + len(self.opening) + len(self.closing)


@dataclass(frozen=True)
class Stream:
    """One shard, read in one direction."""

    task: str
    """The direction or, for a language model, the language."""
    source: Side | None
    target: Side
    max_pieces: int
    is_real: bool = True

    def sizes(self, lines: Lines | slice) -> NDArray[np.int32]:
        """The length of each pair's longer side."""
        return np.maximum((self.source or self.target).lengths(lines), self.target.lengths(lines))

    def usable(self) -> Lines:
        """The lines that the network can take."""
        return np.flatnonzero(self.sizes(slice(None)) <= self.max_pieces)

    @cached_property
    def extent(self) -> tuple[int, int]:
        """How many lines are usable, and the sum of their sizes."""
        sizes = self.sizes(self.usable())
        return len(sizes), int(sizes.sum(dtype=np.int64))


class Batch(NamedTuple):
    source: Packed
    target: Packed
    """What the decoder should write, end mark included."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[Stream, int]]) -> "Batch":
        return cls(
            Packed.of([stream.source[line] if stream.source else () for stream, line in pairs]),
            Packed.of([stream.target[line] for stream, line in pairs]),
        )

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.source.to(device), self.target.to(device))


class _Plan(NamedTuple):
    streams: NDArray[np.int64]
    lines: Lines
    target_pieces: int


class Batches:
    """Draws pools of pairs from the streams, sorts each by length, and cuts it into equal parts."""

    def __init__(self, streams: Sequence[Stream], settings: BatchSettings, seed: int) -> None:
        self._streams, self._seed = streams, seed
        self._per_pool = settings.sorted_together
        lines, pieces = np.array([stream.extent for stream in streams]).T
        shares = _shares(streams, settings)
        # Enough to leave no batch empty, even if every stream's share is rounded down.
        pairs = max(
            self._per_pool * settings.pieces / (shares @ (pieces / lines)),
            self._per_pool + len(streams),
        )
        self._pairs_per_pool = pairs * shares
        self.per_epoch = float(lines.sum() / pairs * self._per_pool)
        self._orders: dict[int, tuple[int, NDArray[np.uint32]]] = {}
        self._pool: tuple[int, list[_Plan]] = (-1, [])

    def __getitem__(self, number: int) -> Batch:
        plan = self._plan(number)
        pairs = zip(plan.streams.tolist(), plan.lines.tolist(), strict=True)
        return Batch.of([(self._streams[stream], line) for stream, line in pairs])

    def target_pieces(self, number: int) -> int:
        return self._plan(number).target_pieces

    def _plan(self, number: int) -> _Plan:
        pool, place = divmod(number, self._per_pool)
        if self._pool[0] != pool:
            self._pool = pool, self._cut(pool)
        return self._pool[1][place]

    def _cut(self, pool: int) -> list[_Plan]:
        parts = []
        for index, stream in enumerate(self._streams):
            start, stop = (int(n * self._pairs_per_pool[index]) for n in (pool, pool + 1))
            lines = self._draw(index, start, stop)
            owner = np.full(len(lines), index)
            parts.append(
                np.stack([owner, lines, stream.target.lengths(lines), stream.sizes(lines)])
            )
        random = np.random.default_rng([self._seed, pool])
        pairs = random.permutation(np.concatenate(parts, axis=1), axis=1)  # [4, pairs]
        pairs = pairs[:, pairs[3].argsort(kind="stable")]
        plans = [
            _Plan(owners, lines, int(target_lengths.sum()))
            for owners, lines, target_lengths, _ in np.split(
                pairs, even_cuts(pairs[3], self._per_pool), axis=1
            )
        ]
        return [plans[place] for place in random.permutation(len(plans))]

    def _draw(self, stream: int, start: int, stop: int) -> Lines:
        """A stretch of the stream's endless order, which is shuffled anew for each epoch."""
        count, _ = self._streams[stream].extent
        drawn = [np.empty(0, np.int64)]
        while start < stop:
            epoch, offset = divmod(start, count)
            if stream not in self._orders or self._orders[stream][0] != epoch:
                order = self._streams[stream].usable().astype(np.uint32)
                np.random.default_rng([self._seed, stream, epoch, 1]).shuffle(order)
                self._orders[stream] = epoch, order
            drawn.append(self._orders[stream][1][offset : offset + stop - start].astype(np.int64))
            start += len(drawn[-1])
        return np.concatenate(drawn)


def even_cuts(sizes: NDArray[np.integer], parts: int) -> NDArray[np.int64]:
    """Where to cut ascending sizes into parts of nearly equal sums, none of them empty."""
    totals = sizes.cumsum()
    ordinals = np.arange(1, parts)
    cuts = np.searchsorted(totals, totals[-1] * ordinals / parts, side="right")
    spare = np.maximum.accumulate(np.clip(cuts - ordinals, 0, len(sizes) - parts))
    return np.asarray(spare + ordinals, np.int64)


def _shares(streams: Sequence[Stream], settings: BatchSettings) -> NDArray[np.float64]:
    """Temperature sets each direction's share, and its shards divide that by their weights."""
    weights = [s.extent[0] * (settings.real_weight if s.is_real else 1) for s in streams]
    totals: Counter[str] = Counter()
    for stream, weight in zip(streams, weights, strict=True):
        totals.update({stream.task: weight})
    task_weights = np.array([totals[stream.task] for stream in streams], float)
    shares = weights / task_weights * task_weights ** (1 / settings.temperature)
    return np.asarray(shares / shares.sum())
