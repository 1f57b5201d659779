"""Finds reranking weights by random search, and keeps only the scorers that earn their cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU

from dragoman_models.bleu import bleu_tokenizer
from dragoman_models.decoding import Candidate, Effort
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import Hardware
from dragoman_models.offline import decode_lines, offline_decoder
from dragoman_models.reranking import Weights, combine
from dragoman_models.routes import Route, RouteStore

MIN_LINES = 40
_TRIALS = 1000
# The best single trial owes much to luck. The median of the best few carries over better.
_BEST_TRIALS = 20
_FOLDS = 4
# What each further scorer must add, in BLEU on lines that its weight was not fitted to.
_WORTHWHILE_GAIN = 0.1

Lines = NDArray[np.intp]


@dataclass(frozen=True)
class Tuning:
    weights: Weights | None
    """None if no reranking beat the route's untuned choice on the held-out lines."""
    top_beam_bleu: float
    untuned_bleu: float
    """Differs from the top beam only for an ensemble."""
    tuned_bleu: float
    held_out_lines: int

    def applied_to(self, route: Route) -> Route:
        """The route with these weights, and without the scorers that they leave unused."""
        weights = self.weights or Weights()
        return route.model_copy(
            update={
                "weights": self.weights,
                "reverse": route.reverse if weights.reverse else None,
                "language_model": route.language_model if weights.language_model else None,
            }
        )


def tune_route(
    routes: RouteStore,
    route: Route,
    sources: Sequence[str],
    references: Sequence[str],
    hardware: Hardware,
    advance: Callable[[int], None] = lambda lines: None,
) -> Tuning:
    """Tunes on the first half of the lines, and reports on the second."""
    if route.via:
        raise InvalidInput(f"{route.direction} goes through {route.via}. Tune its two steps.")
    if len(sources) < MIN_LINES:
        raise InvalidInput(f"Tuning needs at least {MIN_LINES} lines, and does best with 1,000.")
    every_scorer = Weights(reverse=1, language_model=1, agreement=1)
    decoder = offline_decoder(routes, route, hardware)
    decode = partial(decoder.scored_candidates, effort=Effort("best"), weights=every_scorer)
    return tune(decode_lines(decode, sources, advance), references, route)


def tune(lists: Sequence[Sequence[Candidate]], references: Sequence[str], route: Route) -> Tuning:
    table = _Table(lists, references, route.target)
    # Halves, not a shuffle: neighbouring lines often share a document, and its wording.
    tuning, held_out = np.array_split(np.arange(len(lists)), 2)
    scorers = [name for name in ("reverse", "language_model") if getattr(route, name)]
    searches = [
        _Search(table, subset)
        for size in range(len(scorers) + 2)
        for subset in combinations([*scorers, "agreement"], size)
    ]
    chosen = max(
        searches,
        key=lambda search: search.cross_validated(tuning) - _WORTHWHILE_GAIN * len(search.scorers),
    )
    weights = chosen.fit(tuning)
    tuned = table.bleu(table.choices(weights), held_out)
    untuned = table.bleu(table.choices(Weights(length=route.decoding.length_penalty)), held_out)
    top_beam = table.bleu(np.zeros(len(lists), np.intp), held_out)
    return Tuning(weights if tuned > untuned else None, top_beam, untuned, tuned, len(held_out))


class _Table:
    """Every candidate's features and BLEU counts, so that a trial is a few array operations."""

    def __init__(
        self, lists: Sequence[Sequence[Candidate]], references: Sequence[str], language: str
    ) -> None:
        width = max(map(len, lists))
        # Short lists are filled with their first candidate, which changes no choice.
        rows = [[*candidates, *[candidates[0]] * (width - len(candidates))] for candidates in lists]
        self._features = np.array([[one.features for one in row] for row in rows])
        metric = BLEU(effective_order=True, tokenize=bleu_tokenizer(language))
        self._counts = np.array(  # [lines, candidates, 4 matches + 4 totals + 2 lengths]
            [
                [
                    [*score.counts, *score.totals, score.sys_len, score.ref_len]
                    for score in (metric.sentence_score(one.text, [reference]) for one in row)
                ]
                for row, reference in zip(rows, references, strict=True)
            ]
        )

    def choices(self, weights: Weights) -> Lines:
        choices: Lines = combine(self._features, weights).argmax(axis=1)
        return choices

    def bleu(self, choices: Lines, lines: Lines) -> float:
        counts = self._counts[lines, choices[lines]].sum(axis=0).tolist()
        return float(BLEU.compute_bleu(counts[:4], counts[4:8], *counts[8:], "exp").score)


class _Search:
    """Random weights for the length and for some of the scorers."""

    def __init__(self, table: _Table, scorers: Sequence[str]) -> None:
        self.scorers = scorers
        self._table = table
        random = np.random.default_rng(0)
        draws = {
            "length": random.uniform(0, 2, _TRIALS),
            "reverse": random.uniform(0, 2, _TRIALS),
            "language_model": random.uniform(0, 1, _TRIALS),
            # Its scale depends on the length's weight, so it is drawn over orders of magnitude.
            "agreement": 10 ** random.uniform(-1, 2, _TRIALS),
        }
        self._draws = {name: draws[name] for name in ("length", *scorers)}
        self._choices = [table.choices(self._median([trial])) for trial in range(_TRIALS)]

    def fit(self, lines: Lines) -> Weights:
        scores = [self._table.bleu(choices, lines) for choices in self._choices]
        return self._median(np.argsort(scores)[-_BEST_TRIALS:].tolist())

    def cross_validated(self, lines: Lines) -> float:
        choices = np.zeros_like(self._choices[0])
        for fold in np.array_split(lines, _FOLDS):
            choices[fold] = self._table.choices(self.fit(np.setdiff1d(lines, fold)))[fold]
        return self._table.bleu(choices, lines)

    def _median(self, trials: list[int]) -> Weights:
        medians = {name: np.median(values[trials]) for name, values in self._draws.items()}
        return Weights(**{name: round(float(value), 3) for name, value in medians.items()})
