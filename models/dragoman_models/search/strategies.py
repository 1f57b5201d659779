"""Beam search and controllable sampling."""

import math
from collections.abc import Sequence
from operator import attrgetter

import torch

from dragoman_models.engines import Search
from dragoman_models.search.beams import Beams, Extensions, Found
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt


@torch.inference_mode()
def generate(
    ensemble: Ensemble, prompts: Sequence[IndexedPrompt], search: Search, max_pieces: int
) -> list[list[Found]]:
    """Each prompt's n-best list, best first. `max_pieces` counts prefix and end mark."""
    beams = Beams(ensemble, prompts, search)
    step = _beam_step if search.sample_above_entropy is None else _sampling_step
    while beams.sentences:
        step(beams, search, ensemble.end, beams.length >= min(max_pieces, ensemble.max_pieces))
    by_rank = attrgetter("rank_score")
    return [sorted(found, key=by_rank, reverse=True)[: search.n_best] for found in beams.found]


def _beam_step(beams: Beams, search: Search, end: int, is_last: bool) -> None:
    size = max(search.beam_size, search.n_best)
    following = beams.next_log_probabilities()
    vocabulary = following.shape[-1]
    totals = following.add_(beams.scores[..., None]).flatten(1)
    # Each row can end only once, so twice the beam always leaves a whole beam that goes on.
    scores, best = totals.topk(min(2 * size, totals.shape[1]))
    candidates = Extensions(best // vocabulary, best % vocabulary, scores)

    ends = (candidates.pieces == end) | is_last
    beams.finish(candidates, ends & (torch.arange(ends.shape[1], device=ends.device) < size))
    living = candidates._replace(scores=scores.masked_fill(ends, -math.inf))
    living = living.select(living.scores.topk(min(size, ends.shape[1])).indices)

    def goes_on(found: list[Found], best_living: float) -> bool:
        """Until a beam's worth has finished, and no row is ahead of those that will be returned."""
        ranked = sorted((hypothesis.rank_score for hypothesis in found), reverse=True)
        to_beat = ranked[search.n_best - 1] if len(ranked) >= size else -math.inf
        return beams.normalized(best_living) > to_beat

    leaders = enumerate(zip(beams.sentences, living.scores[:, 0].tolist(), strict=True))
    beams.advance(living, [n for n, (s, score) in leaders if goes_on(beams.found[s], score)])


def _sampling_step(beams: Beams, search: Search, end: int, is_last: bool) -> None:
    # At the first step a sentence has one row, from which all of its samples start.
    following = beams.next_log_probabilities().expand(-1, search.n_best, -1)
    rows = torch.arange(search.n_best, device=following.device) % beams.scores.shape[1]
    probabilities = following.softmax(-1)
    cumulative = probabilities.cumsum(-1)
    draws = (1 - torch.rand_like(cumulative[..., :1])) * cumulative[..., -1:]
    pieces = torch.searchsorted(cumulative, draws).clamp(max=following.shape[-1] - 1)[..., 0]
    if search.sample_above_entropy:
        is_sure = torch.special.entr(probabilities).sum(-1) < search.sample_above_entropy
        pieces = torch.where(is_sure, following.argmax(-1), pieces)
    scores = beams.scores + following.gather(-1, pieces[..., None])[..., 0]
    drawn = Extensions(rows.expand_as(pieces), pieces, scores)

    ends = (pieces == end) | is_last
    beams.finish(drawn, ends)
    living = drawn._replace(scores=scores.masked_fill(ends, -math.inf))
    beams.advance(living, living.scores.isfinite().any(1).nonzero()[:, 0].tolist())
