"""The unfinished translations of a batch: equally many rows for each sentence still going."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman_models.engines import Search
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt


class Found(NamedTuple):
    indices: list[int]
    """Without prefix and end mark."""
    log_probability: float
    finished: bool
    attention: NDArray[np.float32] | None
    rank_score: float
    """The log-probability under the length penalty."""


class Extensions(NamedTuple):
    """Rows made one piece longer, [sentences, candidates] each. A dead one scores -inf."""

    origins: Tensor
    """Which of its sentence's rows each extends."""
    pieces: Tensor
    scores: Tensor

    def select(self, candidates: Tensor) -> "Extensions":
        return Extensions(*(column.gather(1, candidates) for column in self))


class Beams:
    def __init__(
        self, ensemble: Ensemble, prompts: Sequence[IndexedPrompt], search: Search
    ) -> None:
        self._ensemble, self._prompts, self._search = ensemble, prompts, search
        self._states = ensemble.encode(prompts)
        for state in self._states:
            state.wants_alignment = search.attention
        device, count = ensemble.device, len(prompts)
        self.sentences = list(range(count))
        """The prompts that are still going."""
        self.found: list[list[Found]] = [[] for _ in prompts]
        self.scores = torch.zeros(count, 1, device=device)  # [sentences, rows of each]
        self._pieces = torch.full((count, 1), ensemble.start, device=device)  # [rows, length]
        source_length = self._states[0].source_mask.shape[1]
        self._alignments = torch.zeros(count, 0, source_length, device=device)

    @property
    def length(self) -> int:
        """How many pieces each row will have after the next extension."""
        return self._pieces.shape[1]

    def normalized(self, score: float) -> float:
        return float(score / self.length**self._search.length_penalty)

    def next_log_probabilities(self) -> Tensor:
        """[sentences, rows of each, vocabulary]. What may not come next has -inf."""
        position = self.length - 1
        following = self._ensemble.step(self._pieces[:, -1], position, self._states)
        if self._search.attention:
            members = [state.alignment for state in self._states if state.alignment is not None]
            alignment = torch.stack(members).mean(0)[:, None]
            self._alignments = torch.cat([self._alignments, alignment], 1)
        if self._search.ban_unknown:
            following[:, self._ensemble.unknown] = -math.inf
        if 0 < self._search.no_repeat_ngram <= position:
            self._forbid_repeats(following, self._search.no_repeat_ngram)
        following = torch.unflatten(following, 0, self.scores.shape)
        for place, sentence in enumerate(self.sentences):
            prefix = self._prompts[sentence].prefix
            if position < len(prefix):
                following[place] = -math.inf
                following[place, :, prefix[position]] = 0
            elif position == len(prefix):  # No translation is empty.
                following[place, :, self._ensemble.end] = -math.inf
        return following

    def _forbid_repeats(self, following: Tensor, size: int) -> None:
        ngrams = self._pieces[:, 1:].unfold(1, size, 1)  # [rows, ngrams, size]
        opening = self._pieces[:, None, self.length - size + 1 :]
        rows, repeated = (ngrams[..., :-1] == opening).all(-1).nonzero(as_tuple=True)
        following[rows, ngrams[rows, repeated, -1]] = -math.inf

    def finish(self, extensions: Extensions, which: Tensor) -> None:
        """Moves the living extensions that `which` marks to `found`."""
        which = which & extensions.scores.isfinite()
        places = which.nonzero()[:, 0]
        origins, pieces, scores = (column[which] for column in extensions)
        rows = places * self.scores.shape[1] + origins
        written = torch.cat([self._pieces[rows, 1:], pieces[:, None]], 1).tolist()
        alignments = self._alignments[rows].cpu().numpy() if self._search.attention else None
        for n, (place, score) in enumerate(zip(places.tolist(), scores.tolist(), strict=True)):
            prompt = self._prompts[self.sentences[place]]
            finished = written[n][-1] == self._ensemble.end
            kept = slice(len(prompt.prefix), self.length - finished)
            attention = None if alignments is None else alignments[n, kept, : len(prompt.source)]
            self.found[self.sentences[place]].append(
                Found(written[n][kept], score, finished, attention, self.normalized(score))
            )

    def advance(self, extensions: Extensions, going_on: list[int]) -> None:
        """Makes the extensions the new rows, for the sentences at the places `going_on`."""
        places = torch.tensor(going_on, dtype=torch.int64, device=self.scores.device)
        origins, pieces, scores = (column[places] for column in extensions)
        rows = (places[:, None] * self.scores.shape[1] + origins).flatten()
        for state in self._states:
            state.keep_rows(rows)
            if len(going_on) < len(self.sentences):
                state.keep_sentences(places)
        self._pieces = torch.cat([self._pieces[rows], pieces.reshape(-1, 1)], 1)
        if self._search.attention:
            self._alignments = self._alignments[rows]
        self.scores = scores
        self.sentences = [self.sentences[place] for place in going_on]
