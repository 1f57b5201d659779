"""From decoded rows to the log-probabilities of the next piece."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from dragoman_models.engines.packed.graph import Graph, Program
from dragoman_models.engines.packed.network import Floats, Indices, Mask
from dragoman_models.engines.packed.weights import Weights

_PROJECTION = "decoder/projection"


class Head:
    """Rates the pieces of a shortlist with a packed matrix, and a batch's few others beside it."""

    def __init__(self, weights: Weights, shortlist: Mask | None = None) -> None:
        graph = Graph(weights)
        self._scales = weights.scales(f"{_PROJECTION}/weight")
        self._biases = np.zeros_like(self._scales)
        if f"{_PROJECTION}/bias" in weights:
            self._biases = weights.floats(f"{_PROJECTION}/bias")
        self._shortlist = np.ones(len(self._scales), bool) if shortlist is None else shortlist
        self._pieces = np.flatnonzero(self._shortlist)
        rows = graph.input()
        logits = graph.linear(_PROJECTION, rows, only=None if shortlist is None else self._pieces)
        self._matrix = None if shortlist is None else weights.shared(f"{_PROJECTION}/weight")
        if shortlist is not None:
            others = graph("Gemm", rows, graph.input(), graph.input(), transB=1)
            logits = graph("Concat", logits, others, axis=1)
        self.run = graph.compile([graph("LogSoftmax", logits)])

    def choices(self, needed: Sequence[Sequence[int]]) -> "Choices":
        """For a batch in which each sentence may also write the pieces that it needs."""
        if self._matrix is None:
            return Choices(self.run, self._pieces, None)
        wanted = np.fromiter(chain.from_iterable(needed), np.intp)
        owners = np.repeat(np.arange(len(needed)), list(map(len, needed)))
        unlisted = ~self._shortlist[wanted]
        others, columns = np.unique(wanted[unlisted], return_inverse=True)
        biases = np.full((len(needed), len(others)), -np.inf, np.float32)
        biases[owners[unlisted], columns] = self._biases[wanted[unlisted]]
        matrix = self._matrix[others] / self._scales[others, None]
        return Choices(self.run, np.concatenate([self._pieces, others]), (matrix, biases))


class Choices:
    """What one batch may write, as columns."""

    def __init__(self, run: Program, pieces: Indices, others: tuple[Floats, Floats] | None) -> None:
        self._run, self._others = run, others
        self.pieces = pieces
        """[columns]"""
        self.columns = np.full(pieces.max() + 1, len(pieces))
        """By piece. Out of range for one that is no choice."""
        self.columns[pieces] = np.arange(len(pieces))

    def log_probabilities(self, decoded: Floats, sentences: Indices) -> Floats:
        """[rows, width] and [rows] -> [rows, columns]"""
        if self._others is None:
            return self._run(decoded)[0]
        matrix, biases = self._others
        return self._run(decoded, matrix, biases[sentences])[0]
