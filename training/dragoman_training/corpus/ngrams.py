"""An n-gram language model over pieces, learnt and applied with array operations alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_training.corpus.shards import Encoded
from dragoman_training.corpus.vocabulary import BEGIN, END

_DISCOUNT = 0.75
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Counts(NamedTuple):
    """Sorted hashes, and what is known of each."""

    ngrams: NDArray[np.uint64]
    ngram_counts: NDArray[np.int64]
    contexts: NDArray[np.uint64]
    context_counts: NDArray[np.int64]
    continuations: NDArray[np.int64]
    """How many different pieces follow the context."""


class NgramModel:
    """Interpolated absolute discounting, down to a uniform choice among `pieces`."""

    def __init__(self, text: Encoded, order: int, pieces: int) -> None:
        self._pieces = pieces
        self._orders = []
        for contexts, ngrams in _hashes(text, order):
            distinct, first, counts = np.unique(ngrams, return_index=True, return_counts=True)
            _, continuations = np.unique(contexts[first], return_counts=True)
            self._orders.append(
                _Counts(distinct, counts, *np.unique(contexts, return_counts=True), continuations)
            )

    def probabilities(self, text: Encoded) -> NDArray[np.float64]:
        """Of every piece and of each line's end, end to end."""
        probabilities = np.full(len(text.tokens) + len(text.lengths), 1 / self._pieces)
        hashes = _hashes(text, len(self._orders))
        for known, (contexts, ngrams) in zip(self._orders, hashes, strict=True):
            context, seen = _find(known.contexts, contexts)
            context = context[seen]
            ngram, found = _find(known.ngrams, ngrams[seen])
            own = found * (known.ngram_counts[ngram] - _DISCOUNT)
            backed_off = _DISCOUNT * known.continuations[context] * probabilities[seen]
            probabilities[seen] = (own + backed_off) / known.context_counts[context]
        return probabilities

    def cross_entropies(self, text: Encoded) -> NDArray[np.float64]:
        """In nats a piece: [lines]."""
        sizes = text.lengths + 1
        totals = np.add.reduceat(np.log(self.probabilities(text)), sizes.cumsum() - sizes)
        return np.asarray(-totals / sizes)


def _hashes(text: Encoded, order: int) -> list[tuple[NDArray[np.uint64], NDArray[np.uint64]]]:
    """For each order from 1, every position's context, and its context with the piece itself."""
    sizes = text.lengths + 1
    pieces = np.insert(text.tokens, text.lengths.cumsum(), END).astype(np.uint64)
    positions = np.arange(len(pieces)) - np.repeat(sizes.cumsum() - sizes, sizes)
    contexts = np.zeros(len(pieces), dtype=np.uint64)
    hashes = [(contexts, pieces)]
    for distance in range(1, order):
        earlier = np.where(positions >= distance, np.roll(pieces, distance), BEGIN)
        contexts = (contexts + earlier) * _MIXER
        hashes.append((contexts, contexts + pieces))
    return hashes


def _find(
    known: NDArray[np.uint64], wanted: NDArray[np.uint64]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return places, known[places] == wanted
