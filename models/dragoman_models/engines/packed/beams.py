"""Beam search in which each sentence has only as many rows as it has close rivals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman_models.engines import Search
from dragoman_models.engines.packed.heads import Choices
from dragoman_models.engines.packed.network import Floats, Indices, Mask, Network

_LOWEST = np.float32(-1e30)
_SAME_ENDING = 2
# Ending costs nothing more, so an ended hypothesis is further ahead than it deserves, in nats.
_END_SLACK = 3


class Marks(NamedTuple):
    start: int
    end: int
    unknown: int


class Found(NamedTuple):
    rank_score: float
    """The log-probability under the length penalty."""
    log_probability: float
    indices: list[int]
    """With prefix and end mark."""
    attention: Floats


class _Extensions(NamedTuple):
    """Rows made one piece longer, by sentence and then best first."""

    sentences: Indices
    rows: Indices
    pieces: Indices
    scores: Floats

    def select(self, which: Mask | Indices) -> "_Extensions":
        sentences, rows, pieces, scores = self
        return _Extensions(sentences[which], rows[which], pieces[which], scores[which])

    def ranks(self) -> Indices:
        return np.arange(len(self.rows)) - self.sentences.searchsorted(self.sentences)


class Beams:
    """The unfinished translations of a batch. Rows are in the order of their sentences."""

    def __init__(
        self,
        network: Network,
        choices: Choices,
        marks: Marks,
        sources: Sequence[Sequence[int]],
        prefixes: Sequence[Sequence[int]],
        search: Search,
    ) -> None:
        self._network, self._marks, self._prefixes, self._search = network, marks, prefixes, search
        self._choices = choices
        self._size = max(search.beam_size + search.merges, search.n_best)
        self._longest_prefix = max(map(len, prefixes))
        self._memory = network.encode(sources)
        count = len(sources)
        self._found: list[list[Found]] = [[] for _ in sources]
        self._best_found = np.full(count, _LOWEST)  # [prompts], without length penalty
        self._prompts = np.arange(count)  # [sentences still going]
        self._sentences = np.arange(count)  # [rows]
        self._scores = np.zeros(count, np.float32)  # [rows]
        self._pieces = np.full((count, 1), marks.start)  # [rows, length]
        self._sees = np.zeros((count, 1), bool)  # [rows, slots]
        width = max(map(len, sources)) if search.attention else 0
        self._attention = np.zeros((count, 0, width), np.float32)  # [rows, length, source]

    def run(self, max_pieces: int) -> list[list[Found]]:
        """Each prompt's n-best list, best first. `max_pieces` counts prefix and end mark."""
        while len(self._scores):
            following = self._step()
            self._forbid(following)
            extensions = self._extensions(following)
            ends = (extensions.pieces == self._marks.end) | (self._length >= max_pieces)
            if ends.any():
                self._finish(extensions.select(ends & (extensions.ranks() < self._size)))
                extensions = extensions.select(~ends)
            if self._search.merges and self._length > _SAME_ENDING:
                extensions = self._merged(extensions)
            self._advance(extensions.select(extensions.ranks() < self._size))
        return [sorted(found, key=lambda one: -one.rank_score) for found in self._found]

    @property
    def _length(self) -> int:
        """How many pieces each row will have after the next extension."""
        return int(self._pieces.shape[1])

    def _step(self) -> Floats:
        """Each row's log-probabilities of the next piece: [rows, columns]."""
        counts = np.bincount(self._sentences)
        used = np.arange(counts.max()) < counts[:, None]
        slots, position = self._sees.shape[1], self._length - 1
        pieces = np.zeros(used.shape, np.intp)
        sees = np.zeros((*used.shape, slots + used.shape[1]), bool)
        pieces[used], sees[used, :slots] = self._pieces[:, -1], self._sees
        sees[:, :, slots:] = np.eye(used.shape[1], dtype=bool)
        decoded, alignment, *written = self._network.decode(
            self._memory, used, pieces, np.full(used.shape, position), sees
        )
        self._sees = self._memory.write(sees[:, :, :slots], used, position, written)[used]
        if self._search.attention:
            self._attention = np.concatenate([self._attention, alignment[:, None]], axis=1)
        return self._choices.log_probabilities(decoded, self._prompts[self._sentences])

    def _forbid(self, following: Floats) -> None:
        position, size = self._length - 1, self._search.no_repeat_ngram
        columns = self._choices.columns
        if self._search.ban_unknown:
            following[:, columns[self._marks.unknown]] = -np.inf
        if 0 < size <= position:
            ngrams = np.lib.stride_tricks.sliding_window_view(self._pieces[:, 1:], size, axis=1)
            opening = self._pieces[:, None, self._length - size + 1 :]
            rows, repeated = (ngrams[..., :-1] == opening).all(axis=2).nonzero()
            following[rows, columns[ngrams[rows, repeated, -1]]] = -np.inf
        if position <= self._longest_prefix:
            for row, prompt in enumerate(self._prompts[self._sentences]):
                prefix = self._prefixes[prompt]
                if position < len(prefix):
                    following[row] = -np.inf
                    following[row, columns[prefix[position]]] = 0
                elif position == len(prefix):  # No translation is empty.
                    following[row, columns[self._marks.end]] = -np.inf

    def _extensions(self, following: Floats) -> _Extensions:
        """At least those that could finish or stay in the beam. Only they are ever sorted."""
        if self._size == 1:
            rows, columns = np.arange(len(following)), following.argmax(axis=1)
        else:
            # Rounding must not lose the very piece that set the floor.
            needed = self._floors(following)[self._sentences] - self._scores - np.float32(1e-3)
            passing = np.flatnonzero(following >= needed[:, None])
            rows, columns = np.divmod(passing, following.shape[1])
        scores = self._scores[rows] + following[rows, columns]
        extensions = _Extensions(self._sentences[rows], rows, self._choices.pieces[columns], scores)
        return extensions.select(np.lexsort((-scores, extensions.sentences)))

    def _floors(self, following: Floats) -> Floats:
        """The score that an extension of each sentence has to reach."""
        firsts = self._sentences.searchsorted(np.arange(len(self._prompts)))
        if self._search.margin is None:
            # One row's best pieces would fill the beam even if one of them is the end mark.
            rank = following.shape[1] - self._size - 1
            if rank < 0:
                return np.full(len(firsts), _LOWEST)
            floors: Floats = self._scores[firsts] + np.partition(following[firsts], rank)[:, rank]
            return floors.clip(_LOWEST)
        end = self._choices.columns[self._marks.end]
        ending = following[:, end].copy()
        following[:, end] -= _END_SLACK
        leaders = np.maximum.reduceat(self._scores + following.max(axis=1), firsts)
        following[:, end] = ending
        best_found = self._best_found[self._prompts] - _END_SLACK
        floors = np.maximum(leaders, best_found)
        return floors - np.float32(self._search.margin)

    def _merged(self, living: _Extensions) -> _Extensions:
        """Rows that end alike will go on alike, so only the best of them can win."""
        before = self._pieces[living.rows, self._length - _SAME_ENDING + 1 :]
        endings = np.column_stack([living.sentences, before, living.pieces]).tolist()
        firsts: dict[tuple[int, ...], int] = {}
        for index, ending in enumerate(endings):
            firsts.setdefault(tuple(ending), index)
        return living.select(np.fromiter(firsts.values(), np.intp))

    def _finish(self, ended: _Extensions) -> None:
        for sentence, row, piece, score in zip(*(part.tolist() for part in ended), strict=True):
            prompt, indices = self._prompts[sentence], [*self._pieces[row, 1:].tolist(), piece]
            found = Found(self._normalized(score), score, indices, self._attention[row].copy())
            self._found[prompt].append(found)
            self._best_found[prompt] = max(self._best_found[prompt], score)

    def _normalized(self, score: float) -> float:
        return float(score / self._length**self._search.length_penalty)

    def _advance(self, living: _Extensions) -> None:
        going_on = np.zeros(len(self._prompts), bool)
        leaders = living.select(living.ranks() == 0)
        going_on[leaders.sentences] = [
            self._goes_on(self._found[prompt], score)
            for prompt, score in zip(self._prompts[leaders.sentences], leaders.scores, strict=True)
        ]
        if not going_on.all():
            order = self._memory.keep(going_on)
            self._prompts = self._prompts[order]
            moved = np.zeros(len(going_on), np.intp)
            moved[order] = np.arange(len(order))
            living = living.select(going_on[living.sentences])
            living = living._replace(sentences=moved[living.sentences])
            living = living.select(living.sentences.argsort(kind="stable"))
        self._sentences, self._scores = living.sentences, living.scores
        self._pieces = np.concatenate([self._pieces[living.rows], living.pieces[:, None]], axis=1)
        self._sees, self._attention = self._sees[living.rows], self._attention[living.rows]

    def _goes_on(self, found: list[Found], best_living: float) -> bool:
        """Until a beam's worth has finished, and no row is ahead of them all."""
        return len(found) < self._size or self._normalized(best_living) > max(
            one.rank_score for one in found
        )
